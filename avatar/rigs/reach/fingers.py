"""The shape of a hand, as numbers that blend."""

import math
from collections.abc import Sequence

from avatar.pose import Arm
from avatar.rigs.quaternions import Quaternion, Vector, X, Y, Z, about, between, inverse, product

# For each finger, the degrees that it fans towards the thumb and that its three joints bend. Then
# the direction of each of the thumb's three bones.
HandShape = Sequence[float]

FINGERS = ("index", "middle", "ring", "little")
T_POSE_THUMB = (math.sqrt(0.5), 0.0, math.sqrt(0.5))

_FIST = (86.0, 102.0, 58.0)
_FANNED = (13.0, 0.0, -11.0, -24.0)
_TOGETHER = (-2.0, 0.0, 1.5, 3.0)
_GATHERED = (0.05, 0.0, -0.05, -0.12)  # fingers converge as their knuckles bend
_THUMB_BESIDE = (0.78, -0.3, 0.55, 0.93, -0.2, 0.3, 0.97, -0.1, 0.22)
_THUMB_OUT = (0.54, -0.2, 0.82, 0.3, -0.1, 0.95, 0.03, 0.0, 1.0)
_THUMB_FOLDED = (0.68, -0.66, 0.32, 0.72, -0.58, -0.38, 0.42, -0.2, -0.88)
# In lengths of the hand: each knuckle's place along and across it, and the finger's length.
_KNUCKLES = ((0.5, 0.13, 0.46), (0.5, 0.0, 0.5), (0.48, -0.1, 0.46), (0.45, -0.19, 0.43))
_THUMB_ROOT, _THUMB_BONE = (0.1, -0.06, 0.1), 0.2


def hand_shape(arm: Arm) -> HandShape:
    shape, spread = [], arm.spread
    curls = arm.index, arm.middle, arm.ring, arm.little
    for curl, fanned, together in zip(curls, _FANNED, _TOGETHER, strict=True):
        fan = together + (fanned - together) * spread * (1 - curl)
        shape += [fan, _FIST[0] * curl, _FIST[1] * curl, _FIST[2] * curl]
    for beside, out, folded in zip(_THUMB_BESIDE, _THUMB_OUT, _THUMB_FOLDED, strict=True):
        straight = beside + (out - beside) * spread
        shape.append(straight + (folded - straight) * arm.thumb)
    return shape


def finger_rotations(shape: HandShape) -> list[Quaternion]:
    """Three for each finger and then the thumb, each against its parent."""
    rotations = []
    for finger, gathered in enumerate(_GATHERED):
        fan, knuckle, middle, last = shape[4 * finger : 4 * finger + 4]
        rotations += [
            product(about(Y, -fan), about(X, gathered * knuckle), about(Z, -knuckle)),
            about(Z, -middle),
            about(Z, -last),
        ]
    root, second, third = (
        between(T_POSE_THUMB, (shape[i], shape[i + 1], shape[i + 2])) for i in (16, 19, 22)
    )
    return [*rotations, root, product(inverse(root), second), product(inverse(second), third)]


def extremities(shape: HandShape, length: float) -> list[Vector]:
    """The points of a hand of this length that would touch something first."""
    points = []
    for finger, (x, z, size) in enumerate(_KNUCKLES):
        x, y, z, size = x * length, 0.0, z * length, size * length
        fan, bent, outer = math.radians(shape[4 * finger]), 0.0, finger in (0, 3)
        for joint, share in (1, 0.45), (2, 0.3), (3, 0.25):
            if outer and joint < 3:
                points.append((x, y, z))
            bent += math.radians(shape[4 * finger + joint])
            along = size * share * math.cos(bent)
            x, y, z = x + along, y - size * share * math.sin(bent), z + along * fan
        points.append((x, y, z))
    (x, y, z), size = (part * length for part in _THUMB_ROOT), _THUMB_BONE * length
    for first in (16, 19, 22):
        x, y, z = x + size * shape[first], y + size * shape[first + 1], z + size * shape[first + 2]
        points.append((x, y, z))
    return points
