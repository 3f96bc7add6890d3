"""The part of a model that one camera can see, made ready to draw."""

import numpy as np

from avatar.rigs.gl import GL_THREAD
from avatar.rigs.maths import Array
from avatar.rigs.model.camera import Camera
from avatar.rigs.model.mesh import Deformer, Mesh
from avatar.rigs.model.model import Model
from avatar.rigs.model.render.batches import Batch, batches, in_frame, texture_footprints
from avatar.rigs.model.render.edges import Edges
from avatar.rigs.model.render.textures import Textures, load_textures

_THINNEST_OUTLINE = 1.2  # pixels: a thinner one would break up, so it is made paler instead


class Scene:
    def __init__(self, model: Model, camera: Camera, standing: Array, cached: Textures) -> None:
        """`standing` is where the vertices are at rest. Adequate `cached` textures stay."""
        self.camera, self.materials, mesh = camera, model.materials, model.mesh
        groups = in_frame(model, camera, standing)
        uses = texture_footprints(model, groups, standing * camera.pixels_per_unit)
        self.textures = load_textures(uses, cached)
        drawn = batches(model, groups, self.textures, standing[:, 2] / camera.height)

        # Vertex 0 keeps the buffers from being empty when there is nothing to see.
        vertices = np.unique(np.concatenate([[0], *(batch.triangles.ravel() for batch in drawn)]))
        self.batches = [b._replace(triangles=vertices.searchsorted(b.triangles)) for b in drawn]
        self.deform = Deformer(mesh, vertices)
        self.nodes = np.unique(mesh.nodes[vertices][mesh.weights[vertices] > 0])
        self.uvs, self.colours = mesh.uvs[vertices], mesh.colours[vertices]
        self.tinted = (self.colours != 1).any(1)
        self.outlines = self._outlines(mesh, drawn)[vertices]
        widths = self.outlines[:, 0].copy()
        self.border = 2 + 1.5 * float(widths.max()) * camera.pixels_per_unit

        self.edges = None
        solid = [batch for batch in self.batches if batch.coverage != "BLEND"]
        if solid and not GL_THREAD.context.samples:
            sided = [[self.materials[b.material].double_sided] * len(b.triangles) for b in solid]
            triangles = np.concatenate([batch.triangles for batch in solid])
            self.edges = Edges(triangles, np.concatenate(sided), widths)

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
