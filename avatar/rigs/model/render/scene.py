"""The part of a model that one camera can see, made ready to draw."""

from itertools import product

import numpy as np

from avatar.rigs.gl import GL_THREAD
from avatar.rigs.maths import Array
from avatar.rigs.model.camera import Camera
from avatar.rigs.model.mesh import Deformer, Mesh
from avatar.rigs.model.model import Model
from avatar.rigs.model.render.batches import Batch, batches, near_frame, texture_footprints
from avatar.rigs.model.render.edges import Edges
from avatar.rigs.model.render.textures import Textures, load_textures

Raised = frozenset[str]  # the sides whose arms have come up into view

_THINNEST_OUTLINE = 1.2  # pixels: a thinner one would break up, so it is made paler instead
_BOX_CORNERS = np.array(list(product((False, True), repeat=3)))


class Geometry:
    """Triangles that are drawn together, with their own numbering of vertices."""

    def __init__(self, model: Model, drawn: list[Batch], outlines: Array) -> None:
        mesh, used = model.mesh, np.zeros(len(outlines), bool)
        used[0] = True  # so that the buffers are not empty when there is nothing to see
        for batch in drawn:
            used[batch.triangles] = True
        vertices, numbers = np.flatnonzero(used), used.cumsum() - 1
        self.batches = [batch._replace(triangles=numbers[batch.triangles]) for batch in drawn]
        self.deform = Deformer(mesh, vertices)
        self.nodes = np.unique(mesh.nodes[vertices][mesh.weights[vertices] > 0])
        self.attributes = np.hstack([mesh.uvs, mesh.colours, outlines])[vertices]
        self.tinted = (mesh.colours[vertices] != 1).any(1)

        self.edges = None
        solid = [batch for batch in self.batches if batch.coverage != "BLEND"]
        if solid and not GL_THREAD.context.samples:
            sided = [
                np.full(len(b.triangles), model.materials[b.material].double_sided) for b in solid
            ]
            triangles = np.concatenate([batch.triangles for batch in solid])
            self.edges = Edges(triangles, np.concatenate(sided), outlines[vertices, 0])


class _HiddenArm:
    """The part of an arm that is out of frame at rest, in a box for each of its bones."""

    def __init__(self, mesh: Mesh, vertices: Array) -> None:
        bones = mesh.nodes[vertices, mesh.weights[vertices].argmax(1)]
        self._nodes = np.unique(bones)
        self._corners = np.ones((len(self._nodes), 4, 8))
        for corners, node in zip(self._corners, self._nodes, strict=True):
            points = mesh.points[vertices[bones == node], :3]
            corners[:3] = np.where(_BOX_CORNERS, points.max(0), points.min(0)).T

    def within(self, planes: Array, moves: Array) -> bool:
        inside = planes @ moves.take(self._nodes, axis=0) @ self._corners > 0
        return bool(inside.any(2).all(1).any())


class Scene:
    """Hands that are out of view cost nothing: there is a geometry for each set of raised arms."""

    def __init__(self, model: Model, camera: Camera, standing: Array, cached: Textures) -> None:
        """`standing` is where the vertices are at rest. Adequate `cached` textures stay."""
        self.camera, self.materials, mesh = camera, model.materials, model.mesh
        self._planes, near = camera.edges(), near_frame(camera, standing)
        arms = {
            side: mesh.following(model.tree.below(arm.limb.upper))
            for side, arm in model.posture.arms.items()
            if arm.limb
        }

        def seen(triangles: Array, sides: Raised) -> Array:
            masks = [near(triangles), *(arms[side][triangles].any(1) for side in sides)]
            return np.asarray(triangles[np.any(masks, axis=0)])

        parts = [(material, seen(part, frozenset(arms))) for material, part in mesh.parts]
        groups = {
            material: np.concatenate([part for own, part in parts if own == material])
            for material in dict.fromkeys(material for material, part in parts if len(part))
        }
        uses = texture_footprints(model, groups, standing * camera.pixels_per_unit)
        self.textures = load_textures(uses, cached)
        drawn = batches(model, groups, self.textures, standing[:, 2] / camera.height)
        outlines = self._outlines(mesh, drawn)
        self.border = 2 + 1.5 * float(outlines[:, 0].max()) * camera.pixels_per_unit

        hidden = np.zeros(len(mesh.points), bool)
        for batch in drawn:
            hidden[batch.triangles[~near(batch.triangles)]] = True
        self._hidden = {
            side: _HiddenArm(mesh, vertices)
            for side, own in arms.items()
            if len(vertices := np.flatnonzero(own & hidden))
        }
        self.geometries: dict[Raised, Geometry] = {}
        for chosen in product(*[((), (side,)) for side in self._hidden]):
            sides = frozenset(side for one in chosen for side in one)
            kept = [batch._replace(triangles=seen(batch.triangles, sides)) for batch in drawn]
            self.geometries[sides] = Geometry(
                model, [b for b in kept if len(b.triangles)], outlines
            )
        self.nodes = self.geometries[frozenset(self._hidden)].nodes

    def raised(self, moves: Array) -> Raised:
        return frozenset(s for s, arm in self._hidden.items() if arm.within(self._planes, moves))

    def _outlines(self, mesh: Mesh, drawn: list[Batch]) -> Array:
        """The width and the strength of the outline at each vertex."""
        widths = np.zeros(len(mesh.points))
        for index, _, triangles in drawn:
            material, vertices = self.materials[index], triangles.ravel()
            if material.outline != "none":
                unit = self.camera.height if material.outline == "screenCoordinates" else 1
                widths[vertices] = unit * material.factors["outline_width"][0]
                if mask := material.textures.get("width"):
                    uvs = mask.placement.apply(mesh.uvs[vertices])
                    widths[vertices] *= self.textures[mask.picture].info.green(uvs)
        thinnest = _THINNEST_OUTLINE / self.camera.pixels_per_unit
        widened = np.maximum(widths, np.minimum(thinnest, 4 * widths))
        return np.column_stack([widened, np.minimum(widths / thinnest, 1)]).astype(np.float32)
