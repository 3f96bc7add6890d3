"""Textures, decoded no larger than they will be seen."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from avatar.rigs.model.material import IMAGE_FAULTS, Picture, Texture
from avatar.rigs.model.maths import Array
from avatar.rigs.model.render.context import Graphics

_NEAREST, _LINEAR, _NEAREST_MIPMAP, _BILINEAR_MIPMAP, _TRILINEAR = 9728, 9729, 9984, 9985, 9987
_WRAP_AXES = 10242, 10243
_MOST_PIXELS = 128_000_000  # of all textures together, once decoded
_GRID = 256
_NOISE = 3  # what JPEG leaves in a flat colour


@dataclass
class Loaded:
    shrink: int
    flat: tuple[float, ...] | None  # its one colour, which needs no texture
    alphas: Array  # the least and the most in each cell of a grid
    greens: Array  # in the same grid: MToon's outline widths
    texture: Any = None

    def green(self, uvs: Array) -> Array:
        columns, rows = (uvs % 1 * self.greens.shape[::-1]).astype(int).T
        greens: Array = self.greens[rows % len(self.greens), columns % self.greens.shape[1]] / 255
        return greens

    def sides_of(self, cutoff: float, triangles: Array) -> tuple[Array, Array]:
        """Which triangles of coordinates have alpha wholly above `cutoff`, and wholly below."""
        size = np.array(self.alphas.shape[:0:-1])
        low, high = triangles.min(1), triangles.max(1)
        wraps = (low < -0.01) | (high > 1.01)
        left, top = np.where(wraps, 0, low * size - 1).clip(0, size - 1).astype(int).T
        right, bottom = np.where(wraps, size, high * size + 2).clip(1, size).astype(int).T

        def none_of(cells: Array) -> Array:
            sums = np.pad(cells.cumsum(0).cumsum(1), (1, 0))
            none: Array = (
                sums[bottom, right] + sums[top, left] == sums[top, right] + sums[bottom, left]
            )
            return none

        least, most = self.alphas / 255
        return none_of(least < cutoff), none_of(most >= cutoff)


class Textures:
    def __init__(self, graphics: Graphics) -> None:
        self._graphics = graphics
        self._loaded: dict[Picture, Loaded] = {}
        self._samplers: dict[tuple[object, ...], Any] = {}

    def __getitem__(self, picture: Picture) -> Loaded:
        return self._loaded[picture]

    def load(self, needs: dict[Picture, float]) -> None:
        """`needs` gives the pixels on screen that a picture's side would span."""
        sizes = {picture: picture.open().size for picture in needs}
        shrinks = {
            picture: 2 ** int(math.log2(max(math.sqrt(w * h) / max(needs[picture], 32), 1)))
            for picture, (w, h) in sizes.items()
        }
        while (
            sum(w * h / shrinks[picture] ** 2 for picture, (w, h) in sizes.items()) > _MOST_PIXELS
        ):
            shrinks = {picture: 2 * shrink for picture, shrink in shrinks.items()}
        wanted = [p for p in needs if p not in self._loaded or self._loaded[p].shrink > shrinks[p]]
        with ThreadPoolExecutor(2) as pool:
            images = pool.map(lambda picture: _decode(picture, shrinks[picture]), wanted)
            for picture, image in zip(wanted, images, strict=True):
                self._upload(picture, image, shrinks[picture])

    def sampler(self, texture: Texture) -> Any:
        key = texture.wrap, texture.pixelated
        if key not in self._samplers:
            # Blending between mipmaps costs a software driver a quarter of its time.
            software = self._graphics.software
            smooth = _BILINEAR_MIPMAP if software else _TRILINEAR
            self._samplers[key] = self._graphics.gl.sampler(
                filter=(_NEAREST_MIPMAP, _NEAREST) if texture.pixelated else (smooth, _LINEAR),
                anisotropy=1.0 if software or texture.pixelated else 8.0,
            )
            for axis, wrap in zip(_WRAP_AXES, texture.wrap, strict=True):
                self._graphics.set_sampler(self._samplers[key]._glo, axis, wrap)
        return self._samplers[key]

    def _upload(self, picture: Picture, image: Image.Image, shrink: int) -> None:
        if (old := self._loaded.get(picture)) and old.texture:
            old.texture.release()
        ranges: Any = image.getextrema()
        grid = min(image.width, _GRID), min(image.height, _GRID)
        greens = np.asarray(image.getchannel("G").resize(grid, Image.Resampling.NEAREST))
        loaded = self._loaded[picture] = Loaded(shrink, None, _alphas(image, grid), greens)
        if all(high - low <= _NOISE for low, high in ranges):
            loaded.flat = tuple((low + high) / 510 for low, high in ranges)
        else:
            loaded.texture = self._graphics.gl.texture(image.size, 4, image.tobytes())
            loaded.texture.build_mipmaps()


def _alphas(image: Image.Image, grid: tuple[int, int]) -> Array:
    alpha = np.asarray(image.getchannel("A"))
    columns, rows = (np.arange(n) * side // n for n, side in zip(grid, image.size, strict=True))
    if alpha.min() == 255:
        return np.full((2, 1, 1), 255)
    return np.array(
        [f.reduceat(f.reduceat(alpha, columns, 1), rows) for f in (np.minimum, np.maximum)]
    )


def _decode(picture: Picture, shrink: int) -> Image.Image:
    image = picture.open()
    size = max(image.width // shrink, 1), max(image.height // shrink, 1)
    try:
        image.draft("RGB", size)
        if image.mode.startswith("I"):  # 16 bits of grey, which convert() would clip
            image = image.point(lambda value: value / 257)
        image = image if image.mode in ("RGB", "RGBA") else image.convert("RGBA")
        if image.size != size:
            # Band by band, since alpha may be anything where a material ignores it.
            bands = [band.resize(size, Image.Resampling.BOX) for band in image.split()]
            image = Image.merge(image.mode, bands)
        return image.convert("RGBA")
    except IMAGE_FAULTS as error:
        raise picture.damaged() from error
