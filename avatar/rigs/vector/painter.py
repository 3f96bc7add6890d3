"""Paints a character's shapes with Skia, given where their points are."""

from dataclasses import dataclass

import numpy as np

from avatar.base.graphics import skia
from avatar.rigs import Framing, Pixels, Size
from avatar.rigs.branding.pictures import background_pixels, is_opaque
from avatar.rigs.vector.arm_painter import ArmPainter
from avatar.rigs.vector.arms import Limb
from avatar.rigs.vector.character import Character
from avatar.rigs.vector.drawing import Shape
from avatar.rigs.vector.keys import Weights
from avatar.rigs.vector.manifest import Box
from avatar.rigs.vector.outline import Points
from avatar.rigs.vector.paints import Paint, Rgb, colour_changes, rgb

_CAPS = {"round": skia.Paint.kRound_Cap, "square": skia.Paint.kSquare_Cap}
_JOINS = {"round": skia.Paint.kRound_Join, "bevel": skia.Paint.kBevel_Join}
_HEADROOM = 0.3  # the share of a tall frame's spare height that goes above the head
_INVISIBLE = 0.004


@dataclass(slots=True)
class DrawOp:
    """One fill or stroke of one shape."""

    index: int
    path: skia.Path
    paint: skia.Paint
    alpha: float
    clips: tuple[skia.Path, ...]
    gradient: skia.Shader | None  # as it lies on the shape at rest
    rest_bounds: skia.Rect


