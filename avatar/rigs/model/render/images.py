"""Pictures, decoded only where they will be seen and no larger than they will be seen."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from avatar.rigs.gl.context import Levels
from avatar.rigs.maths import Array
from avatar.rigs.model.material import IMAGE_FAULTS, Picture

_GRID = 256
_PADDING = 16  # texels round a crop, so that its mipmaps blend the right neighbours
_NOISE = 3  # what JPEG leaves in a flat colour


class Footprint(NamedTuple):
    span: float  # the pixels on screen that the picture's side would cover
    low: Array  # the corners of the coordinates that are used
    high: Array

    def joined(self, other: "Footprint") -> "Footprint":
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Footprint(max(self.span, other.span), low, high)


class Crop(NamedTuple):
    """A crop of a picture, in its texels, and the factor that it is shrunk by."""

    box: tuple[int, int, int, int]
    shrink: int

    @classmethod
    def plan(cls, size: tuple[int, int], use: Footprint) -> "Crop":
        shrink = 2 ** round(math.log2(max(math.sqrt(math.prod(size)) / max(use.span, 32), 1)))
        step, wraps = _PADDING * shrink, (use.low < -0.001) | (use.high > 1.001)
        left, top = np.where(wraps, 0, (use.low * size // step - 1) * step).clip(0)
        right, bottom = np.where(wraps, size, (use.high * size // step + 2) * step).clip(1, size)
        return cls((int(left), int(top), int(right), int(bottom)), shrink)

    @property
    def size(self) -> tuple[int, int]:
        left, top, right, bottom = self.box
        return math.ceil((right - left) / self.shrink), math.ceil((bottom - top) / self.shrink)

    def covers(self, other: "Crop") -> bool:
        outward = np.subtract(self.box, other.box) * (-1, -1, 1, 1)
        return self.shrink <= other.shrink and bool((outward >= 0).all())


@dataclass
class TextureInfo:
    """What is kept of a picture once OpenGL has its pixels."""

    crop: Crop
    window: tuple[float, ...]  # the scale and offset from its coordinates to the crop's
    flat: tuple[float, ...] | None  # its one colour, which needs no texture
    alphas: Array  # the least and the most in each cell of a grid
    greens: Array  # in a grid too: MToon's outline widths

    def green(self, uvs: Array) -> Array:
        size = np.array(self.greens.shape[::-1])
        columns, rows = (self._cropped(uvs) % 1 * size).astype(int).clip(0, size - 1).T
        return np.asarray(self.greens[rows, columns] / 255)

    def alpha_beyond(self, solid: float, empty: float, triangles: Array) -> tuple[Array, Array]:
        """Which triangles of coordinates are wholly `solid` or more, and wholly below `empty`."""
        size, uvs = np.array(self.alphas.shape[:0:-1]), self._cropped(triangles)
        low, high = uvs.min(1), uvs.max(1)
        wraps = (low < -0.001) | (high > 1.001)
        left, top = np.where(wraps, 0, low * size - 1).clip(0, size - 1).astype(int).T
        right, bottom = np.where(wraps, size, high * size + 2).clip(1, size).astype(int).T

        def none_of(cells: Array) -> Array:
            sums = np.pad(cells.cumsum(0).cumsum(1), (1, 0))
            inside = sums[bottom, right] + sums[top, left] - sums[top, right] - sums[bottom, left]
            return np.asarray(inside == 0)

        least, most = self.alphas / 255
        return none_of(least < solid), none_of(most >= empty)

    def _cropped(self, uvs: Array) -> Array:
        return np.asarray(uvs * self.window[:2] + self.window[2:])


def decode(picture: Picture, crop: Crop) -> tuple[Levels, TextureInfo]:
    """The RGBA pixels of the crop, with its mipmaps. A flat colour has none."""
    (width, height), (left, top, right, bottom) = picture.header.size, crop.box
    try:
        # Band by band, since alpha may be anything where a material ignores it.
        bands = [band.reduce(crop.shrink, crop.box) for band in _bands(picture)]
    except IMAGE_FAULTS as error:
        raise picture.damaged() from error
    if len(bands) == 3:
        bands.append(Image.new("L", crop.size, 255))
    ranges = [(int(values.min()), int(values.max())) for values in map(np.asarray, bands)]
    flat = all(high - low <= _NOISE for low, high in ranges)
    grid = min(crop.size[0], _GRID), min(crop.size[1], _GRID)
    wide, tall = right - left, bottom - top
    info = TextureInfo(
        crop,
        (width / wide, height / tall, -left / wide, -top / tall),
        tuple((low + high) / 510 for low, high in ranges) if flat else None,
        _extremes(np.asarray(bands[3]), grid if ranges[3][0] < 255 else (1, 1)),
        np.asarray(bands[1].resize(grid, Image.Resampling.NEAREST)),
    )
    image = Image.merge("RGBa", bands)  # a mode in which Pillow leaves alpha out of shrinking
    del bands
    return [] if flat else _mipmaps(image), info


def _bands(picture: Picture) -> Iterable[Image.Image]:
    if picture.header.still_webp:
        return _webp_bands(picture)
    image = picture.open()
    if image.mode.startswith("I"):  # 16 bits of grey, which convert() would clip
        image = image.point(lambda value: value / 257)
    if image.mode not in ("RGB", "RGBA") or "transparency" in image.info:
        image = image.convert("RGBA")
    return map(image.getchannel, image.getbands())


def _webp_bands(picture: Picture) -> list[Image.Image]:
    """Pillow's decoder holds four copies of the picture, and takes twice as long."""
    import av

    try:
        decoder = av.CodecContext.create("webp", "r")
        decoder.thread_count = 1
        [frame] = decoder.decode(av.Packet(picture.data))
        planes: Any = frame.reformat(format="gbrap", threads=1).planes
    except av.FFmpegError as error:
        raise picture.damaged() from error
    green, blue, red, alpha = planes
    return [
        Image.frombuffer("L", (plane.width, plane.height), plane, "raw", "L", plane.line_size, 1)
        for plane in (red, green, blue, alpha)
    ]


def _mipmaps(image: Image.Image) -> Levels:
    """A software driver would take several times as long to make them."""
    levels = [(image.size, image.tobytes())]
    while image.size != (1, 1):
        half = max(image.width // 2, 1), max(image.height // 2, 1)
        image = image.resize(half, Image.Resampling.BILINEAR, reducing_gap=1)
        levels.append((half, image.tobytes()))
    return levels


def _extremes(values: Array, grid: tuple[int, int]) -> Array:
    columns, rows = (
        np.arange(n) * side // n for n, side in zip(grid, values.shape[::-1], strict=True)
    )
    return np.array(
        [f.reduceat(f.reduceat(values, columns, 1), rows) for f in (np.minimum, np.maximum)]
    )
