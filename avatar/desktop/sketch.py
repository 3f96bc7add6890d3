"""Boxes and text. They are described afresh for each frame, and painted only when they change."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from avatar.base.graphics import skia
from avatar.base.picture import parse_colour
from avatar.base.text import Align, argb, paragraph
from avatar.rigs import Colour

INK, PAPER, FAINT = "#f7f7fa", "#14161ed9", "#aab0c0"

_colour = lru_cache(maxsize=256)(parse_colour)


class _Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    colour: Colour
    radius: float


class _Text(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    paragraph: Any


class Sketch:
    """A place to draw, measured in points from its top left. Colours are as in CSS."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self.marks: list[_Box | _Text] = []

    def box(
        self, x: float, y: float, width: float, height: float, colour: str, radius: float = 0
    ) -> None:
        self.marks.append(_Box(x, y, width, height, _colour(colour), radius))

    def text(
        self,
        text: str,
        x: float,
        y: float,
        *,
        size: float = 18,
        colour: str = INK,
        bold: bool = False,
        width: float | None = None,
        align: Align = "left",
    ) -> float:
        """Write text, wrapped and aligned in `width` or up to the edge, and return its height."""
        width = self.width - x if width is None else width
        laid_out = paragraph(text, size, width, bold, _colour(colour), align)
        self.marks.append(_Text(x, y, width, laid_out.Height, laid_out))
        return float(laid_out.Height)

    def measure(self, text: str, size: float = 18, width: float = 1e6) -> tuple[float, float]:
        """The width and height of text that is wrapped in `width`."""
        laid_out = paragraph(text, size, width, False, _colour(INK), "left")
        return max(0.0, laid_out.LongestLine), laid_out.Height


@dataclass(frozen=True)
class Panel:
    """An application's own area, to the right of the face: `width` points by 720.

    `draw` is called for every frame, on the main thread.
    """

    draw: Callable[[Sketch], None]
    width: int = 300


class Layer:
    """A sketch's pixels, kept until it changes. `hard` leaves none of them half transparent."""

    def __init__(self, hard: bool = False) -> None:
        self._hard = hard
        self._painted: tuple[list[_Box | _Text], float] | None = None
        self._image: Any = None

    def show(self, sketch: Sketch, canvas: Any, scale: float, left: int = 0) -> None:
        if not sketch.marks:
            return
        if (sketch.marks, scale) != self._painted:
            self._painted = sketch.marks, scale
            self._paint(sketch, scale)
        if self._image is not None:
            canvas.drawImage(self._image, left + self._bounds.left(), self._bounds.top())

    def _paint(self, sketch: Sketch, scale: float) -> None:
        covered = skia.Rect()
        for mark in sketch.marks:
            covered.join(skia.Rect.MakeXYWH(*(side * scale for side in mark[:4])))
        self._image = None
        if not covered.intersect(skia.Rect(sketch.width * scale, sketch.height * scale)):
            return
        self._bounds = covered.roundOut()
        surface = skia.Surface(self._bounds.width(), self._bounds.height())
        canvas = surface.getCanvas()
        canvas.translate(-self._bounds.left(), -self._bounds.top())
        canvas.scale(scale, scale)
        for mark in sketch.marks:
            if isinstance(mark, _Text):
                mark.paragraph.paint(canvas, mark.x, mark.y)
                continue
            solid = self._hard and mark.colour[3] >= 128
            colour = (*mark.colour[:3], 255) if solid else mark.colour
            paint = skia.Paint(Color=argb(colour), AntiAlias=not self._hard)
            canvas.drawRoundRect(skia.Rect.MakeXYWH(*mark[:4]), mark.radius, mark.radius, paint)
        self._image = surface.makeImageSnapshot()
