"""An eye taken apart into layers that can move: white, iris, catchlight, lid and lashes."""

from typing import NamedTuple

import numpy as np

from avatar.rigs.maths import Array, smoothstep
from avatar.rigs.portrait.imaging import LUMA, blur, fill, mix
from avatar.rigs.portrait.tiles import TEXELS_PER_CM, Plane, Tile, grain, height, premultiplied

EYE_TILE = Tile(-2.2, -1.1, 4.4, 2.2)  # about the iris's centre
LID_SHADOW = 0.4, 0.16  # its strength at the upper lid's edge, and its reach in centimetres


class EyeLayers(NamedTuple):
    centre: Array
    white: Array  # without the upper lid's shadow
    iris: Array
    catchlight: Array
    lid: Array  # as when shut: its rows run from the lashes to the fold
    lashes: Array  # about the upper lid's edge
    lit_white: Array  # the colour of its brightest part


def eye_layers(plane: Plane, lids: Array, iris: tuple[float, float, float]) -> EyeLayers:
    """`lids` are the edges of the upper and the lower, in pixels."""
    centre, radius = plane.place(np.array(iris[:2])), iris[2] / plane.fit.pixels_per_cm
    (upper, lower), (x, y) = plane.place(lids) - centre, EYE_TILE.grid()
    seen = plane.colours(x + centre[0], y + centre[1])
    below, above = height(upper, x) - y, y - height(lower, x)
    inside = np.minimum(np.minimum(below, above), np.minimum(x - upper[0, 0], upper[-1, 0] - x))
    shadow = (1 - LID_SHADOW[0] * np.exp(-below.clip(0) / LID_SHADOW[1]))[..., None]
    distance = np.hypot(x, y)
    softness = 0.6 / plane.fit.pixels_per_cm

    # What the lids or a catchlight hide of the iris takes the colour that is usual at its radius.
    rings = (distance * TEXELS_PER_CM / 2).astype(int)
    clear = (inside > 0.05) & (distance < radius + 0.25)
    typical = _ring_colours(seen / shadow, rings, clear, radius * TEXELS_PER_CM / 2)
    typical = blur(typical[rings], 1)
    glare = (seen / shadow - typical).min(2)
    glints = (glare > 0.1 + 0.35 * (typical @ LUMA)) & (distance < 0.85 * radius) & (inside > 0)
    glints = smoothstep(
        0.03, 0.25, blur(glints.astype(np.float32), 1 + softness * TEXELS_PER_CM / 2)
    )
    known = smoothstep(0.01, 0.07, np.minimum(above, below + 0.03)) * (1 - glints)
    coloured = mix(typical, seen / shadow, known[..., None])
    disc = 1 - smoothstep(radius + softness / 2, radius + 0.05 + 1.5 * softness, distance)
    catchlight = (seen - coloured * shadow) * glints[..., None]

    # The white is carried on behind the iris and the lids.
    beside = smoothstep(radius + 0.03 + softness, radius + 0.09 + 2 * softness, distance)
    white = _filled_white(seen / shadow, beside * (inside > 0.02))
    white = mix(white, seen / shadow, (beside * smoothstep(-0.03, 0.03, inside))[..., None])
    whites = seen[(beside > 0.5) & (inside > 0.02)]
    brightest = whites[(whites @ LUMA).argsort()[int(0.7 * len(whites)) :]]
    lit_white = brightest.sum(0) / max(len(brightest), 1)
    lid, lashes = _lid(plane, upper + centre, lower + centre, x + centre[0], y)
    return EyeLayers(
        centre, white, premultiplied(coloured, disc), catchlight, lid, lashes, lit_white
    )


def _ring_colours(colours: Array, rings: Array, clear: Array, rim: float) -> Array:
    found = np.unique(rings[clear])
    if not len(found):
        return np.full((rings.max() + 1, 3), 0.1, np.float32)
    typical = np.array(
        [np.percentile(colours[clear & (rings == ring)], 40, axis=0) for ring in found]
    )
    pupil = found < 0.33 * rim  # a catchlight may cover the whole of an inner ring
    typical[pupil] = typical[found < 0.6 * rim].min(0, initial=1)
    return np.column_stack(
        [np.interp(range(rings.max() + 1), found, band) for band in typical.T]
    ).astype(np.float32)


def _filled_white(colours: Array, known: Array) -> Array:
    """Fill in the white. Bright parts count most, since the dark ones are lashes and corners."""
    light = (colours @ LUMA) * known
    return blur(fill(colours, known * (light / (light.max() + 1e-6)) ** 3), 2, 4)


def _lid(plane: Plane, upper: Array, lower: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """The skin of the shut lid, with the cheek's grain; and its lashes, pointing down."""
    across = (2 * (x - upper[0, 0]) / np.ptp(upper[:, 0]) - 1).clip(-1, 1)
    rise = (y - EYE_TILE.bottom) / EYE_TILE.height
    columns = x[0].clip(upper[0, 0], upper[-1, 0])
    top, bottom = height(upper, columns), height(lower, columns)

    def ranked(heights: Array, low: float, high: float) -> Array:
        """The mean colour in each column, between two quantiles of brightness."""
        colours = plane.colours(columns, heights)
        order = (colours @ LUMA).argsort(0)[round(low * len(heights)) : round(high * len(heights))]
        return blur(np.take_along_axis(colours, order[..., None], 0).mean(0, keepdims=True), 0, 7)

    steps = np.linspace(0, 1, 20)[:, None]
    skin = ranked(top + 0.1 + 0.45 * steps, 0.3, 0.85)
    cheek = ranked(bottom - 0.5 - steps, 0.4, 0.9)
    # A shut lid bulges out of the brow's shadow.
    skin = mix(skin, cheek, 0.2)
    shaded = ((cheek @ LUMA + 0.02) / (skin @ LUMA + 0.02)).clip(1, 2.5)
    skin *= (shaded ** (0.45 * (1 - across[:1] ** 2)))[..., None]
    bulge = (1 - across**2) * np.sin(np.pi * rise.clip(0, 1) ** 0.9)
    below = plane.colours(x, bottom.min() - 1.5 + 0.5 * y) @ LUMA
    pores = ((below + 0.02) / (blur(below, 4, 2.5) + 0.02)).clip(0.93, 1.07)
    lid = skin * ((0.86 + 0.22 * bulge) * pores)[..., None] ** np.array([0.85, 1, 1.05], np.float32)

    dark = ranked(top - 0.08 + 0.3 * steps, 0, 0.25)
    dark = np.minimum(dark, 0.42 * skin)
    outwards = np.sign(upper[:, 0].mean())
    length = (0.27 + 0.08 * across * outwards) * (1 - across**4)
    slant = (x + (0.5 * across + 0.35 * outwards) * y - x[0, 0]) * TEXELS_PER_CM
    hairs = np.interp(slant, range(x.shape[1]), blur(grain(x.shape[1:], 1), 0.6, 0)[:, 0])
    fringe = smoothstep(0, 1, 1 + y / (length * (1 + 0.45 * hairs).clip(0.3) + 1e-3)) * (y < 0)
    line = np.exp(-((y / (0.055 + 0.02 * across * outwards)) ** 2)) * (1 - across**4)
    return lid, premultiplied(dark * np.ones_like(lid), np.maximum(0.95 * fringe, 0.9 * line))
