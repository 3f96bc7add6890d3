"""The pixels that are drawn to, and their way back from OpenGL.

A software driver pays for every pixel that it clears or copies. So the buffers cover only the
part of the frame that the character has reached, and grow as it moves. Row 0 is the top.
"""

import math
from typing import Any

import numpy as np

from avatar.base.picture import TRANSPARENT
from avatar.rigs import Colour, Pixels, Size
from avatar.rigs.branding.pictures import Picture, background_pixels, is_opaque
from avatar.rigs.gl.context import GLContext
from avatar.rigs.maths import Array
from avatar.rigs.model.camera import Box
from avatar.rigs.model.render.quality import Quality

_GRID = 16


class _Buffers:
    """Those for a patch of `size`, which is drawn at `scale`."""

    def __init__(self, context: GLContext, size: Size, scale: float, *, opaque: bool) -> None:
        gl, samples = context.gl, context.samples
        self.size, self.scale = size, scale
        self.inner = inner = math.ceil(size[0] * scale), math.ceil(size[1] * scale)
        self.colour = gl.renderbuffer(inner, samples=samples) if samples else _texture(gl, inner)
        self.smooth_colour = _texture(gl, inner)
        depth = gl.depth_renderbuffer(inner, samples=samples)
        self.drawn = gl.framebuffer(self.colour, depth)
        # Colour is copied between two with no depth, and edges are drawn on one that has it.
        self.source, self.smoothed = gl.framebuffer(self.colour), gl.framebuffer(self.smooth_colour)
        self.edged = None if samples else gl.framebuffer(self.smooth_colour, depth)
        finished = inner == size and opaque
        self.output = self.smoothed if finished else gl.framebuffer(gl.renderbuffer(size))
        self.patch = np.empty((size[1], size[0], 4), np.uint8)


def _texture(gl: Any, size: Size) -> Any:
    texture = gl.texture(size, 4)
    texture.repeat_x = texture.repeat_y = False
    return texture


class RenderTarget:
    def __init__(self, context: GLContext, size: Size, background: Colour | Picture) -> None:
        gl = context.gl
        context.check_size(size)
        self._context, self._size, self._opaque = context, size, is_opaque(background)
        self._blank = background_pixels(background, size)
        # A picture is blended in afterwards, which Skia does far faster than a software driver.
        self._over_picture = isinstance(background, Picture)
        self._background = TRANSPARENT if isinstance(background, Picture) else background
        self._lines = gl.buffer(reserve=48, dynamic=True)
        self._edges = gl.vertex_array(context.program("edge", {}), self._lines, "end", "other")
        self._finish = gl.vertex_array(context.program("finish", {}), [])
        self._pixels = np.empty((size[1], size[0], 4), np.uint8)
        self._box = (*size, 0, 0)
        self._buffers: Any = None

    def begin(self, covered: Box, quality: Quality) -> Box:
        """Get ready to draw within `covered`. Returns the part of the frame in the viewport."""
        (width, height), old = self._size, self._box
        left, top = (math.floor(edge / _GRID) * _GRID for edge in covered[:2])
        right, bottom = (math.ceil(edge / _GRID) * _GRID for edge in covered[2:])
        left, top, right, bottom = self._box = (
            min(max(left, 0), old[0], width - 1),
            min(max(top, 0), old[1], height - 1),
            max(min(right, width), old[2], 1),
            max(min(bottom, height), old[3], 1),
        )
        *colour, alpha = (channel / 255 for channel in self._background)
        if self._box != old or quality.scale != self._buffers.scale:
            self._buffers = None  # the old ones are freed first
            self._context.collect()
            size = right - left, bottom - top
            self._buffers = _Buffers(self._context, size, quality.scale, opaque=self._opaque)
        self._buffers.drawn.use()
        self._buffers.drawn.clear(*(channel * alpha for channel in colour), alpha)
        return self._box

    def write_depth(self, enabled: bool) -> None:
        self._buffers.drawn.depth_mask = enabled

    def end(self, edges: Array | None) -> Pixels:
        """The frame, smoothed along these lines of `Edges` if it was not multisampled."""
        context, buffers, (left, top, right, bottom) = self._context, self._buffers, self._box
        context.finish()
        context.gl.copy_framebuffer(buffers.smoothed, buffers.source)
        if edges is not None and len(edges):
            self._smooth(edges)
        if buffers.output is not buffers.smoothed:
            buffers.output.use()
            context.gl.enable_only(0)
            buffers.smooth_colour.use(0)
            self._finish.program["background"] = tuple(c / 255 for c in self._background)
            self._finish.program["size"] = buffers.size
            self._finish.render(vertices=3)
        context.finish()
        buffers.output.read_into(buffers.patch, components=4)
        # All of it is written each time, since the caller may have drawn on the last picture.
        np.copyto(self._pixels, self._blank)
        if self._over_picture:
            from avatar.base.graphics import as_image, as_surface

            patch = as_image(buffers.patch, premultiplied=buffers.output is buffers.smoothed)
            surface = as_surface(self._pixels, premultiplied=True)
            surface.getCanvas().drawImage(patch, left, top)
        else:
            self._pixels[top:bottom, left:right] = buffers.patch
        return self._pixels

    def _smooth(self, edges: Array) -> None:
        gl, buffers, (left, top, _, _) = self._context.gl, self._buffers, self._box
        zoom = np.array([*np.divide(buffers.inner, buffers.size), 1], np.float32)
        ends = (edges - np.array([left, top, 0], np.float32)) * zoom
        vertices = np.concatenate([ends, ends[:, ::-1]], axis=2, dtype=np.float32)
        self._lines.orphan(vertices.nbytes)
        self._lines.write(vertices)
        buffers.edged.use()
        gl.enable_only(gl.DEPTH_TEST)
        buffers.colour.use(0)
        self._edges.program["size"] = buffers.inner
        self._edges.render(gl.LINES, vertices=2 * len(edges))
