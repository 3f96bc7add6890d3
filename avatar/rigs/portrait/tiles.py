"""Small textures for the inside of the mouth and the eyes, in centimetres of head space."""

from typing import NamedTuple

import numpy as np

from avatar.rigs.maths import Array
from avatar.rigs.portrait.imaging import sample
from avatar.rigs.portrait.stored import Fit

TEXELS_PER_CM = 40


class Tile(NamedTuple):
    """A rectangle about some origin. Its first row is the lowest."""

    left: float
    bottom: float
    width: float
    height: float

    def grid(self) -> tuple[Array, Array]:
        """The x and y of every texel."""
        rows, columns = np.indices(
            (round(self.height * TEXELS_PER_CM), round(self.width * TEXELS_PER_CM)), np.float32
        )
        return self.left + (columns + 0.5) / TEXELS_PER_CM, self.bottom + (
            rows + 0.5
        ) / TEXELS_PER_CM


class Plane(NamedTuple):
    """The picture, as it falls on a plane across the head at `depth`."""

    pixels: Array
    fit: Fit
    depth: float

    def colours(self, x: Array, y: Array) -> Array:
        points = np.stack(np.broadcast_arrays(x, y), axis=-1)
        return sample(self.pixels, self.fit.to_picture(points, self.depth))[..., :3]

    def place(self, pixels: Array) -> Array:
        return self.fit.to_head(pixels, self.depth)


def height(curve: Array, x: Array) -> Array:
    return np.asarray(np.interp(x, np.maximum.accumulate(curve[:, 0]), curve[:, 1]), np.float32)


def premultiplied(colours: Array, alpha: Array) -> Array:
    return np.dstack([colours * alpha[..., None], alpha]).astype(np.float32)


def grain(shape: tuple[int, ...], seed: int) -> Array:
    return np.random.default_rng(seed).standard_normal((*shape, 1), np.float32)
