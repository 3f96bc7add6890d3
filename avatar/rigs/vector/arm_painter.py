"""Paints forearms and hands, each part in its main tone over a slightly larger shadow tone.

Lengths are in hands, from the wrist. Skia fills a path in half the time that it strokes one, so
outlines are worked out here, except for a digit that folds over itself.
"""

from collections.abc import Callable

from avatar.base.graphics import skia
from avatar.rigs.vector.arms import Limb
from avatar.rigs.vector.hand import WIDTHS, Digit, Hand
from avatar.rigs.vector.manifest import Arms

_LINE = 0.011
_SHADOW = complex(-0.004, 0.005)  # how far the shadow tone is offset
_WRIST = 0.21
_CUFF_GAP, _CUFF_LENGTH = 0.045, 0.16
_SLEEVE_CURVE = 0.35  # how much the cuff turns with the hand
_FORESHORTENED = 0.5  # a forearm that looks shorter than this has a shorter cuff too


class ArmPainter:
    def __init__(self, settings: Arms, colour: Callable[[str], int]) -> None:
        self._settings = settings
        skin, shadow = map(colour, settings.skin)
        self._sleeve, self._sleeve_shadow = (_fill(colour(tone)) for tone in settings.sleeve)
        self._cuff, self._skin, self._shadow = map(_fill, (colour(settings.cuff), skin, shadow))
        self._pens = {w: (_pen(shadow, w + _LINE), _pen(skin, w - _LINE)) for w in WIDTHS}
        self._path = skia.Path()

    def paint(self, canvas: skia.Canvas, limb: Limb) -> None:
        """The canvas has its origin at the middle of the body, and x towards the limb's side."""
        canvas.translate(limb.wrist.real, limb.wrist.imag)
        canvas.scale(limb.size, limb.size)
        elbow, hand = (limb.elbow - limb.wrist) / limb.size, limb.hand
        ahead = (hand.along * _SLEEVE_CURVE if hand else 0) - elbow
        ahead /= max(abs(ahead), _FORESHORTENED)
        across = 1j * ahead / abs(ahead) if ahead else 1
        half = across * self._settings.widths[1] / 2 / self._settings.hand
        end, seam = -ahead * _CUFF_GAP, -ahead * (_CUFF_GAP + _CUFF_LENGTH)
        self._forearm(canvas, elbow, seam, half, self._settings.widths[0] / 2 / limb.size)
        if hand:
            self._palm(canvas, hand, end - ahead * 0.07, across)
        bulge, first, last = ahead * abs(half) * 0.35, seam + half * 1.04, seam - half * 1.04
        cuff = self._curves(end + half * 0.92, end - bulge, end - half * 0.92)
        cuff.lineTo(last.real, last.imag)
        cuff.quadTo((seam - bulge).real, (seam - bulge).imag, first.real, first.imag)
        canvas.drawPath(cuff, self._cuff)
        for digit in hand.in_front if hand else ():
            self._digit(canvas, digit)

    def _forearm(
        self, canvas: skia.Canvas, elbow: complex, seam: complex, half: complex, radius: float
    ) -> None:
        """Both edges are shaded, in wedges that end at the elbow. The lower one is wider."""
        ahead = -elbow - half * 1j
        ahead /= abs(ahead) or 1
        wide, back = ahead * 1j * radius, -ahead * radius * 1.33
        seam -= half * 0.25j  # under the cuff
        middle = seam + half * 1j / abs(half) * abs(seam - elbow) * 0.4
        full, lower = (wide + half) * 0.56, 0.35 * ahead.real
        for paint, left, right in (
            (self._sleeve_shadow, 0.0, 0.0),
            (self._sleeve, 0.2 + max(0, lower), 0.2 + max(0, -lower)),
        ):
            start, stop = seam + half * (1.02 - left * 0.3), seam - half * (1.02 - right * 0.3)
            path = self._curves(start, middle + full * (1 - left), elbow + wide)
            one, two, corner = elbow + wide + back, elbow - wide + back, elbow - wide
            if left:
                path.cubicTo(one.real, one.imag, two.real, two.imag, corner.real, corner.imag)
            else:
                path.lineTo(corner.real, corner.imag)
            control = middle - full * (1 - right)
            path.quadTo(control.real, control.imag, stop.real, stop.imag)
            canvas.drawPath(path, paint)

    def _palm(self, canvas: skia.Canvas, hand: Hand, stub: complex, across: complex) -> None:
        """With the wrist, which starts at `stub`, and the digits that are behind it."""
        heel, widest, knuckle, top, far_knuckle, far_widest, far_heel = hand.palm
        outward = (heel - far_heel) / (abs(heel - far_heel) or 1)
        for paint, line, shift in (self._shadow, _LINE, _SHADOW), (self._skin, 0.0, 0j):
            for digit in () if line else hand.behind:
                self._digit(canvas, digit)
            near, far = shift + outward * line, shift - outward * line
            base, bend = across * (_WRIST / 2 + line), (across + outward) * (_WRIST / 4 + line / 2)
            path = self._curves(
                stub + base + shift,
                bend + shift, heel + near,
                widest + near, knuckle + near,
                top + shift, far_knuckle + far,
                far_widest + far, far_heel + far,
                shift - bend, stub - base + shift,
            )  # fmt: skip
            canvas.drawPath(path, paint)
        if hand.crease:
            canvas.drawPath(self._curves(*hand.crease), self._shadow)

    def _digit(self, canvas: skia.Canvas, digit: Digit) -> None:
        """Its shadow stops short of its root, so that no line crosses it there."""
        (root, first, second, tip), width, taper = digit
        middle, shift = (first + second) / 2, _SHADOW
        control = 2 * middle - (root + tip) / 2
        start, end = control - root, tip - control
        if not taper or min(abs(start), abs(end)) < width / 3 or (end / start).real <= 0:
            shadow, skin = self._pens[width]
            points = root + (first - root) * 0.36, first, middle, second, tip
            canvas.drawPath(self._curves(*[point + shift for point in points]), shadow)
            canvas.drawPath(self._curves(root, first, middle, second, tip), skin)
            return
        start, end, radius = start / abs(start), end / abs(end), (width - _LINE) / 2
        base, sideways = start * 1j * radius * (1 + taper), 2j / (start + end).conjugate()
        path = self._path
        for paint, line, foot, bend, top in (
            (self._shadow, _LINE, root + start * 0.015, control + shift, tip + shift),
            (self._skin, 0.0, root - start * 0.02, control, tip),
        ):
            waist, nail = sideways * (radius + line * 1.2), end * (radius * (1 - taper) + line)
            side, nail = nail * 1j, nail * 1.36
            a, b, c = foot + base, bend + waist, top + side
            d, e, f = top - side, bend - waist, foot - base
            path.rewind()
            path.moveTo(a.real, a.imag)
            path.quadTo(b.real, b.imag, c.real, c.imag)
            b, c = c + nail, d + nail
            path.cubicTo(b.real, b.imag, c.real, c.imag, d.real, d.imag)
            path.quadTo(e.real, e.imag, f.real, f.imag)
            canvas.drawPath(path, paint)

    def _curves(self, start: complex, *points: complex) -> skia.Path:
        """Quadratic curves, each given by its control point and its end."""
        path = self._path
        path.rewind()
        path.moveTo(start.real, start.imag)
        for index in range(0, len(points), 2):
            control, end = points[index], points[index + 1]
            path.quadTo(control.real, control.imag, end.real, end.imag)
        return path


def _fill(colour: int) -> skia.Paint:
    return skia.Paint(AntiAlias=True, Color=colour)


def _pen(colour: int, width: float) -> skia.Paint:
    return skia.Paint(
        AntiAlias=True,
        Color=colour,
        Style=skia.Paint.kStroke_Style,
        StrokeWidth=width,
        StrokeCap=skia.Paint.kRound_Cap,
        StrokeJoin=skia.Paint.kRound_Join,
    )
