"""A shape's fill and stroke as Skia paints them."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from avatar.base.graphics import as_image, skia
from avatar.rigs import Pixels
from avatar.rigs.vector.drawing import Shape
from avatar.rigs.vector.outline import Points
from avatar.rigs.vector.paints import Bitmap, Paint, Rgb

_CAPS = {"round": skia.Paint.kRound_Cap, "square": skia.Paint.kSquare_Cap}
_JOINS = {"round": skia.Paint.kRound_Join, "bevel": skia.Paint.kBevel_Join}
_OVERSAMPLING = 1.5  # of a bitmap, so that it stays sharp between pixels


@dataclass(slots=True)
class DrawOp:
    """One fill or stroke of one shape."""

    index: int
    path: skia.Path
    paint: skia.Paint
    alpha: float
    clips: tuple[skia.Path, ...]
    shading: "Gradient | Texture | None"


class Gradient:
    """It stretches with its shape's bounds."""

    def __init__(self, source: Paint, place: skia.Matrix, path: skia.Path) -> None:
        colours = [colour(stop.rgb, stop.alpha) for stop in source.stops]
        stops = colours, [stop.offset for stop in source.stops]
        self._path, self._rest, make = path, skia.Rect(*path.getBounds()), skia.GradientShader
        if source.radial:
            self._shader = make.MakeRadial((0, 0), 1, *stops, localMatrix=place)
        else:
            self._shader = make.MakeLinear([(0, 0), (1, 0)], *stops, localMatrix=place)

    def shader(self, points: Points) -> skia.Shader:
        stretch = skia.Matrix()
        stretch.setRectToRect(self._rest, self._path.getBounds(), stretch.kFill_ScaleToFit)
        return self._shader.makeWithLocalMatrix(stretch)


class Texture:
    """A bitmap. It follows the affine motion that best fits its shape's points."""

    def __init__(self, bitmap: Bitmap, axes: Points, shape: Shape, span: slice) -> None:
        self._bitmap, self._axes, self._span = bitmap, axes, span
        self._rest = rest = shape.outline.points
        self._fit = _with_ones(axes - rest.mean()) @ np.linalg.pinv(_with_ones(rest - rest.mean()))

    def resize(self, scale: float) -> None:
        shown = abs(self._axes[1:] - self._axes[0]) * scale * _OVERSAMPLING
        size = np.clip(np.rint(shown), 1, self._bitmap.image.size).astype(int).tolist()
        self._pixels = _premultiplied(self._bitmap, tuple(size))
        self._image, self._size = as_image(self._pixels, premultiplied=True), size

    def shader(self, points: Points) -> skia.Shader:
        origin, across, down = (self._axes + self._fit @ (points[self._span] - self._rest)).tolist()
        place = matrix(origin, (across - origin) / self._size[0], (down - origin) / self._size[1])
        edge, smooth = skia.TileMode.kClamp, skia.SamplingOptions(skia.FilterMode.kLinear)
        return self._image.makeShader(edge, edge, smooth, place)


def draw_ops(
    index: int, shape: Shape, span: slice, path: skia.Path, clips: tuple[skia.Path, ...]
) -> list[DrawOp]:
    """`span` is where the shape's points are among all the character's."""
    paints = [(shape.fill, skia.Paint(AntiAlias=True))] if shape.fill else []
    if stroke := shape.stroke:
        pen = skia.Paint(
            AntiAlias=True,
            Style=skia.Paint.kStroke_Style,
            StrokeWidth=stroke.width,
            StrokeCap=_CAPS.get(stroke.cap, skia.Paint.kButt_Cap),
            StrokeJoin=_JOINS.get(stroke.join, skia.Paint.kMiter_Join),
            StrokeMiter=stroke.miter_limit,
        )
        paints.insert(0 if stroke.under_fill else 1, (stroke.paint, pen))
    ops = []
    for source, paint in paints:
        shading: Gradient | Texture | None = None
        if source.axes is not None and source.bitmap:
            shading = Texture(source.bitmap, source.axes, shape, span)
        elif source.axes is not None and len(source.stops) > 1:
            origin, across, down = source.axes.tolist()
            shading = Gradient(source, matrix(origin, across - origin, down - origin), path)
        first = source.stops[0]
        paint.setColor(colour(first.rgb, 1 if isinstance(shading, Gradient) else first.alpha))
        if shape.blend != "normal":
            paint.setBlendMode(getattr(skia.BlendMode, "k" + shape.blend.title().replace("-", "")))
        ops.append(DrawOp(index, path, paint, paint.getAlphaf(), clips, shading))
    return ops


def colour(rgb: Rgb, alpha: float = 1) -> int:
    # Skia's fastest blitters write only its native byte order. Where that is BGRA, painting with
    # red and blue exchanged leaves RGBA in memory.
    if skia.kN32_ColorType == skia.kBGRA_8888_ColorType:
        rgb = rgb[::-1]
    return int(skia.Color(*rgb, round(255 * max(0.0, min(1.0, alpha)))))


def matrix(origin: complex, across: complex, down: complex) -> skia.Matrix:
    return skia.Matrix.MakeAll(
        across.real, down.real, origin.real, across.imag, down.imag, origin.imag, 0, 0, 1
    )


def _with_ones(points: Points) -> np.ndarray:
    return np.column_stack([points.real, points.imag, np.ones(len(points))])


@lru_cache(maxsize=64)
def _premultiplied(bitmap: Bitmap, size: tuple[int, int]) -> Pixels:
    from PIL import Image

    return np.array(bitmap.image.resize(size, Image.Resampling.LANCZOS).convert("RGBa"))
