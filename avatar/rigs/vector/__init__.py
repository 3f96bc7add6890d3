"""Characters drawn in SVG."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import skia

from avatar.errors import AvatarError
from avatar.pose import Pose
from avatar.resources import asset
from avatar.rigs import Framing, Pixels, Size

_KEYS = {
    "blink": "eyeBlinkLeft", "brows-down": "browDownLeft", "brows-inner-up": "browInnerUp",
    "brows-up": "browOuterUpLeft", "eyes-wide": "eyeWideLeft", "frown": "mouthFrownLeft",
    "jaw-open": "jawOpen", "round": "mouthPucker", "smile": "mouthSmileLeft",
    "squint": "eyeSquintLeft", "stretch": "mouthStretchLeft", "press": "mouthPressLeft",
}  # fmt: skip


def _read(file: Path) -> list[dict[str, str]]:
    return [e.attrib for e in ElementTree.parse(file).getroot() if "d" in e.attrib]


def _points(paths: list[dict[str, str]]) -> np.ndarray:
    return np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", " ".join(p["d"] for p in paths)), float)


def describe(character: str | Path) -> str:
    return f"{character}: a drawn character"


class VectorRig:
    def __init__(self, character: str | Path, framing: Framing) -> None:
        if character != "maya":
            raise AvatarError(f"No character named {character}. The built-in one is maya.")
        folder = asset("characters/maya")
        self._paths = _read(folder / "rest.svg")
        self._rest = _points(self._paths)
        self._keys = {
            shape: _points(_read(folder / f"keys/{key}.svg")) - self._rest
            for key, shape in _KEYS.items()
        }
        depths = [float(p.get("data-depth", "nan")) for p in self._paths]
        self._depth = np.repeat(depths, [len(_points([p])) for p in self._paths])
        self._background = framing.background or (214, 235, 230, 255)
        self.resize(framing.size)

    def resize(self, size: Size) -> None:
        self._pixels = np.zeros((size[1], size[0], 4), np.uint8)
        self._surface = skia.Surface(self._pixels, skia.kRGBA_8888_ColorType)

    def draw(self, pose: Pose) -> Pixels:
        shapes = pose.arkit()
        points = self._rest + sum(shapes.get(k, 0.0) * v for k, v in self._keys.items())
        turn = np.outer(self._depth + 0.3, (pose.head.yaw * 2, pose.head.pitch * -2))
        rest = iter((points + np.nan_to_num(turn)).tolist())
        height, width, _ = self._pixels.shape
        canvas = self._surface.getCanvas()
        canvas.clear(skia.Color(*self._background))
        canvas.resetMatrix()
        canvas.translate((width - height) / 2, 0)
        canvas.scale(height / 1000, height / 1000)
        drawn = {}
        for shape in self._paths[1:] if self._background[3] == 0 else self._paths:
            if shape["id"] == "hair-back" and self._background[3] == 0:
                for _ in _points(self._paths[:1]):
                    next(rest)
            path = drawn[shape["id"]] = skia.Path()
            for verb in re.findall("[MLCZ]", shape["d"]):
                step = {"M": path.moveTo, "L": path.lineTo, "C": path.cubicTo, "Z": path.close}
                count = {"M": 1, "L": 1, "C": 3, "Z": 0}[verb]
                step[verb](*(v for _ in range(count) for v in next(rest)))
            paint = skia.Paint(
                AntiAlias=True, Color=int("FF" + shape.get("stroke", shape["fill"])[1:], 16)
            )
            paint.setAlphaf(float(shape.get("opacity", 1)))
            if "stroke" in shape:
                paint.setStyle(skia.Paint.kStroke_Style)
                paint.setStrokeWidth(float(shape["stroke-width"]))
            canvas.save()
            if "clip-path" in shape:
                canvas.clipPath(drawn[shape["clip-path"][8:-1]], doAntiAlias=True)
            canvas.drawPath(path, paint)
            canvas.restore()
        return self._pixels

    def close(self) -> None:
        pass
