"""Materials, whichever format they came from. Colours are linear."""

import io
import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from avatar.rigs.maths import Array
from avatar.rigs.model.limits import ModelError

Numbers = tuple[float, ...]
# What Pillow raises for a damaged file depends on its format.
IMAGE_FAULTS = (OSError, ValueError, SyntaxError, RuntimeError, Image.DecompressionBombError)


class Header(NamedTuple):
    size: tuple[int, int]
    still_webp: bool


@dataclass(frozen=True, eq=False)
class Picture:
    """An image, still compressed: it is decoded once the size that it is needed at is known."""

    index: int
    data: bytes

    @cached_property
    def header(self) -> Header:
        image = self.open()
        return Header(image.size, image.format == "WEBP" and not getattr(image, "is_animated", 0))

    def open(self) -> Image.Image:
        try:
            return Image.open(io.BytesIO(self.data), formats=("PNG", "JPEG", "WEBP", "AVIF"))
        except IMAGE_FAULTS as error:
            raise self.damaged() from error

    def damaged(self) -> ModelError:
        return ModelError(f"image {self.index} is damaged, huge, or not PNG, JPEG, WebP or AVIF")


class Placement(NamedTuple):
    """Which texture coordinates are used, and how they are transformed."""

    uv_set: int = 0
    offset: Numbers = (0, 0)
    scale: Numbers = (1, 1)
    rotation: float = 0

    def matrix(self) -> Array:
        """For coordinates as rows: (u, v, 1)."""
        (wide, tall), cos, sin = self.scale, math.cos(self.rotation), math.sin(self.rotation)
        return np.array(
            [[cos * wide, -sin * wide, 0], [sin * tall, cos * tall, 0], [*self.offset, 1]]
        )

    def apply(self, both_sets: Array) -> Array:
        matrix, first = self.matrix(), 2 * self.uv_set
        uvs: Array = both_sets[..., first : first + 2] @ matrix[:2, :2] + matrix[2, :2]
        return uvs


class Texture(NamedTuple):
    picture: Picture
    placement: Placement
    wrap: tuple[int, int]  # OpenGL's constants
    pixelated: bool


@dataclass
class Material:
    """`textures` and `factors` are keyed by their names in the shaders."""

    shading: Literal["lit", "unlit", "toon"] = "lit"
    alpha_mode: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    double_sided: bool = False
    writes_depth: bool = True
    animated: bool = False  # its alpha or its textures' places can change
    queue: int = 0
    outline: Literal["none", "worldCoordinates", "screenCoordinates"] = "none"
    textures: dict[str, Texture] = field(default_factory=dict)
    factors: dict[str, Numbers] = field(default_factory=dict)

    @property
    def placement(self) -> Placement:
        """That of the main texture."""
        return next((texture.placement for texture in self.textures.values()), Placement())
