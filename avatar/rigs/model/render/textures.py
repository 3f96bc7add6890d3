"""The textures that OpenGL holds. Rigs that need the same part of a picture share one."""

import math
from dataclasses import dataclass
from typing import Any

from avatar.rigs.gl import GL_THREAD
from avatar.rigs.model.material import Picture
from avatar.rigs.model.render.images import Crop, Footprint, TextureInfo, decode

_MOST_PIXELS = 128_000_000  # of a model's textures together, once decoded


@dataclass
class LoadedTexture:
    info: TextureInfo
    texture: Any  # None for a flat colour


Textures = dict[Picture, LoadedTexture]


def load_textures(uses: dict[Picture, Footprint], cached: Textures) -> Textures:
    crops = {picture: Crop.plan(picture.header.size, use) for picture, use in uses.items()}
    while sum(math.prod(crop.size) for crop in crops.values()) > _MOST_PIXELS:
        crops = {picture: crop._replace(shrink=2 * crop.shrink) for picture, crop in crops.items()}
    return {picture: _load(picture, crop, cached.get(picture)) for picture, crop in crops.items()}


def _load(picture: Picture, crop: Crop, cached: LoadedTexture | None) -> LoadedTexture:
    if cached and cached.info.crop.covers(crop):
        return cached
    context = GL_THREAD.context
    loaded: LoadedTexture | None = context.textures.get((picture.data, crop))
    if loaded is None:
        levels, info = decode(picture, crop)
        texture = GL_THREAD.run(context.texture, levels) if levels else None
        loaded = context.textures[picture.data, crop] = LoadedTexture(info, texture)
    return loaded
