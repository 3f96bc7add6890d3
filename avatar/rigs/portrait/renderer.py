"""Draws a deformed portrait. All but `shared_renderer` runs on the GL thread."""

import math
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from avatar.rigs import Framing, Pixels
from avatar.rigs.gl import GL_THREAD
from avatar.rigs.gl.context import GLContext
from avatar.rigs.maths import Array
from avatar.rigs.portrait.camera import Box
from avatar.rigs.portrait.character import Character
from avatar.rigs.portrait.deformer import Aperture, Deformed
from avatar.rigs.portrait.eyes import EYE_TILE, LID_SHADOW
from avatar.rigs.portrait.imaging import to_bytes
from avatar.rigs.portrait.layers import Layers, frame_layers
from avatar.rigs.portrait.mesh import Mesh
from avatar.rigs.portrait.mouth import TEETH_TILE

_FAINT = 0.1  # relighting below this is not worth its time
_HEADROOM = 1.5  # with its shadow taken out, an eye can be brighter than white
_GAIN_STEPS = 160  # bytes for each unit of the gain's logarithm
# How far above and below its aperture a strip is drawn, in centimetres.
_MOUTH_MARGINS, _BLINK_MARGINS = np.array([0.3, -0.3]), np.array([1.3, -0.45])


class _Strip:
    """Triangles between two rows of vertices, over an aperture."""

    def __init__(
        self, context: GLContext, program: Any, across: Array, atlas: Array, **uniforms: object
    ) -> None:
        gl = context.gl
        self._uniforms = uniforms
        self._vertices = np.zeros((len(across), 2, 6), np.float32)
        self._vertices[..., 4] = across[:, None]
        self._buffer = gl.buffer(self._vertices, dynamic=True)
        self._array = gl.vertex_array(
            program, self._buffer, "position", "aperture", mode=gl.TRIANGLE_STRIP
        )
        self._atlas = gl.texture(
            atlas.shape[1::-1], 4, to_bytes(atlas / (_HEADROOM, _HEADROOM, _HEADROOM, 1))
        )

    def draw(
        self,
        aperture: Aperture,
        margins: Array,
        drops: Array | float,
        to_clip: Array,
        **uniforms: object,
    ) -> None:
        vertices, edges = self._vertices, aperture.edges
        vertices[..., :2] = edges.swapaxes(0, 1)
        vertices[..., 1] += margins
        vertices[..., 2:4] = edges[..., 1].T[:, None]
        vertices[..., 5].T[:] = drops
        self._buffer.write(vertices)
        matrix = to_clip[:2, None] * aperture.to_picture
        matrix[:, 2] += to_clip[2:]
        self._atlas.use(0)
        _draw(self._array, to_clip=matrix.T.ravel(), **self._uniforms, **uniforms)


