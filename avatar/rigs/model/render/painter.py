"""Draws a scene."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from avatar.rigs import Pixels
from avatar.rigs.maths import Array
from avatar.rigs.model.face.puppet import Look
from avatar.rigs.model.render.batches import Batch
from avatar.rigs.model.render.brush import Brush, Layer
from avatar.rigs.model.render.canvas import Canvas
from avatar.rigs.model.render.context import Graphics
from avatar.rigs.model.render.quality import Quality
from avatar.rigs.model.render.scene import Scene

_ALPHA_TO_COVERAGE, _ALPHA_TO_ONE = 0x809E, 0x809F
_TOP_ROW_FIRST = np.array([[1], [-1], [1], [1]])


class _Stroke(NamedTuple):
    material: int | None
    brush: Brush
    triangles: Any


class Painter:
    def __init__(self, graphics: Graphics, scene: Scene, canvas: Canvas) -> None:
        self._graphics, self._scene, self._canvas = graphics, scene, canvas
        gl = graphics.gl
        gl.front_face, gl.blend_func = "cw", (gl.ONE, gl.ONE_MINUS_SRC_ALPHA)
        self._points = gl.buffer(reserve=24 * len(scene.uvs), dynamic=True)
        self._paint = gl.buffer(np.hstack([scene.uvs, scene.colours, scene.outlines]))
        strokes = [stroke for batch in scene.batches for stroke in self._strokes_of(batch)]
        self._strokes = sorted(strokes, key=_stage)

    def paint(self, moves: Array, look: Look, t: float, quality: Quality) -> Pixels:
        scene, canvas = self._scene, self._canvas
        camera, border = scene.camera, scene.border
        points = scene.deform(moves, look.shapes)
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
                self._prepare(brush)
                brush.use(shared, changes[index])
                triangles.render()
        self._cover_by_alpha(False)
        canvas.write_depth(True)
        self._graphics.gl.clear_samplers()
        smooth = scene.edges if quality.polished else None
        return canvas.end(smooth.lines(points, x, y, camera) if smooth else None)

    def _prepare(self, brush: Brush) -> None:
        gl, fringe = self._graphics.gl, brush.layer == "FRINGE"
        culls = brush.outline or not brush.material.double_sided
        gl.enable_only(gl.DEPTH_TEST | gl.CULL_FACE * culls | gl.BLEND * brush.blended)
        gl.cull_face = "front" if brush.outline else "back"
        gl.depth_func = "<" if fringe or brush.outline else "<="
        self._cover_by_alpha(brush.layer == "MASK")
        self._canvas.write_depth(not brush.blended or (brush.material.writes_depth and not fringe))

    def _cover_by_alpha(self, enabled: bool) -> None:
        gl = self._graphics.gl
        for switch in (_ALPHA_TO_COVERAGE, _ALPHA_TO_ONE) if self._graphics.samples else ():
            (gl.enable_direct if enabled else gl.disable_direct)(switch)

    def _strokes_of(self, batch: Batch) -> list[_Stroke]:
        gl, scene = self._graphics.gl, self._scene
        material = scene.materials[batch.material]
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
        coloured, strokes = bool(scene.tinted[batch.triangles].any()), []
        for layer, outline in passes:
            brush = Brush(
                self._graphics, scene.textures, material, layer, outline=outline, coloured=coloured
            )
            array = gl.vertex_array(brush.program, layout, corners, skip_errors=True)
            strokes.append(_Stroke(batch.material, brush, array))
        return strokes


def _stage(stroke: _Stroke) -> int:
    """Outlines follow all solid surfaces, which hide most of them before they are shaded."""
    return {"FRINGE": 2, "BLEND": 3}.get(stroke.brush.layer, stroke.brush.outline)
