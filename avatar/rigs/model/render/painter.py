"""Draws the part of a model that the camera can see."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from avatar.rigs import Pixels
from avatar.rigs.maths import Array
from avatar.rigs.model.camera import Camera
from avatar.rigs.model.face.puppet import Look
from avatar.rigs.model.mesh import Deformer
from avatar.rigs.model.model import Model
from avatar.rigs.model.render.batches import Batch, batches, in_frame, texture_needs
from avatar.rigs.model.render.brush import Brush, Layer
from avatar.rigs.model.render.canvas import Canvas
from avatar.rigs.model.render.context import Graphics
from avatar.rigs.model.render.edges import Edges
from avatar.rigs.model.render.quality import Quality
from avatar.rigs.model.render.textures import Textures

_ALPHA_TO_COVERAGE, _ALPHA_TO_ONE = 0x809E, 0x809F
_THINNEST_OUTLINE = 1.2  # pixels: a thinner one would break up, so it is made paler instead
_TOP_ROW_FIRST = np.array([[1], [-1], [1], [1]])


class _Stroke(NamedTuple):
    material: int | None
    brush: Brush
    triangles: Any


class Painter:
    def __init__(self, graphics: Graphics, model: Model) -> None:
        self._graphics, self._model = graphics, model
        self._textures = Textures(graphics)
        self._objects: list[Any] = []
        gl = graphics.gl
        gl.front_face, gl.blend_func = "cw", (gl.ONE, gl.ONE_MINUS_SRC_ALPHA)

    def frame(self, camera: Camera, standing: Array) -> None:
        """Prepare to draw through this camera, given where the vertices are at ease."""
        gl, model, mesh = self._graphics.gl, self._model, self._model.mesh
        groups = in_frame(model, camera, standing)
        self._textures.load(texture_needs(model, groups, standing * camera.pixels_per_unit))
        drawn = batches(model, groups, self._textures.surveys, standing[:, 2] / camera.height)
        # Vertex 0 keeps the buffers from being empty when there is nothing to see.
        vertices = np.unique(np.concatenate([[0], *(batch.triangles.ravel() for batch in drawn)]))
        self._camera, self._deform = camera, Deformer(mesh, vertices)
        self.nodes = np.unique(mesh.nodes[vertices][mesh.weights[vertices] > 0])
        outlines = self._outlines(drawn)[vertices]
        self._border = 2 + 1.5 * float(outlines[:, 0].max()) * camera.pixels_per_unit
        drawn = [
            batch._replace(triangles=vertices.searchsorted(batch.triangles)) for batch in drawn
        ]

        for old in self._objects:
            old.release()
        self._points = gl.buffer(reserve=24 * len(vertices), dynamic=True)
        self._paint = gl.buffer(np.hstack([mesh.uvs[vertices], mesh.colours[vertices], outlines]))
        self._objects = [self._points, self._paint]
        tinted = (mesh.colours[vertices] != 1).any(1)
        strokes = [stroke for batch in drawn for stroke in self._strokes_of(batch, tinted)]
        self._strokes = sorted(strokes, key=_stage)
        self._edges = None
        solid = [batch for batch in drawn if batch.coverage != "BLEND"]
        if solid and not self._graphics.samples:
            sided = [[model.materials[b.material].double_sided] * len(b.triangles) for b in solid]
            triangles = np.concatenate([batch.triangles for batch in solid])
            self._edges = Edges(triangles, np.concatenate(sided), outlines[:, 0].copy())

    def paint(self, canvas: Canvas, moves: Array, look: Look, t: float, quality: Quality) -> Pixels:
        camera, border = self._camera, self._border
        points = self._deform(moves, look.shapes)
        self._points.write(np.ascontiguousarray(points.T))
        x, y = camera.project(*points[:3])
        covered = [x.min() - border, y.min() - border, x.max() + border, y.max() + border]
        box = canvas.begin(tuple(np.nan_to_num(covered).tolist()), quality)
        shared = {"to_clip": tuple((camera.matrix(box) * _TOP_ROW_FIRST).T.ravel()), "time": t}
        changes: dict[int | None, dict[str, Array]] = defaultdict(dict)
        for (material, factor), change in look.changes.items():
            changes[material][factor] = change
        for index, brush, triangles in self._strokes:
            if quality.polished or not (brush.outline or brush.layer == "FRINGE"):
                self._prepare(canvas, brush)
                brush.use(shared, changes[index])
                triangles.render()
        self._cover_by_alpha(False)
        canvas.write_depth(True)
        self._graphics.gl.clear_samplers()
        smooth = self._edges if quality.polished else None
        return canvas.end(smooth.lines(points, x, y, camera) if smooth else None)

    def _prepare(self, canvas: Canvas, brush: Brush) -> None:
        gl, fringe = self._graphics.gl, brush.layer == "FRINGE"
        culls = brush.outline or not brush.material.double_sided
        gl.enable_only(gl.DEPTH_TEST | gl.CULL_FACE * culls | gl.BLEND * brush.blended)
        gl.cull_face = "front" if brush.outline else "back"
        gl.depth_func = "<" if fringe or brush.outline else "<="
        self._cover_by_alpha(brush.layer == "MASK")
        canvas.write_depth(not brush.blended or (brush.material.writes_depth and not fringe))

    def _cover_by_alpha(self, enabled: bool) -> None:
        gl = self._graphics.gl
        for switch in (_ALPHA_TO_COVERAGE, _ALPHA_TO_ONE) if self._graphics.samples else ():
            (gl.enable_direct if enabled else gl.disable_direct)(switch)

    def _strokes_of(self, batch: Batch, tinted: Array) -> list[_Stroke]:
        gl, material = self._graphics.gl, self._model.materials[batch.material]
        passes: list[tuple[Layer, bool]] = [(batch.coverage, False)]
        if material.outline != "none":
            passes.append((batch.coverage, True))
        if batch.coverage == "MASK" and not self._graphics.samples:
            passes.append(("FRINGE", False))
        corners = gl.buffer(batch.triangles.astype(np.uint32))
        layout = [
            (self._points, "3f 3f", "position", "normal"),
            (self._paint, "4f 4f 2f", "uvs", "colour", "outline"),
        ]
        coloured, strokes = bool(tinted[batch.triangles].any()), []
        for layer, outline in passes:
            brush = Brush(
                self._graphics, self._textures, material, layer, outline=outline, coloured=coloured
            )
            array = gl.vertex_array(brush.program, layout, corners, skip_errors=True)
            strokes.append(_Stroke(batch.material, brush, array))
        self._objects += [corners, *(stroke.triangles for stroke in strokes)]
        return strokes

    def _outlines(self, drawn: list[Batch]) -> Array:
        """The width and the strength of the outline at each vertex."""
        mesh, camera = self._model.mesh, self._camera
        widths = np.zeros(len(mesh.points))
        for index, _, triangles in drawn:
            material, vertices = self._model.materials[index], triangles.ravel()
            if material.outline != "none":
                unit = camera.height if material.outline == "screenCoordinates" else 1
                widths[vertices] = unit * material.factors["outline_width"][0]
                if mask := material.textures.get("width"):
                    uvs = mask.placement.apply(mesh.uvs[vertices])
                    widths[vertices] *= self._textures.surveys[mask.picture].green(uvs)
        thinnest = _THINNEST_OUTLINE / camera.pixels_per_unit
        widened = np.maximum(widths, np.minimum(thinnest, 4 * widths))
        return np.column_stack([widened, np.minimum(widths / thinnest, 1)]).astype(np.float32)


def _stage(stroke: _Stroke) -> int:
    """Outlines follow all solid surfaces, which hide most of them before they are shaded."""
    return {"FRINGE": 2, "BLEND": 3}.get(stroke.brush.layer, stroke.brush.outline)
