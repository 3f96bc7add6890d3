"""The textures that OpenGL holds. Rigs that need the same part of a picture share one."""

import math
from dataclasses import dataclass
from typing import Any

from avatar.rigs.model.material import Picture
from avatar.rigs.model.render.images import Cut, Need, Survey, decode
from avatar.rigs.model.render.studio import STUDIO

_MOST_PIXELS = 128_000_000  # of a model's textures together, once decoded


@dataclass
class Loaded:
    survey: Survey
    texture: Any  # None for a flat colour


Textures = dict[Picture, Loaded]


def load_textures(needs: dict[Picture, Need], held: Textures) -> Textures:
    cuts = {picture: Cut.plan(picture.header.size, need) for picture, need in needs.items()}
    while sum(math.prod(cut.size) for cut in cuts.values()) > _MOST_PIXELS:
        cuts = {picture: cut._replace(shrink=2 * cut.shrink) for picture, cut in cuts.items()}
    return {picture: _load(picture, cut, held.get(picture)) for picture, cut in cuts.items()}


def _load(picture: Picture, cut: Cut, held: Loaded | None) -> Loaded:
    if held and held.survey.cut.serves(cut):
        return held
    graphics = STUDIO.graphics
    loaded: Loaded | None = graphics.textures.get((picture.data, cut))
    if loaded is None:
        levels, survey = decode(picture, cut)
        texture = STUDIO.run(graphics.texture, levels) if levels else None
        loaded = graphics.textures[picture.data, cut] = Loaded(survey, texture)
    return loaded
