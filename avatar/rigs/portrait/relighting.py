"""Shadows in the picture that an expression lifts or deepens.

Each map holds, for each colour, the logarithm of the gain that would take its shadow away.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np
from PIL import Image

from avatar.rigs.maths import Array, smoothstep
from avatar.rigs.portrait.camera import Box
from avatar.rigs.portrait.curves import through
from avatar.rigs.portrait.imaging import blur, pixel_centres
from avatar.rigs.portrait.stored import Fit
from avatar.rigs.portrait.template import SIDES
from avatar.rigs.portrait.tiles import height

_TEXELS_PER_CM, _SIDE_CM, _DEPTH_CM = 12, 14, 10.3
_FINE_CM, _BROAD_CM = 0.06, 0.6  # a crease lies between these scales
_SOFT_LINE = np.array([0.15, 0.25, 0.32], np.float32)


class GainMap(NamedTuple):
    gains: Array
    box: Box


def smile_lines(person: Image.Image, fit: Fit) -> GainMap:
    lips = np.concatenate([fit.outline("upper_lip_border"), fit.outline("lower_lip_border")])
    light, places, box = _patch(person, fit, lips.mean(0))
    x, y = places.transpose(2, 0, 1).copy()

    def distance(points: Array) -> Array:
        points = fit.to_head(points, _DEPTH_CM).astype(np.float32)
        squares = reduce(np.minimum, ((x - across) ** 2 + (y - up) ** 2 for across, up in points))
        return np.asarray(np.sqrt(squares))

    skin = smoothstep(0.1, 0.4, distance(lips)) * smoothstep(
        0.75, 1.15, distance(fit.outline("nose")[3:])
    )
    skin *= smoothstep(0.4, 1.0, distance(through(fit.outline("jaw"), 50)))
    from_fold = distance(_folds(fit))
    skin *= 1 - smoothstep(0.7, 1.5, from_fold)
    gains = _limited(_level(light, skin, _BROAD_CM) - light, -0.25, 0.6)
    # A smooth, unsmiling face has no line to deepen, so it is given a soft one.
    soft = np.exp(-((from_fold / 0.36) ** 2)) - 0.4 * np.exp(-((from_fold / 0.7) ** 2))
    gains += max(1 - 3 * fit.smile, 0) * soft[..., None] * _SOFT_LINE
    return GainMap(gains * skin[..., None], box)


def brow_shadows(person: Image.Image, fit: Fit) -> GainMap:
    """The hollow under a low brow comes into the light as the brow rises."""
    light, places, box = _patch(person, fit, fit.outline("under_brows").mean(0))
    x, y = places.transpose(2, 0, 1)
    lids = np.concatenate([fit.outline(f"{side}_upper_lid") for side in SIDES])
    lids, under, over = (
        fit.to_head(curve, _DEPTH_CM)
        for curve in (lids, fit.outline("under_brows"), fit.outline("brows"))
    )
    across = smoothstep(-0.5, 0.5, np.minimum(x - lids[0, 0], lids[-1, 0] - x))
    hollow = (
        across
        * smoothstep(0.08, 0.25, y - height(lids, x))
        * smoothstep(0, 0.2, height(under, x) - y)
    )
    hollow *= smoothstep(0.6, 1.6, abs(x - lids[:, 0].mean()))
    around = across * (
        (abs(y - height(over, x) - 0.6) < 0.3) | (abs(y - lids[:, 1].min() + 1.3) < 0.4)
    )
    gains = _limited(0.65 * blur(_level(light, around, 1.2) - light, 0.6), 0, 0.62)
    return GainMap(gains * hollow[..., None], box)


def _patch(person: Image.Image, fit: Fit, centre: Array) -> tuple[Array, Array, Box]:
    """A square of the picture as logarithms, the place of each texel in head space, and its box."""
    side, count = _SIDE_CM * fit.pixels_per_cm, _SIDE_CM * _TEXELS_PER_CM
    left, top, side = *(centre - side / 2).round().astype(int), round(side)
    patch = person.crop((left, top, left + side, top + side)).convert("RGB").resize((count, count))
    light = np.log(blur(np.asarray(patch, np.float32) / 255, _FINE_CM * _TEXELS_PER_CM) + 0.03)
    places = pixel_centres(count, count) * side / count + (left, top)
    return light, fit.to_head(places, _DEPTH_CM).astype(np.float32), Box(left, top, side, side)


def _level(light: Array, weights: Array, reach_cm: float) -> Array:
    """The weighted mean of the light near each texel."""
    sums = blur(
        np.dstack([light * weights[..., None], weights]).astype(np.float32),
        reach_cm * _TEXELS_PER_CM,
    )
    return np.asarray(sums[..., :3] / (sums[..., 3:] + 1e-6))


def _limited(gains: Array, low: float, high: float) -> Array:
    """Limit the brightness alone: limiting each colour would shift the hue."""
    mean = gains.mean(2, keepdims=True)
    return np.asarray(mean.clip(low, high) + (gains - mean).clip(-0.1, 0.1) * (mean > low))


def _folds(fit: Fit) -> Array:
    """Where the lines from the nose's wings round the mouth's corners usually run."""
    wings = fit.to_head(fit.outline("nose")[[4, 8]], _DEPTH_CM)
    corners = fit.to_head(fit.outline("upper_lip")[[0, -1]], _DEPTH_CM)
    offsets = np.array([[0.9, 0.6], [0.45, 0.8], [0.8, -0.3], [0.5, -1.5]])
    lines = [
        through(np.array([wing, corner, corner, corner]) + offsets * (side, 1), 24)
        for side, wing, corner in zip((-1, 1), wings, corners, strict=True)
    ]
    return fit.to_picture(np.concatenate(lines), _DEPTH_CM)