class Renderer:
    """It keeps nothing from frame to frame, so rigs with the same framing share one."""

    def __init__(self, context: GLContext, character: Character, layers: Layers) -> None:
        gl, (_, mesh, textures), size = context.gl, character, layers.background.size
        context.check_size(size)
        self._context, self._frame = context, gl.framebuffer(gl.renderbuffer(size))
        self._to_clip, self._parted = _mapping(layers.view, -1), mesh.parted
        self._vertices = gl.buffer(reserve=20 * len(mesh.pixels), dynamic=True)

        self._background = gl.texture(size, 4, layers.background.tobytes())
        self._backdrop = gl.framebuffer(self._background)
        self._translucent = layers.background.getchannel("A").getextrema() != (255, 255)
        self._person = gl.texture(layers.person.shape[1::-1], 4, layers.person)
        self._person.repeat_x = self._person.repeat_y = False
        self._to_person = _mapping(layers.person_box, 0)
        program = context.program("portrait", {"TRANSLUCENT": str(int(self._translucent))})
        if self._translucent:
            program["background"].value = 1
        # Blending is slow on a CPU, so it is kept to the person's outline.
        alpha = layers.person[..., 3]
        covered, clear = (
            _touching(mesh, cells, layers.person_box) for cells in (alpha > 0, alpha < 255)
        )
        self._outline, self._solid = (
            self._part(program, mesh, part) for part in (covered & clear, ~clear)
        )

        program = context.program("relight", {"STEPS": f"{_GAIN_STEPS}.0"}, "portrait")
        self._gain_maps = [
            (
                gl.texture(gains.shape[1::-1], 3, (128.5 + _GAIN_STEPS * gains).astype(np.uint8)),
                _mapping(box, 0),
                self._part(program, mesh, _touching(mesh, abs(gains).max(2) > 0.04, box)),
            )
            for gains, box in textures.gain_maps
        ]

        shown = layers.pixels_per_cm
        self._softness = softness = max(0.04, 1 / min(shown, mesh.fit.pixels_per_cm))
        program = context.program(
            "mouth", {"TILE": f"vec4{tuple(TEETH_TILE)}", "HEADROOM": str(_HEADROOM)}, "aperture"
        )
        self._mouth = _Strip(
            context, program, mesh.mouth.across, textures.mouth_atlas(shown),
            softness=softness, origin=textures.teeth_origin, flesh=textures.mouth.flesh,
            seam=0.6 * mesh.parted,
        )  # fmt: skip
        defines = {
            "TILE": f"vec4{tuple(EYE_TILE)}",
            "LID_SHADOW": f"vec2{LID_SHADOW}",
            "HEADROOM": str(_HEADROOM),
        }
        program = context.program("eye", defines, "aperture")
        self._eyes = [
            _Strip(
                context,
                program,
                eye.across,
                textures.eye_atlas(side, shown),
                softness=softness,
                origin=textures.eyes[side].centre,
            )
            for side, eye in enumerate(mesh.eyes)
        ]

    def render(self, deformed: Deformed, pixels: Pixels) -> Pixels:
        gl, to_clip = self._context.gl, self._to_clip
        over = gl.ONE, gl.ONE_MINUS_SRC_ALPHA
        gl.copy_framebuffer(self._frame, self._backdrop)
        self._frame.use()
        gl.blend_func = over
        gl.enable_only(0 if self._translucent else gl.BLEND)
        self._vertices.write(deformed.vertices)
        self._person.use(0)
        self._background.use(1)
        _draw(self._outline, to_clip=to_clip, to_texture=self._to_person)
        gl.enable_only(0)
        _draw(self._solid)

        gl.enable_only(gl.BLEND)
        gl.blend_func = gl.DST_COLOR, gl.SRC_COLOR, gl.ZERO, gl.ONE
        for (texture, to_texture, part), amount in zip(
            self._gain_maps, deformed.relighting, strict=True
        ):
            if abs(amount) > _FAINT:
                texture.use(0)
                _draw(
                    part,
                    to_clip=to_clip,
                    to_texture=to_texture,
                    amount=amount - math.copysign(_FAINT, amount),
                )
        gl.blend_func = over
        if (gap := np.subtract(*deformed.mouth.edges[..., 1]).max()) > 0.005 or self._parted:
            self._mouth.draw(
                deformed.mouth,
                _MOUTH_MARGINS,
                0,
                to_clip,
                jaw=deformed.jaw,
                tongue=deformed.tongue,
                opening=(deformed.rounded, gap),
            )
        for strip, eye in zip(self._eyes, deformed.eyes, strict=True):
            margins = _BLINK_MARGINS if eye.closed > 0.15 else np.array([1, -1]) * self._softness
            strip.draw(eye.aperture, margins, eye.drops, to_clip, gaze=eye.gaze, closed=eye.closed)
        self._context.finish()
        self._frame.read_into(pixels, components=4)
        return pixels

    def _part(self, program: Any, mesh: Mesh, chosen: Array) -> Any:
        triangles = np.vstack([(0, 0, 0), mesh.triangles[chosen]])  # a buffer cannot be empty
        gl, layout = self._context.gl, [(self._vertices, "2f 2f 1f", "position", "texel", "light")]
        return gl.vertex_array(
            program, layout, gl.buffer(triangles.astype(np.uint32)), skip_errors=True
        )


_SHARED: WeakValueDictionary[object, Renderer] = WeakValueDictionary()


def shared_renderer(character: Character, framing: Framing) -> Renderer:
    key = character.portrait, framing.size, framing.view, framing.background
    if (renderer := _SHARED.get(key)) is None:
        layers = frame_layers(character, framing)
        renderer = _SHARED[key] = GL_THREAD.run(Renderer, GL_THREAD.context, character, layers)
    return renderer


def _draw(array: Any, **uniforms: Any) -> None:
    for name, value in uniforms.items():
        array.program[name].value = (
            tuple(value.tolist()) if isinstance(value, np.ndarray) else value
        )
    array.render()


def _touching(mesh: Mesh, cells: Array, box: Box) -> Array:
    """Which triangles come near any of the true cells, which span the box."""
    for axis in (0, 1):  # fewer are quicker to sum
        cells = np.logical_or.reduceat(cells, range(0, cells.shape[axis], 3), axis)
    sums, size = np.pad(cells.cumsum(0).cumsum(1), (1, 0)), np.array(cells.shape[::-1])
    corners = (mesh.pixels[mesh.triangles] - box[:2]) / box[2:] * size
    left, top = (corners.min(1) - 2).clip(0, size - 1).astype(int).T
    right, bottom = (corners.max(1) + 2).clip(1, size).astype(int).T
    return np.asarray(sums[bottom, right] + sums[top, left] > sums[top, right] + sums[bottom, left])


def _mapping(box: Box, start: float) -> Array:
    """The scales and offsets that take the box to the range from `start` to 1."""
    scales = (1 - start) / np.array(box[2:])
    return np.concatenate([scales, start - scales * box[:2]])
