"""Which part of the picture a view shows."""

from typing import NamedTuple

import numpy as np

from avatar.rigs import Size, View
from avatar.rigs.portrait.stored import Portrait

# Centimetres
_HEIGHTS = {"head": 30, "bust": 44, "full": 200}
_WHOLE_HEAD = 17, 26  # the least that is shown, even if the picture must then be extended
_FACE, _CLOSE_UP = (13, 14), 20  # the same for a picture no taller than this
_CROWN = 13, 21  # above the eyes: the least, and the most that hair or a hat is allowed


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


def aim(portrait: Portrait, view: View, size: Size) -> Box:
    """The view, narrowed to lie within the picture as far as that leaves the head whole."""
    fit, aspect = portrait.fit, size[0] / size[1]
    (width, height), cm = fit.size, fit.pixels_per_cm
    if abs(width / height / aspect - 1) < 0.01 and height < _HEIGHTS[view] * cm:
        return Box(0, 0, width, height)
    x, y = fit.to_picture(np.array([0, 3.5]), 5)
    crown = _crown(portrait, x, y)
    extra = crown - _CROWN[0] * cm
    # A close-up has lost the crown already, and has no background to extend.
    least_wide, least_tall = cm * np.array(_WHOLE_HEAD if height > _CLOSE_UP * cm else _FACE)
    least = max(min(least_wide, width) / aspect, min(least_tall + extra, height))
    inside = min(height, width / aspect)
    headroom = crown + 0.1 * (height - y)
    tall = min(_HEIGHTS[view] * cm / min(aspect, 1) ** 0.5 + extra, inside, height - y + headroom)
    if least < 1.02 * inside:  # a sliver is not worth adding
        least = min(least, inside)
    tall = max(tall, least)
    wide = tall * aspect
    share = 0.47 if tall > _CLOSE_UP * cm else 0.27
    above_eyes = min(share * (tall - extra) + extra, crown + 0.08 * tall)
    left, top = x - wide / 2, y - above_eyes
    left = min(max(left, min(width - wide, 0)), max(width - wide, 0))
    return Box(left, min(max(top, 0), height - tall), wide, tall)


def _crown(portrait: Portrait, x: float, y: float) -> float:
    """How many pixels the hair or a hat rises above the eyes, which are at x and y."""
    cm = portrait.fit.pixels_per_cm
    least, most = cm * np.array(_CROWN)
    above = portrait.person.crop((x - 6 * cm, y - most, x + 6 * cm, y))
    solid = (np.asarray(above)[..., 3] > 127).any(1)
    return float(max(solid.sum(), least))