class Painter:
    def __init__(self, character: Character, framing: Framing) -> None:
        self._character = character
        self._box: Box = getattr(character.manifest.views, framing.view)
        self._background = framing.background or (*rgb(character.manifest.background), 255)
        self._opaque = is_opaque(self._background)
        self._paths = [_path(shape) for shape in character.shapes]
        self._pack_paths()
        self._opacity = np.ones(len(self._paths), np.float32)
        self.ops = self._draw_ops(backdrop=framing.background is None)
        self._gradients = [op for op in self.ops if op.gradient]
        self._visible = self.ops
        self._arms = None
        if arms := character.manifest.arms:
            changes = colour_changes(character.manifest)
            self._arms = ArmPainter(arms, lambda t: self._colour(changes.get(rgb(t), rgb(t)), 1))
        self.resize(framing.size)

    def resize(self, size: Size) -> None:
        width, height = size
        self._pixels: Pixels = np.zeros((height, width, 4), np.uint8)
        self._blank = background_pixels(self._background, size)
        opaque = skia.kN32_ColorType, skia.kPremul_AlphaType
        straight = skia.kRGBA_8888_ColorType, skia.kUnpremul_AlphaType
        self._surface = skia.Surface(self._pixels, *(opaque if self._opaque else straight))
        self._canvas = self._surface.getCanvas()
        left, top, box_width, box_height = self._box
        scale = min(width / box_width, height / box_height)
        top -= (height / scale - box_height) * _HEADROOM
        top = min(top, self._character.floor - height / scale)
        self._canvas.translate(width / 2 - (left + box_width / 2) * scale, -top * scale)
        self._canvas.scale(scale, scale)
        # The part of the page that the frame shows.
        self.half_width, self.bottom = width / scale / 2, top + height / scale

    def arrange(self, points: Points, opacity: Weights) -> None:
        self._words[self._slots] = points.view(np.float32)
        for path, packed in self._packed:
            path.readFromMemory(packed)
        for op in self._gradients:
            stretch = skia.Matrix()
            stretch.setRectToRect(op.rest_bounds, op.path.getBounds(), stretch.kFill_ScaleToFit)
            op.paint.setShader(op.gradient.makeWithLocalMatrix(stretch))  # type: ignore[union-attr]
        if (opacity != self._opacity).any():
            now, before = opacity.tolist(), self._opacity.tolist()
            for op in self.ops:
                if now[op.index] != before[op.index]:
                    op.paint.setAlphaf(op.alpha * now[op.index])
            self._visible = [op for op in self.ops if now[op.index] > _INVISIBLE]
            self._opacity = opacity

    def paint(self) -> Pixels:
        canvas = self._canvas
        np.copyto(self._pixels, self._blank)
        canvas.save()
        clips: tuple[skia.Path, ...] = ()
        for op in self._visible:
            if op.clips is not clips:
                clips = op.clips
                canvas.restore()
                canvas.save()
                for clip in clips:
                    canvas.clipPath(clip, True)
            canvas.drawPath(op.path, op.paint)
        canvas.restore()
        return self._pixels

    def paint_arms(self, limbs: list[Limb], scale: complex, offset: complex) -> None:
        """Over the rest, on a body that is multiplied by `scale` and moved by `offset`."""
        origin = self._character.skeleton.waist.real * scale + offset
        assert self._arms
        for limb in limbs:
            self._canvas.save()
            self._canvas.concat(_matrix(origin, scale * limb.sign, scale * 1j))
            self._arms.paint(self._canvas, limb)
            self._canvas.restore()

    def _pack_paths(self) -> None:
        """Lay every path's serialised form in one buffer.

        A frame then writes all points with one assignment and reloads each path with one call,
        where building the paths would take a call for each curve.
        """
        blobs = [bytes(path.serialize()) for path in self._paths]
        buffer = memoryview(bytearray(b"".join(blobs)))
        self._words = np.frombuffer(buffer, np.float32)
        self._packed = []
        slots, start = [], 0
        for shape, path, blob in zip(self._character.shapes, self._paths, blobs, strict=True):
            points = shape.outline.points
            first = (start + blob.rindex(points.tobytes())) // 4
            slots.append(np.arange(first, first + 2 * len(points)))
            self._packed.append((path, buffer[start : start + len(blob)]))
            start += len(blob)
        self._slots = np.concatenate(slots)

    def _draw_ops(self, *, backdrop: bool) -> list[DrawOp]:
        shapes = self._character.shapes
        named = {shape.name: path for shape, path in zip(shapes, self._paths, strict=True)}
        # One tuple for each set of clips, so that neighbours are seen to share it.
        clips = {shape.clips: tuple(named[name] for name in shape.clips) for shape in shapes}
        ops = []
        for index, (shape, path) in enumerate(zip(shapes, self._paths, strict=True)):
            if self._character.parts[index].follows == "backdrop" and not backdrop:
                continue
            for source, paint in _paints(shape):
                gradient = self._gradient(source)
                first, clipped = source.stops[0], clips[shape.clips]
                paint.setColor(self._colour(first.rgb, 1 if gradient else first.alpha))
                bounds = skia.Rect(*path.getBounds())
                ops.append(DrawOp(index, path, paint, paint.getAlphaf(), clipped, gradient, bounds))
        return ops

    def _gradient(self, source: Paint) -> skia.Shader | None:
        if source.axes is None or len(source.stops) == 1:
            return None
        origin, across, down = source.axes.tolist()
        place = _matrix(origin, across - origin, down - origin)
        colours = [self._colour(stop.rgb, stop.alpha) for stop in source.stops]
        offsets = [stop.offset for stop in source.stops]
        if source.radial:
            return skia.GradientShader.MakeRadial((0, 0), 1, colours, offsets, localMatrix=place)
        return skia.GradientShader.MakeLinear([(0, 0), (1, 0)], colours, offsets, localMatrix=place)

    def _colour(self, colour: Rgb, alpha: float) -> int:
        # Skia's fastest blitters write only its native byte order. Where that is BGRA, painting
        # with red and blue exchanged leaves RGBA in memory.
        if self._opaque and skia.kN32_ColorType == skia.kBGRA_8888_ColorType:
            colour = colour[::-1]
        return int(skia.Color(*colour, round(255 * max(0.0, min(1.0, alpha)))))


def _matrix(origin: complex, across: complex, down: complex) -> skia.Matrix:
    return skia.Matrix.MakeAll(
        across.real, down.real, origin.real, across.imag, down.imag, origin.imag, 0, 0, 1
    )


def _path(shape: Shape) -> skia.Path:
    path = skia.Path()
    numbers = iter(shape.outline.points.view(np.float32).tolist())
    steps = {"M": (path.moveTo, 2), "C": (path.cubicTo, 6), "Z": (path.close, 0)}
    for verb in shape.outline.verbs:
        step, count = steps[verb]
        step(*[next(numbers) for _ in range(count)])
    if shape.even_odd:
        path.setFillType(skia.PathFillType.kEvenOdd)
    return path


def _paints(shape: Shape) -> list[tuple[Paint, skia.Paint]]:
    paints = [(shape.fill, skia.Paint(AntiAlias=True))] if shape.fill else []
    if stroke := shape.stroke:
        paint = skia.Paint(
            AntiAlias=True,
            Style=skia.Paint.kStroke_Style,
            StrokeWidth=stroke.width,
            StrokeCap=_CAPS.get(stroke.cap, skia.Paint.kButt_Cap),
            StrokeJoin=_JOINS.get(stroke.join, skia.Paint.kMiter_Join),
        )
        paints.append((stroke.paint, paint))
    return paints
