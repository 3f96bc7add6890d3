"""Which part of the picture a view shows."""

from typing import NamedTuple

import numpy as np

from avatar.rigs import Size, View
from avatar.rigs.portrait.stored import Fit

# Centimetres
_HEIGHTS = {"head": 30, "bust": 44, "full": 200}
_WHOLE_HEAD = 17, 26  # the least that is shown, even if the picture must then be extended
_FACE, _CLOSE_UP = (13, 14), 20  # the same for a picture no taller than this
_CROWN = 13  # above the eyes


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


def aim(fit: Fit, view: View, size: Size) -> Box:
    """The view, narrowed to lie within the picture as far as that leaves the head whole."""
    aspect = size[0] / size[1]
    (width, height), cm = fit.size, fit.pixels_per_cm
    if abs(width / height / aspect - 1) < 0.01 and height < _HEIGHTS[view] * cm:
        return Box(0, 0, width, height)
    x, y = fit.to_picture(np.array([0, 3.5]), 5)
    # A close-up has lost the crown already, and has no background to extend.
    least_wide, least_tall = cm * np.array(_WHOLE_HEAD if height > _CLOSE_UP * cm else _FACE)
    least = max(min(least_wide, width) / aspect, min(least_tall, height))
    inside = min(height, width / aspect)
    headroom = _CROWN * cm + 0.1 * (height - y)
    tall = min(_HEIGHTS[view] * cm / min(aspect, 1) ** 0.5, inside, height - y + headroom)
    if least < 1.02 * inside:  # a sliver is not worth adding
        least = min(least, inside)
    tall = max(tall, least)
    wide = tall * aspect
    above_eyes = min((0.47 if tall > _CLOSE_UP * cm else 0.27) * tall, _CROWN * cm + 0.08 * tall)
    left, top = x - wide / 2, y - above_eyes
    left = min(max(left, min(width - wide, 0)), max(width - wide, 0))
    return Box(left, min(max(top, 0), height - tall), wide, tall)
