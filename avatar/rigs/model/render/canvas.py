"""The pixels that are drawn to, and their way back from OpenGL.

Clearing and resolving samples costs a software driver as much as drawing does. So the buffers
cover only the part of the frame that the character has reached, and grow as it moves.
"""

import math
from typing import Any

import numpy as np

from avatar.errors import AvatarError
from avatar.rigs import Colour, Pixels, Size
from avatar.rigs.model.camera import Box
from avatar.rigs.model.render.context import Graphics
from avatar.rigs.model.render.quality import Quality

_GRID = 16


class Canvas:
    def __init__(self, graphics: Graphics, background: Colour) -> None:
        self._graphics, self._background = graphics, background
        self._objects: list[Any] = []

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
        self._drawn.clear()
        return self._box

    def read(self) -> Pixels:
        gl, (left, top, right, bottom) = self._graphics.gl, self._box
        self._resolved.use()
        gl.enable_only(0)
        self._colour.use(0)
        self._resolve.render(vertices=3)
        self._graphics.finish()
        self._resolved.read_into(self._patch, components=4)
        # All of it is written each time, since the caller may have drawn on the last picture.
        self._pixels.view(np.uint32)[:] = np.array(self._background, np.uint8).view(np.uint32)
        self._pixels[top:bottom, left:right] = self._patch
        return self._pixels

    def _allocate(self, quality: Quality) -> None:
        for old in self._objects:
            old.release()
        gl, self._quality = self._graphics.gl, quality
        size = self._box[2] - self._box[0], self._box[3] - self._box[1]
        inner = tuple(math.ceil(side * quality.scale) for side in size)
        samples = min(quality.samples, gl.max_samples)
        self._colour = gl.texture(inner, 4, samples=samples)
        if not samples:
            self._colour.repeat_x = self._colour.repeat_y = False
        depth, output = gl.depth_renderbuffer(inner, samples=samples), gl.renderbuffer(size)
        self._drawn = gl.framebuffer(self._colour, depth)
        self._resolved = gl.framebuffer(output)
        program = self._graphics.program("resolve", {"SAMPLES": str(samples)})
        program["background"] = tuple(channel / 255 for channel in self._background)
        program["size"] = size
        self._resolve = gl.vertex_array(program, [])
        self._patch = np.empty((size[1], size[0], 4), np.uint8)
        self._objects = [self._resolve, self._drawn, self._resolved, self._colour, depth, output]

    def write_depth(self, enabled: bool) -> None:
        self._drawn.depth_mask = enabled
