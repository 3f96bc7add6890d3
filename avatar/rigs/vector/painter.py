"""Paints a character's shapes with Skia, given where their points are."""

from itertools import takewhile
from weakref import WeakValueDictionary

import numpy as np

from avatar.base.graphics import as_surface, skia
from avatar.rigs import Framing, Pixels, Size
from avatar.rigs.branding.pictures import background_pixels, is_opaque
from avatar.rigs.vector.arm_painter import ArmPainter
from avatar.rigs.vector.arms import Limb
from avatar.rigs.vector.character import Character
from avatar.rigs.vector.draw_ops import DrawOp, Texture, colour, draw_ops, matrix
from avatar.rigs.vector.drawing import Shape
from avatar.rigs.vector.keys import Weights
from avatar.rigs.vector.manifest import Box
from avatar.rigs.vector.outline import Points
from avatar.rigs.vector.paints import colour_changes, rgb

_HEADROOM = 0.3  # the share of a tall frame's spare height that goes above the head
_INVISIBLE = 0.004

# Faces share these, so that they stay in the processor's cache.
_BACKDROPS: WeakValueDictionary[object, Pixels] = WeakValueDictionary()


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
        self._shaded = [(op.paint, op.shading) for op in self.ops if op.shading]
        self._still = [*takewhile(self._is_still, self.ops)]
        self._visible = self._moving = self.ops[len(self._still) :]
        self._arms = None
        if arms := character.manifest.arms:
            changes = colour_changes(character.manifest)
            self._arms = ArmPainter(arms, lambda t: colour(changes.get(rgb(t), rgb(t))))
        self.resize(framing.size)

    def resize(self, size: Size) -> None:
        width, height = size
        self._pixels: Pixels = np.zeros((height, width, 4), np.uint8)
        self._blank = background_pixels(self._background, size)
        self._surface = as_surface(self._pixels, premultiplied=self._opaque)
        self._canvas = self._surface.getCanvas()
        left, top, box_width, box_height = self._box
        scale = min(width / box_width, height / box_height)
        top -= (height / scale - box_height) * _HEADROOM
        top = min(top, self._character.floor - height / scale)
        self._canvas.translate(width / 2 - (left + box_width / 2) * scale, -top * scale)
        self._canvas.scale(scale, scale)
        for _, shading in self._shaded:
            if isinstance(shading, Texture):
                shading.resize(scale)
        # The part of the page that the frame shows.
        self.half_width, self.bottom = width / scale / 2, top + height / scale
        if self._still:  # they are painted once, into what each frame starts from
            key = id(self._character), self._box, size
            if (blank := _BACKDROPS.get(key)) is None:
                self.arrange(self._character.keys.rest, self._character.keys.rest_opacity)
                blank = _BACKDROPS[key] = self._paint(self._still).copy()
            self._blank = blank

    def arrange(self, points: Points, opacity: Weights) -> None:
        self._words[self._slots] = points.view(np.float32)
        for path, packed in self._packed:
            path.readFromMemory(packed)
        for paint, shading in self._shaded:
            paint.setShader(shading.shader(points))
        if (opacity != self._opacity).any():
            now, before = opacity.tolist(), self._opacity.tolist()
            for op in self.ops:
                if now[op.index] != before[op.index]:
                    op.paint.setAlphaf(op.alpha * now[op.index])
            self._visible = [op for op in self._moving if now[op.index] > _INVISIBLE]
            self._opacity = opacity

    def paint(self) -> Pixels:
        return self._paint(self._visible)

    def _is_still(self, op: DrawOp) -> bool:
        part, keys = self._character.parts[op.index], self._character.keys
        return part.follows == "backdrop" and not (part.swing or op.clips or keys.changes(op.index))

    def _paint(self, ops: list[DrawOp]) -> Pixels:
        canvas = self._canvas
        np.copyto(self._pixels, self._blank)
        canvas.save()
        clips: tuple[skia.Path, ...] = ()
        for op in ops:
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
            self._canvas.concat(matrix(origin, scale * limb.sign, scale * 1j))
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
            span = self._character.keys.spans[index]
            ops += draw_ops(index, shape, span, path, clips[shape.clips])
        return ops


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
