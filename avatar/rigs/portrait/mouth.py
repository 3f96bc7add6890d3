"""Teeth and tongue, in the picture's own light. Where it shows upper teeth, they are its own."""

from typing import NamedTuple

import numpy as np

from avatar.rigs.maths import Array, smoothstep
from avatar.rigs.portrait.imaging import LUMA, blur, fill, mix
from avatar.rigs.portrait.stored import Settings
from avatar.rigs.portrait.tiles import Plane, Tile, grain, height, premultiplied

# About the middle of the biting edge. The lower teeth's is upside down.
TEETH_TILE = Tile(-3.6, -0.4, 7.2, 2.0)


class Arch(NamedTuple):
    """One side of a row of teeth from the front, in centimetres."""

    gaps: tuple[float, ...]  # where each tooth ends
    shorter: tuple[float, ...]  # than the first
    corners: tuple[float, ...]  # how far the biting edge curves back at a tooth's sides
    crown: float
    curve: float  # how the edge rises towards the back


_UPPER = Arch(
    (0, 0.85, 1.47, 1.96, 2.33, 2.64, 2.95, 3.6),
    (0, 0.07, 0.01, 0.05, 0.06, 0.06, 0.06),
    (0.08, 0.12, 0.17, 0.16, 0.14, 0.1, 0.1),
    1.08,
    0.045,
)
_LOWER = Arch(
    (0, 0.53, 1.08, 1.62, 2.05, 2.42, 2.8, 3.6),
    (0, 0.01, -0.02, 0, 0, 0, 0),
    (0.04, 0.05, 0.12, 0.13, 0.12, 0.1, 0.1),
    0.9,
    -0.04,
)
_ARCH_DEPTH = 0.26  # times the square of the distance from the middle
_IVORY, _FLESH, _SKIN = np.array(
    [[1.06, 0.99, 0.89], [1.4, 0.83, 0.83], [1.25, 0.92, 0.76]], np.float32
)


class MouthLayers(NamedTuple):
    upper: Array
    lower: Array
    tongue: Array  # its texture, in full light
    lining: Array  # the lower lip's colour, from corner to corner
    flesh: Array  # the colour of the tongue


