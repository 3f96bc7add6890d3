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
# Usual colours in white light, at a brightness of 1.
_IVORY, _FLESH = np.array([1.05, 0.99, 0.9]), np.array([1.4, 0.83, 0.83])
_SKIN, _SCLERA = np.array([1.25, 0.92, 0.76]), np.array([1.1, 0.96, 0.93])


class MouthLayers(NamedTuple):
    upper: Array
    lower: Array
    tongue: Array  # its texture, in full light
    lining: Array  # the lower lip's colour, from corner to corner
    flesh: Array  # the colour of the tongue


def mouth_layers(
    plane: Plane, lips: Array, lower_border: Array, eye_white: Array, settings: Settings
) -> MouthLayers:
    """`lips` are the edges of the upper and the lower. They and the border are in pixels."""
    (upper, lower), border, fit = plane.place(lips), plane.place(lower_border), plane.fit
    middle, (x, _) = upper[len(upper) // 2], TEETH_TILE.grid()
    # The lower lip's colour in each column.
    lip = plane.colours(*mix(lower, border, np.linspace(0.15, 0.6, 6)[:, None, None]).T).mean(1)
    enamel, flesh, side_light = _lighting(plane, middle, border, lip[5:-5].mean(0), eye_white)
    light = np.exp(side_light * np.tanh(x / 2.5))[..., None]

    own = None
    if settings.own_teeth and fit.teeth:
        own, enamel = _own_teeth(plane, upper, middle[0])
    skew = float(np.linalg.solve(fit.projection[:2, :2], fit.projection[:2, 2])[0])
    size = float(np.clip(np.ptp(upper[:, 0]) / (4.9 + 1.4 * fit.smile), 0.94, 1.12))

    def painted(arch: Arch, colour: Array) -> Array:
        teeth = _teeth(arch, colour, mix(flesh, enamel, 0.18), skew, size)
        teeth[..., :3] *= light
        return teeth

    top = painted(_UPPER, enamel) if own is None else own
    bottom = painted(_LOWER, mix(enamel, flesh, 0.14))
    for teeth in (top, bottom):
        teeth[..., :3] *= settings.teeth_brightness
    groove = 1 - 0.12 * np.exp(-((x[..., None] / 0.2) ** 2))
    tongue = flesh * light * groove * (1 + 0.25 * blur(grain(x.shape, 2), 1.2, 2))
    columns = np.linspace(0, len(lip) - 1, x.shape[1]).round().astype(int)
    lining = blur(lip, 1.5, 0)[columns] * mix(np.ones_like(tongue), flesh / flesh.max(), 0.25)
    return MouthLayers(top, bottom, tongue, lining, flesh)


def _lighting(
    plane: Plane, middle: Array, border: Array, lip: Array, eye_white: Array
) -> tuple[Array, Array, float]:
    """The colours of teeth and tongue, and the logarithm of the gain on the viewer's right."""
    across = np.array([[-3.2], [3.2]]) + np.linspace(-0.8, 0.8, 8)
    cheeks = plane.colours(middle[0] + across, middle[1] + np.linspace(1.8, 4, 10)[:, None, None])
    left, right = np.median(cheeks @ LUMA, (0, 2)) + 0.03
    skin = np.median(cheeks, (0, 1, 2))
    chin = np.median(plane.colours(*(border[4:-4] - (0, 1.4)).T), 0)

    # Dark skin is no sign of dim light, so the whites of the eyes count too, unless in shadow.
    lit, white = float(max((skin + chin) @ LUMA / 2, lip @ LUMA)), float(eye_white @ LUMA)
    level = min(0.15 + 0.62 * lit + 0.45 * max(white, 1.25 * lit), 0.93)
    cast = (_hue(skin) / _SKIN) ** 0.25 * (_hue(eye_white) / _SCLERA) ** (0.6 * min(white, 0.7))
    cast = cast.clip((0.96, 0.9, 0.85), (1.06, 1.1, 1.1))
    cast[1] = min(cast[1], (cast[0] + cast[2]) / 2)  # sallow skin is no sign of green light
    # A grey or sepia picture has only the one hue.
    colourful = smoothstep(0.01, 0.06, np.ptp(_hue(lip) - _hue(skin)) + 0.1 * np.ptp(_hue(skin)))
    enamel = mix(_hue(skin), _IVORY * cast, colourful)
    flesh = mix(_hue(skin), mix(_FLESH * cast, _hue(lip), 0.3), colourful)
    return level * enamel, 0.6 * level * flesh, 0.35 * float(np.log(right / left))


def _hue(colour: Array) -> Array:
    return np.asarray((colour + 0.01) / (colour @ LUMA + 0.01))


def _teeth(arch: Arch, enamel: Array, gum: Array, skew: float, size: float) -> Array:
    seen, y = TEETH_TILE.grid()
    # A turned head shows more of one side of the arch.
    along = np.linspace(-3.6, 3.6, 200)
    x = np.interp(
        seen / size,
        np.maximum.accumulate(along - np.clip(skew, -0.5, 0.5) * _ARCH_DEPTH * along**2),
        along,
    )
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
    x, y = x + middle, y + 0.03 * x**2 + 0.09
    y = y + np.median(edge[abs(edge[:, 0] - middle) < 0.8 + abs(edge[:, 0] - middle).min(), 1])
    seen, above, below = plane.colours(x, y), y - height(edge, x), height(lip, x) - y
    within = smoothstep(0, 0.3, np.minimum(x - edge[0, 0], edge[-1, 0] - x))
    known = smoothstep(0.01, 0.05, above) * smoothstep(0.04, 0.12, below) * (within > 0)
    colours = mix(fill(seen, known), seen, known[..., None])
    front = seen[(known > 0.5) & (abs(x - middle) < 1.2)]
    enamel = np.percentile(front, 70, axis=0) if len(front) else np.full(3, 0.7)
    return premultiplied(1.06 * colours, within * smoothstep(-0.02, 0.025, above)), enamel
