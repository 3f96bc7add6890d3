"""Draws the part of a model that the camera can see."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from avatar.rigs.model.camera import Camera
from avatar.rigs.model.face.face import Look
from avatar.rigs.model.material import Material, Picture
from avatar.rigs.model.maths import TINY, Array
from avatar.rigs.model.mesh import Deformer
from avatar.rigs.model.model import Model
from avatar.rigs.model.render.brush import Brush
from avatar.rigs.model.render.canvas import Canvas
from avatar.rigs.model.render.context import Graphics
from avatar.rigs.model.render.quality import Quality
from avatar.rigs.model.render.textures import Textures

_MARGIN = 0.2  # of the frame's height: how far outside it a triangle may be and still swing in
_ALPHA_TO_COVERAGE, _ALPHA_TO_ONE = 0x809E, 0x809F


class _Stroke(NamedTuple):
    material: int | None
    brush: Brush
    triangles: Any


class Painter:
    def __init__(self, graphics: Graphics, model: Model) -> None:
        self._graphics, self._model = graphics, model
        self._textures = Textures(graphics)
        self._objects: list[Any] = []

    def frame(self, camera: Camera, standing: Array) -> None:
        """Prepare to draw through this camera, given where the vertices are at ease."""
        gl, mesh, materials = self._graphics.gl, self._model.mesh, self._model.materials
        groups = _in_drawing_order(self._model, camera, standing)
        needs: dict[Picture, float] = defaultdict(float)
        for index, triangles in groups.items():
            for name, texture in materials[index].textures.items():
                uvs = mesh.uvs[:, 2 * texture.placement.uv_set :][:, :2] * texture.placement.scale
                span = _span(standing[triangles] * camera.pixels_per_unit, uvs[triangles])
                needs[texture.picture] = max(
                    needs[texture.picture], 256 if name == "matcap" else span
                )
        self._textures.load(needs)

        for old in self._objects:
            old.release()
        vertices = np.unique(np.concatenate(list(groups.values())))
        self._camera, self._deform = camera, Deformer(mesh, vertices)
        self.nodes = np.unique(mesh.nodes[vertices][mesh.weights[vertices] > 0])
        self._points = gl.buffer(reserve=24 * len(vertices), dynamic=True)
        paint = gl.buffer(np.hstack([mesh.uvs[vertices], mesh.colours[vertices]]))
        layout = [(self._points, "3f 3f", "position", "normal"), (paint, "4f 4f", "uvs", "colour")]
        self._objects, self._strokes = [self._points, paint], []
        for index, triangles in groups.items():
            material, coloured = materials[index], bool((mesh.colours[triangles] != 1).any())
            corners = gl.buffer(np.searchsorted(vertices, triangles).astype(np.uint32))
            self._objects.append(corners)
            for outline in (False, True)[: 1 + (material.outline != "none")]:
                brush = Brush(
                    self._graphics, self._textures, material, outline=outline, coloured=coloured
                )
                array = gl.vertex_array(brush.program, layout, corners, skip_errors=True)
                self._objects.append(array)
                self._strokes.append(_Stroke(index, brush, array))
        # Outlines come after all solid surfaces, which hide most of them before they are shaded.
        self._strokes.sort(key=lambda stroke: 2 if stroke.brush.blended else stroke.brush.outline)
        self._border = 2 + max(_outline_pixels(materials[index], camera) for index in groups)

    def paint(self, canvas: Canvas, moves: Array, look: Look, t: float, quality: Quality) -> None:
        gl, camera, border = self._graphics.gl, self._camera, self._border
        points = self._deform(moves, look.shapes)
        self._points.write(np.ascontiguousarray(points.T))
        x, y = camera.project(*points[:3])
        edges = np.nan_to_num(
            [x.min() - border, y.min() - border, x.max() + border, y.max() + border]
        )
        box = canvas.begin(tuple(edges.tolist()), quality)
        shared = {
            "to_clip": tuple(camera.matrix(box).T.ravel()),
            "frame_height": camera.height,
            "time": t,
        }
        changes: dict[int | None, dict[str, Array]] = defaultdict(dict)
        for (material, factor), change in look.changes.items():
            changes[material][factor] = change
        gl.blend_func, gl.depth_func = (gl.ONE, gl.ONE_MINUS_SRC_ALPHA), "<="
        for index, brush, triangles in self._strokes:
            if brush.outline and not quality.outlines:
                continue
            culls = brush.outline or not brush.material.double_sided
            gl.enable_only(gl.DEPTH_TEST | gl.CULL_FACE * culls | gl.BLEND * brush.blended)
            gl.cull_face = "front" if brush.outline else "back"
            for switch in (_ALPHA_TO_COVERAGE, _ALPHA_TO_ONE):
                (gl.enable_direct if brush.masked and quality.samples else gl.disable_direct)(
                    switch
                )
            canvas.write_depth(brush.material.writes_depth)
            brush.use(shared | {"sampled": float(quality.samples > 0)}, changes[index])
            triangles.render()
        canvas.write_depth(True)
        gl.clear_samplers()


def _in_drawing_order(model: Model, camera: Camera, standing: Array) -> dict[int | None, Array]:
    """Each material's triangles in frame: solid ones from the front, blended ones from the back."""
    x, y = camera.project(*standing.T)
    margin, (width, height) = _MARGIN * camera.size[1], camera.size
    beyond = np.c_[x < -margin, y < -margin, x > width + margin, y > height + margin]
    found: dict[int | None, list[Array]] = defaultdict(list)
    for material, triangles in model.mesh.parts:
        if len(seen := triangles[~beyond[triangles].all(1).any(1)]):
            found[material].append(seen)
    first = model.mesh.parts[0]
    groups = {i: np.concatenate(lists) for i, lists in found.items()} or {first[0]: first[1]}

    def order(index: int | None) -> tuple[int, bool, int, float]:
        material, depth = model.materials[index], float(standing[groups[index], 2].mean())
        if material.alpha_mode != "BLEND":
            return 0, False, 0, -depth
        return 1, not material.writes_depth, material.queue, depth

    return {index: groups[index] for index in sorted(groups, key=order)}


def _span(corners: Array, uvs: Array) -> float:
    """The pixels that a texture's side spans, on the tenth of the surface where it spans most."""
    areas = np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).transpose(1, 0, 2)), axis=1)
    texels = np.abs(np.linalg.det(uvs[:, 1:] - uvs[:, :1]))
    spans = np.sqrt(areas / np.maximum(texels, TINY))
    order = spans.argsort()
    shares = areas[order].cumsum()
    return float(spans[order][np.searchsorted(shares, 0.9 * shares[-1])])


def _outline_pixels(material: Material, camera: Camera) -> float:
    if material.outline == "none":
        return 0
    on_screen = material.outline == "screenCoordinates"
    scale = camera.size[1] if on_screen else camera.pixels_per_unit
    return 1.5 * scale * material.factors["outline_width"][0]
