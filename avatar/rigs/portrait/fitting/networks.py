"""Google's MediaPipe face models, run with LiteRT: detector, landmarks and segmenter."""

import math
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image
from scipy.special import expit

from avatar.rigs.maths import Array

LANDMARK_SIDE = 256

# The centres of the detector's anchor boxes: two for each cell of one grid, six for another's.
_ANCHORS = np.concatenate([
    np.repeat((np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) / cells, boxes, axis=0)
    for cells, boxes in ((16, 2), (8, 6))
])  # fmt: skip


class Square(NamedTuple):
    """A region of a picture, turned clockwise by `angle` radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    def to_picture(self, points: Array) -> Array:
        """From 0..1 across the square."""
        cos, sin = self.side * math.cos(self.angle), self.side * math.sin(self.angle)
        return np.asarray((points - 0.5) @ np.array([[cos, sin], [-sin, cos]]) + (self.x, self.y))


class Pyramid:
    """A picture at several sizes, from which squares are cut without aliasing."""

    def __init__(self, image: Image.Image) -> None:
        self.size, self._levels = image.size, [image]
        while min(self._levels[-1].size) > 64:
            self._levels.append(self._levels[-1].reduce(2))

    def cut(self, square: Square, side: int) -> Array:
        level = min(max(round(math.log2(square.side / side) - 0.2), 0), len(self._levels) - 1)
        origin, right, down = square.to_picture(np.array([[0, 0], [1, 0], [0, 1]])) / 2**level
        matrix = np.column_stack([(right - origin) / side, (down - origin) / side, origin])
        cut = self._levels[level].transform(
            (side, side), Image.Transform.AFFINE, matrix.ravel().tolist(), Image.Resampling.BILINEAR
        )
        return np.asarray(cut, np.float32) / 255


class Network:
    def __init__(self, model: bytes) -> None:
        self._interpreter = Interpreter(model_content=model, num_threads=1)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    def __call__(self, values: Array) -> list[Array]:
        self._interpreter.set_tensor(self._input, values[None].astype(np.float32))
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index).squeeze() for index in self._outputs]


class Networks:
    def __init__(self, landmarker: Path, segmenter: Path) -> None:
        with zipfile.ZipFile(landmarker) as bundle:
            self._detector = Network(bundle.read("face_detector.tflite"))
            self._landmarks = Network(bundle.read("face_landmarks_detector.tflite"))
        self._segmenter = Network(segmenter.read_bytes())

    def detect(self, picture: Pyramid, window: Square, least: float) -> list[tuple[float, Square]]:
        """Each likely face in the window: its score, and the square to find landmarks in."""
        boxes, logits = self._detector(picture.cut(window, 128) * 2 - 1)
        scores, found = expit(logits), []
        for index in np.flatnonzero(scores > least):
            box = boxes[index].reshape(-1, 2) / 128
            centre, right_eye, left_eye = window.to_picture(box[[0, 2, 3]] + _ANCHORS[index])
            angle = math.atan2(*(left_eye - right_eye)[::-1])
            side = 1.5 * window.side * float(box[1].max())
            if side > 1:
                found.append((float(scores[index]), Square(centre[0], centre[1], side, angle)))
        return found

    def landmarks(self, picture: Pyramid, square: Square) -> tuple[Array, float]:
        """478 points as x, y and distance away, in pixels; and the chance that it is a face."""
        points, presence = self.landmarks_in(picture.cut(square, LANDMARK_SIDE))
        return np.column_stack(
            [square.to_picture(points[:, :2]), points[:, 2] * square.side]
        ), presence

    def landmarks_in(self, pixels: Array) -> tuple[Array, float]:
        """The same from a square that is already cut, in units of its side."""
        points, logit, _ = self._landmarks(pixels)
        return points.reshape(-1, 3) / LANDMARK_SIDE, float(expit(logit.item()))

    def person(self, pixels: Array) -> Array:
        """The chance that each of 256 by 256 pixels is of a person."""
        return self._segmenter(pixels)[0]
