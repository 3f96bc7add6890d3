"""Sizes, frame rates and colours as users give them, and their limits."""

from fractions import Fraction
from numbers import Integral

from avatar.errors import AvatarError

MIN_SIDE, MAX_SIDE = 16, 4096
MIN_FPS, MAX_FPS = 1, 240
TRANSPARENT = (0, 0, 0, 0)


def check_size(size: tuple[int, int]) -> None:
    match size:
        case (Integral(), Integral()) if min(size) >= MIN_SIDE and max(size) <= MAX_SIDE:
            return
    raise AvatarError(
        f"A size of {size} cannot be drawn. "
        f"Give a width and a height, each from {MIN_SIDE} to {MAX_SIDE} whole pixels."
    )


def frame_rate(fps: float | Fraction) -> Fraction:
    """29.97, 59.94 and the like mean the exact broadcast rates."""
    if not MIN_FPS <= fps <= MAX_FPS:
        raise AvatarError(f"The frame rate must be from {MIN_FPS} to {MAX_FPS}, not {fps}.")
    broadcast = Fraction(round(fps) * 1000, 1001)
    if fps != round(fps) and abs(float(fps) - float(broadcast)) < 0.005:
        return broadcast
    return Fraction(fps).limit_denominator(1001)


def as_colour(colour: str | tuple[int, ...]) -> tuple[int, int, int, int]:
    """Text, RGB or RGBA."""
    if isinstance(colour, str):
        return parse_colour(colour)
    if len(colour) not in (3, 4) or not all(isinstance(n, int) and 0 <= n <= 255 for n in colour):
        raise AvatarError(f"{colour} is not a colour. Give RGB or RGBA, in whole numbers to 255.")
    red, green, blue, alpha, *_ = *colour, 255
    return red, green, blue, alpha


def parse_colour(text: str) -> tuple[int, int, int, int]:
    """A CSS colour in sRGB, or `transparent`."""
    from tinycss2.color4 import Color, parse_color

    colour = parse_color(text)
    if not isinstance(colour, Color) or colour.space not in ("srgb", "hsl", "hwb"):
        raise AvatarError(
            f"{text!r} is not a colour in sRGB. Use a name, '#rrggbb' in quotes, or transparent."
        )
    parts = *colour.to("srgb").coordinates, colour.alpha
    red, green, blue, alpha = (round(255 * min(1, max(0, part or 0))) for part in parts)
    return red, green, blue, alpha
