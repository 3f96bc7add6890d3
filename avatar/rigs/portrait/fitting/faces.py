"""Finding the faces in a picture, whatever their size and place."""

import math
from collections.abc import Iterator

import numpy as np

from avatar.rigs.maths import Array
from avatar.rigs.portrait.fitting.networks import Networks, Pyramid, Square

IRISES = 468, 473  # the landmarks at their centres: the subject's right, then left

_LEAST_SCORE, _SURE_SCORE, _LEAST_PRESENCE = 0.55, 0.75, 0.8
_SMALLEST_WINDOW = 1 / 8  # of the picture's longer side
_MOST_CANDIDATES = 24
_JITTER = (
    (0, 0, 1, 0), (0.02, 0.01, 0.94, 0.06), (-0.02, 0.01, 1.06, -0.06),
    (0.01, -0.02, 1.04, 0.04), (-0.01, -0.02, 0.92, -0.04), (0, 0.02, 0.97, 0),
)  # fmt: skip


def find_faces(networks: Networks, picture: Pyramid) -> list[Array]:
    """The landmarks of each face, largest first."""
    found = [
        face
        for window in _windows(*picture.size)
        for face in networks.detect(picture, window, _LEAST_SCORE)
    ]
    candidates: list[Square] = []
    for _, square in sorted(found, reverse=True):
        if not any(_same(square, other) for other in candidates):
            candidates.append(square)
    faces: list[Array] = []
    for square in sorted(candidates, key=lambda square: -square.side)[:_MOST_CANDIDATES]:
        points, _ = networks.landmarks(picture, square)
        points, presence = networks.landmarks(picture, around(points))
        if presence > _LEAST_PRESENCE and not any(_same(around(points), around(f)) for f in faces):
            faces.append(points)
    # Clutter can pass for a face once. A real one scores high when it is upright and centred.
    sure = [
        points
        for points in faces
        if networks.detect(
            picture, around(points)._replace(side=1.4 * around(points).side), _SURE_SCORE
        )
    ]
    return sorted(sure or faces[:1], key=lambda points: -around(points).side)


def steady_landmarks(networks: Networks, picture: Pyramid, points: Array) -> Array:
    """The mean of several readings, from slightly different squares."""
    x, y, side, angle = around(points)
    squares = (
        Square(x + right * side, y + down * side, side * zoom, angle + turn)
        for right, down, zoom, turn in _JITTER
    )
    return np.asarray(np.mean([networks.landmarks(picture, square)[0] for square in squares], 0))


def eye_distance(points: Array) -> float:
    return float(np.linalg.norm(points[IRISES[0]] - points[IRISES[1]]))


def around(points: Array) -> Square:
    """The square in which the landmark model expects this face."""
    angle = math.atan2(*(points[263] - points[33])[1::-1])
    axes = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    upright = points[:, :2] @ axes.T
    low, high = upright.min(0), upright.max(0)
    x, y = (low + high) / 2 @ axes
    return Square(x, y, max(1.5 * float((high - low).max()), 1), angle)


def _same(one: Square, other: Square) -> bool:
    near = math.dist(one[:2], other[:2]) < 0.3 * max(one.side, other.side)
    return near and 0.4 < one.side / other.side < 2.5


def _windows(width: int, height: int) -> Iterator[Square]:
    """The detector sees only faces that fill a fifth or more of its window."""
    longer = max(width, height)
    for quarter in range(4):
        yield Square(width / 2, height / 2, 1.5 * longer, quarter * math.pi / 2)
    side = float(longer)
    while side >= max(_SMALLEST_WINDOW * longer, min(128, longer)):
        xs, ys = (
            np.linspace(side / 2, span - side / 2, math.ceil((span - side) / (0.6 * side)) + 1)
            if span > side
            else [span / 2]
            for span in (width, height)
        )
        yield from (Square(x, y, side) for x in xs for y in ys)
        side /= 2
