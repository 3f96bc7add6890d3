"""Draws a scene."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from avatar.rigs import Pixels
from avatar.rigs.gl.context import GLContext
from avatar.rigs.maths import Array
from avatar.rigs.model.face.rig import FaceState
from avatar.rigs.model.render.batches import Batch
from avatar.rigs.model.render.quality import Quality
from avatar.rigs.model.render.scene import Geometry, Scene
from avatar.rigs.model.render.shader import Layer, MaterialShader
from avatar.rigs.model.render.target import RenderTarget

_ALPHA_TO_COVERAGE, _ALPHA_TO_ONE = 0x809E, 0x809F
_TOP_ROW_FIRST = np.array([[1], [-1], [1], [1]])


class _DrawCall(NamedTuple):
    material: int | None
    shader: MaterialShader
    triangles: Any


class Renderer:
    def __init__(self, context: GLContext, scene: Scene, target: RenderTarget) -> None:
        self._context, self._scene, self._frame = context, scene, target
        gl = context.gl
        gl.front_face, gl.blend_func = "cw", (gl.ONE, gl.ONE_MINUS_SRC_ALPHA)
        self._uploaded = {
            raised: self._upload(geometry) for raised, geometry in scene.geometries.items()
        }

    def render(self, moves: Array, face: FaceState, t: float, quality: Quality) -> Pixels:
        scene, target = self._scene, self._frame
        camera, border, raised = scene.camera, scene.border, scene.raised(moves)
        geometry, (buffer, calls) = scene.geometries[raised], self._uploaded[raised]
        points = geometry.deform(moves, face.shapes)
        buffer.write(np.ascontiguousarray(points.T))
        x, y = camera.project(*points[:3])
        covered = [x.min() - border, y.min() - border, x.max() + border, y.max() + border]
        box = target.begin(tuple(np.nan_to_num(covered).tolist()), quality)
        shared = {"to_clip": tuple((camera.matrix(box) * _TOP_ROW_FIRST).T.ravel()), "time": t}
        changes: dict[int | None, dict[str, Array]] = defaultdict(dict)
        for (material, factor), change in face.changes.items():
            changes[material][factor] = change
        for index, shader, triangles in calls:
            if quality.antialiased or not (shader.outline or shader.layer == "FRINGE"):
                self._prepare(shader)
                shader.use(shared, changes[index])
                triangles.render()
        self._alpha_to_coverage(False)
        target.write_depth(True)
        self._context.gl.clear_samplers()
        smooth = geometry.edges if quality.antialiased else None
        return target.end(smooth.lines(points, x, y, camera) if smooth else None)

    def _prepare(self, shader: MaterialShader) -> None:
        gl, fringe = self._context.gl, shader.layer == "FRINGE"
        culls = shader.outline or not shader.material.double_sided
        gl.enable_only(gl.DEPTH_TEST | gl.CULL_FACE * culls | gl.BLEND * shader.blended)
        gl.cull_face = "front" if shader.outline else "back"
        gl.depth_func = "<" if fringe or shader.outline else "<="
        self._alpha_to_coverage(shader.layer == "MASK")
        self._frame.write_depth(not shader.blended or (shader.material.writes_depth and not fringe))

    def _alpha_to_coverage(self, enabled: bool) -> None:
        gl = self._context.gl
        for switch in (_ALPHA_TO_COVERAGE, _ALPHA_TO_ONE) if self._context.samples else ():
            (gl.enable_direct if enabled else gl.disable_direct)(switch)

    def _upload(self, geometry: Geometry) -> tuple[Any, list[_DrawCall]]:
        """The buffer for its points, and the calls that draw it."""
        gl = self._context.gl
        points = gl.buffer(reserve=24 * len(geometry.attributes), dynamic=True)
        layout = [
            (points, "3f 3f", "position", "normal"),
            (gl.buffer(geometry.attributes), "4f 4f 2f", "uvs", "colour", "outline"),
        ]
        calls = [call for b in geometry.batches for call in self._calls_of(b, geometry, layout)]
        return points, sorted(calls, key=_pass_order)

    def _calls_of(self, batch: Batch, geometry: Geometry, layout: list[Any]) -> list[_DrawCall]:
        gl, scene = self._context.gl, self._scene
        material = scene.materials[batch.material]
        passes: list[tuple[Layer, bool]] = [(batch.coverage, False)]
        if material.outline != "none":
            passes.append((batch.coverage, True))
        if batch.coverage == "MASK" and not self._context.samples:
            passes.append(("FRINGE", False))
        corners = gl.buffer(batch.triangles.astype(np.uint32))
        coloured, calls = bool(geometry.tinted[batch.triangles].any()), []
        for layer, outline in passes:
            shader = MaterialShader(
                self._context, scene.textures, material, layer, outline=outline, coloured=coloured
            )
            array = gl.vertex_array(shader.program, layout, corners, skip_errors=True)
            calls.append(_DrawCall(batch.material, shader, array))
        return calls


def _pass_order(call: _DrawCall) -> int:
    """Outlines follow all solid surfaces, which hide most of them before they are shaded."""
    return {"FRINGE": 2, "BLEND": 3}.get(call.shader.layer, call.shader.outline)
