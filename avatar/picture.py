"""Sizes, frame rates and colours as users give them, and their limits."""

from fractions import Fraction

from avatar.errors import AvatarError

MIN_SIDE, MAX_SIDE = 16, 4096
MIN_FPS, MAX_FPS = 1, 240
TRANSPARENT = (0, 0, 0, 0)


def check_size(size: tuple[int, int]) -> None:
    if not all(isinstance(side, int) and MIN_SIDE <= side <= MAX_SIDE for side in size):
        raise AvatarError(
            f"A size of {size[0]}x{size[1]} cannot be drawn. "
            f"Keep each side from {MIN_SIDE} to {MAX_SIDE} pixels."
        )


def frame_rate(fps: float | Fraction) -> Fraction:
    """29.97 and its kin mean the exact broadcast rates."""
    if not MIN_FPS <= fps <= MAX_FPS:
        raise AvatarError(f"The frame rate must be from {MIN_FPS} to {MAX_FPS}, not {fps}.")
    broadcast = Fraction(round(fps) * 1000, 1001)
    if fps != round(fps) and abs(float(fps) - float(broadcast)) < 0.005:
        return broadcast
    return Fraction(fps).limit_denominator(1001)


def parse_colour(text: str) -> tuple[int, int, int, int]:
    """A CSS colour, or `transparent`."""
    from PIL import ImageColor

    if text.strip().lower() == "transparent":
        return TRANSPARENT
    try:
        red, green, blue, alpha = ImageColor.getcolor(text.strip(), "RGBA")  # type: ignore[misc]
    except ValueError:
        raise AvatarError(
            f"{text!r} is not a colour. Use a name, '#rrggbb' in quotes, or transparent."
        ) from None
    return min(red, 255), min(green, 255), min(blue, 255), min(alpha, 255)
