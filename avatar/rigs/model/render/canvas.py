"""The pixels that are drawn to, and their way back from OpenGL.

A software driver pays for every pixel that it clears or copies. So the buffers cover only the
part of the frame that the character has reached, and grow as it moves. Row 0 is the top.
"""

import math
from typing import Any

import numpy as np

from avatar.errors import AvatarError
from avatar.rigs import Colour, Pixels, Size
from avatar.rigs.maths import Array
from avatar.rigs.model.camera import Box
from avatar.rigs.model.render.context import Graphics
from avatar.rigs.model.render.quality import Quality

_GRID = 16


class Canvas:
    def __init__(self, graphics: Graphics, background: Colour) -> None:
        self._graphics, self._background = graphics, background
        self._objects: list[Any] = []
        self._lines = graphics.gl.buffer(reserve=48, dynamic=True)

    def resize(self, size: Size) -> None:
        if max(size) > (most := self._graphics.gl.info["GL_MAX_TEXTURE_SIZE"]):
            raise AvatarError(
                f"This OpenGL draws at most {most} pixels a side. Use a smaller size."
            )
        self._size = size
        self._pixels = np.empty((size[1], size[0], 4), np.uint8)
        self._box = (*size, 0, 0)
        self._quality: Quality | None = None

    def begin(self, covered: Box, quality: Quality) -> Box:
        """Get ready to draw within `covered`. Returns the part of the frame in the viewport."""
        (width, height), old = self._size, self._box
        left, top = (math.floor(edge / _GRID) * _GRID for edge in covered[:2])
        right, bottom = (math.ceil(edge / _GRID) * _GRID for edge in covered[2:])
        self._box = (
            min(max(left, 0), old[0], width - 1),
            min(max(top, 0), old[1], height - 1),
            max(min(right, width), old[2], 1),
            max(min(bottom, height), old[3], 1),
        )
        if self._box != old or quality != self._quality:
            self._allocate(quality)
        self._drawn.use()
        *colour, alpha = (channel / 255 for channel in self._background)
        self._drawn.clear(*(channel * alpha for channel in colour), alpha)
        return self._box

    def write_depth(self, enabled: bool) -> None:
        self._drawn.depth_mask = enabled

    def end(self, edges: Array | None) -> Pixels:
        """The frame, smoothed along these lines of `Edges` if it was not multisampled."""
        gl, (left, top, right, bottom) = self._graphics.gl, self._box
        gl.copy_framebuffer(self._smoothed[0], self._source)
        if edges is not None and len(edges):
            self._smooth(edges)
        if self._output is not self._smoothed[0]:
            self._output.use()
            gl.enable_only(0)
            self._smooth_colour.use(0)
            self._finish.render(vertices=3)
        self._graphics.finish()
        self._output.read_into(self._patch, components=4)
        # All of it is written each time, since the caller may have drawn on the last picture.
        self._pixels.view(np.uint32)[:] = np.array(self._background, np.uint8).view(np.uint32)
        self._pixels[top:bottom, left:right] = self._patch
        return self._pixels

    def _smooth(self, edges: Array) -> None:
        gl, (left, top, _, _) = self._graphics.gl, self._box
        ends = (edges - np.array([left, top, 0], np.float32)) * self._zoom
        vertices = np.concatenate([ends, ends[:, ::-1]], axis=2, dtype=np.float32)
        self._lines.orphan(vertices.nbytes)
        self._lines.write(vertices)
        self._smoothed[1].use()
        gl.enable_only(gl.DEPTH_TEST)
        self._colour.use(0)
        self._edges.render(gl.LINES, vertices=2 * len(edges))

    def _allocate(self, quality: Quality) -> None:
        for old in self._objects:
            old.release()
        self._objects, self._quality = [], quality
        gl, program, own = self._graphics.gl, self._graphics.program, self._own
        size = self._box[2] - self._box[0], self._box[3] - self._box[1]
        inner = tuple(math.ceil(side * quality.scale) for side in size)
        self._zoom = np.array([inner[0] / size[0], inner[1] / size[1], 1], np.float32)
        self._patch = np.empty((size[1], size[0], 4), np.uint8)

        samples = self._graphics.samples
        self._colour = (
            own(gl.renderbuffer(inner, samples=samples)) if samples else self._texture(inner)
        )
        self._smooth_colour = self._texture(inner)
        depth = own(gl.depth_renderbuffer(inner, samples=samples))
        self._drawn, self._source = (own(gl.framebuffer(self._colour, d)) for d in (depth, None))
        # Without depth to be copied to, and with it to draw the edges.
        self._smoothed = [own(gl.framebuffer(self._smooth_colour))]
        if not samples:
            self._smoothed.append(own(gl.framebuffer(self._smooth_colour, depth)))
            self._edges = own(gl.vertex_array(program("edge", {}), self._lines, "end", "other"))
            self._edges.program["size"] = inner
        self._output = self._smoothed[0]
        if inner != size or self._background[3] < 255:
            self._output = own(gl.framebuffer(own(gl.renderbuffer(size))))
            self._finish = own(gl.vertex_array(program("finish", {}), []))
            self._finish.program["background"] = tuple(c / 255 for c in self._background)
            self._finish.program["size"] = size

    def _texture(self, size: tuple[int, ...]) -> Any:
        texture = self._own(self._graphics.gl.texture(size, 4))
        texture.repeat_x = texture.repeat_y = False
        return texture

    def _own(self, made: Any) -> Any:
        self._objects.append(made)
        return made