def mouth_layers(
    plane: Plane, lips: Array, borders: Array, eye_white: float, settings: Settings
) -> MouthLayers:
    """`lips` are the upper's and the lower's edges and `borders` their outer ones, in pixels."""
    (upper, lower), (_, chin) = plane.place(lips), plane.place(borders)
    middle = upper[len(upper) // 2]
    x, _ = TEETH_TILE.grid()
    cheeks = plane.colours(
        middle[0] + np.array([[-3.2], [3.2]]) + np.linspace(-0.8, 0.8, 8),
        middle[1] + np.linspace(1.8, 4, 10)[:, None, None],
    )
    skin, lip = (
        np.median(cheeks, (0, 1, 2)),
        np.median(plane.colours(*mix(lower, chin, 0.45)[5:-5].T), 0),
    )
    around = (skin + np.median(plane.colours(*(chin[4:-4] - (0, 1.4)).T), 0)) / 2
    left, right = np.median(cheeks @ LUMA, (0, 2))
    light = np.exp(0.7 * np.log((right + 0.03) / (left + 0.03)) * np.tanh(x / 2.5) / 2)[..., None]

    # Skin says little about how bright the light is, but its hue shows the light's.
    hue, lit = (skin + 0.01) / (skin @ LUMA + 0.01), max(float(around @ LUMA), float(lip @ LUMA))
    level = min(0.15 + 0.7 * lit + 0.35 * max(eye_white, lit), 0.93)
    colourful = smoothstep(0.03, 0.25, np.ptp(hue))
    cast = ((hue / _SKIN) ** 0.38).clip(0.86, (1.04, 1.2, 1.2))
    cast[1] = min(cast[1], (cast[0] + cast[2]) / 2)  # sallow skin is no sign of green light
    enamel = level * mix(hue, _IVORY * cast, colourful)
    flesh = (
        0.6
        * level
        * mix(hue, mix(_FLESH * cast, (lip + 0.01) / (lip @ LUMA + 0.01), 0.3), colourful)
    )

    own = None
    if settings.own_teeth and plane.fit.teeth:
        own, enamel = _own_teeth(plane, upper, middle[0])
    gum = mix(flesh, enamel, 0.18)
    skew = np.linalg.solve(plane.fit.projection[:2, :2], plane.fit.projection[:2, 2])[0]
    size = float(np.clip(np.ptp(upper[:, 0]) / (4.9 + 1.4 * plane.fit.smile), 0.94, 1.12))
    teeth = [
        _teeth(arch, colour, gum, skew, size)
        for arch, colour in ((_UPPER, enamel), (_LOWER, mix(enamel, flesh, 0.14)))
    ]
    for layer in teeth:
        layer[..., :3] *= light
    if own is not None:
        teeth[0] = own
    for layer in teeth:
        layer[..., :3] *= settings.teeth_brightness
    tongue = (
        flesh
        * light
        * (1 + 0.25 * blur(grain(x.shape, 2), 1.2, 2))
        * (1 - 0.12 * np.exp(-((x / 0.2) ** 2)))[..., None]
    )
    band = plane.colours(*mix(lower, chin, np.linspace(0.15, 0.5, 5)[:, None, None]).T).mean(1)
    lining = blur(band, 1.5, 0)[
        np.linspace(0, len(band) - 1, x.shape[1]).round().astype(int)
    ] * np.ones_like(tongue)
    return MouthLayers(
        teeth[0], teeth[1], tongue, mix(lining, lining * flesh / flesh.max(), 0.25), flesh
    )


def _teeth(arch: Arch, enamel: Array, gum: Array, skew: float, size: float) -> Array:
    seen, y = TEETH_TILE.grid()
    # A turned head shows more of one side of the arch.
    skew = float(np.clip(skew, -0.5, 0.5))
    along = np.linspace(-3.6, 3.6, 200)
    x = np.interp(seen / size, np.maximum.accumulate(along - skew * _ARCH_DEPTH * along**2), along)
    place = np.interp(abs(x), arch.gaps, range(len(arch.gaps))).clip(0, len(arch.shorter) - 1e-3)
    tooth, across = place.astype(int), 2 * (place % 1) - 1
    sharpness = np.array([6, 4, 1.8, 2, 2, 3, 3])[tooth]
    y = y - arch.curve * x**2 - np.take(arch.shorter, tooth)
    up = y - np.take(arch.corners, tooth) * abs(across) ** sharpness * np.where(across < 0, 0.75, 1)
    crown = y / (arch.crown * (1 - 0.07 * abs(x)))

    from_gap = (1 - abs(across)) * np.diff(arch.gaps)[tooth] / 2
    gaps = np.exp(-((from_gap / (0.02 + 0.05 * crown.clip(0, 1) ** 3)) ** 2))
    shade = (1 - 0.07 * across**2 - 0.045 * across) * (1 - (0.11 + 0.05 * abs(x)) * gaps)
    shade *= 1 - 0.1 * np.exp(-up.clip(0) / 0.07)  # the biting edge is translucent
    shade *= 1 + 0.06 * np.exp(-(((crown - 0.4) / 0.25) ** 2) - ((across + 0.2) / 0.45) ** 2)
    shade *= (
        1
        + 0.018 * np.sin(2.4 * tooth + 2 * np.sign(x))
        + 0.04 * blur(grain(x.shape, 3), 3, 1)[..., 0]
    )
    depth = 0.14 + 0.86 * np.exp(-((abs(x) / 2.3) ** 2.8))
    # Teeth are yellower towards the gum, and what shades them is lit by the flesh around.
    warmth = 0.14 * crown.clip(0, 1) ** 2 + 0.16 * gaps + 0.4 * (1 - depth)
    colours = (
        enamel
        * shade[..., None]
        * (gum / gum.max()) ** (warmth[..., None] * np.array([1, 0.85, 1.25]))
    )
    colours = mix(
        colours, gum, smoothstep(-0.05, 0.05, crown - 1 + 0.36 * abs(across) ** 3)[..., None]
    )
    return premultiplied(colours * depth[..., None], smoothstep(-0.015, 0.015, up))


def _own_teeth(plane: Plane, lip: Array, middle: float) -> tuple[Array, Array]:
    """The picture's upper teeth, carried on up behind the lip; and their colour."""
    edge, (x, y) = plane.place(np.array(plane.fit.teeth)), TEETH_TILE.grid()
    # A smiling lip hides the back teeth's edges, so the row seems to curve more than it does.
    x, y = x + middle, y + 0.03 * x**2 + 0.06
    y = y + np.median(edge[abs(edge[:, 0] - middle) < 0.8 + abs(edge[:, 0] - middle).min(), 1])
    seen, above, below = plane.colours(x, y), y - height(edge, x), height(lip, x) - y
    within = smoothstep(0, 0.3, np.minimum(x - edge[0, 0], edge[-1, 0] - x))
    known = smoothstep(0.01, 0.05, above) * smoothstep(0.04, 0.12, below) * (within > 0)
    colours = mix(fill(seen, known), seen, known[..., None])
    front = seen[(known > 0.5) & (abs(x - middle) < 1.2)]
    enamel = np.percentile(front, 70, axis=0) if len(front) else np.full(3, 0.7)
    return premultiplied(1.06 * colours, within * smoothstep(-0.02, 0.025, above)), enamel
