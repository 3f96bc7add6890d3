"""Poses as numbers: JSON Lines, and the CSV of Live Link Face."""

import json
import math
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path

from avatar.outputs import Frame
from avatar.pose import BLENDSHAPES

_ROTATIONS = [
    part + axis for part in ("Head", "LeftEye", "RightEye") for axis in ("Yaw", "Pitch", "Roll")
]


class _Rows:
    def __init__(self, path: Path, fps: Fraction, real_time: bool) -> None:
        self._file = path.open("w", 1 if real_time else -1, encoding="utf-8", newline="\n")
        self._fps = fps

    def finish(self) -> None:
        self._file.flush()

    def close(self) -> None:
        self._file.close()

    def _append(self, row: str) -> None:
        self._file.write(row + "\n")


def _rounded(values: Mapping[str, float]) -> dict[str, float]:
    # Several times quicker than round(value, 4), and never gives -0.0.
    return {name: round(value * 1e4) / 1e4 for name, value in values.items()}


class Curves(_Rows):
    def write(self, frame: Frame) -> None:
        pose = frame.pose
        row = {
            "t": round(pose.t, 6),
            "visemes": _rounded(pose.visemes),
            "blendshapes": _rounded(pose.blendshapes),
            "head": _rounded(pose.head._asdict()),
            "gaze": _rounded(pose.gaze._asdict()),
            "body": _rounded(pose.body._asdict()),
            "expressions": _rounded(pose.expressions),
            "sober": round(pose.sober, 4),
            "gesture": pose.gesture,
            "arms": {side: _rounded(arm._asdict()) for side, arm in pose.arms._asdict().items()},
        }
        self._append(json.dumps(row))


class LiveLinkCsv(_Rows):
    def __init__(self, path: Path, fps: Fraction, real_time: bool) -> None:
        super().__init__(path, fps, real_time)
        shapes = [name[0].upper() + name[1:] for name in BLENDSHAPES]
        self._append(",".join(["Timecode", "BlendShapeCount", *shapes, *_ROTATIONS]))

    def write(self, frame: Frame) -> None:
        shapes, head, gaze = frame.pose.arkit(), frame.pose.head, frame.pose.gaze
        eye = (gaze.yaw, -gaze.pitch, 0.0)
        angles = map(math.radians, (head.yaw, head.pitch, head.roll, *eye, *eye))
        values = [*(shapes.get(name, 0.0) for name in BLENDSHAPES), *angles]
        cells = ",".join([f"{value:.6f}" if value else "0.000000" for value in values])
        self._append(f"{self._timecode(frame.index)},{len(values)},{cells}")

    def _timecode(self, index: int) -> str:
        """Hours, minutes, seconds, and sixtieths of a second, whatever the frame rate."""
        rate = self._fps
        seconds, thousandths = divmod(
            round(index * 60_000 * rate.denominator / rate.numerator), 60_000
        )
        clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        return f"{clock}:{thousandths / 1000:06.3f}"
