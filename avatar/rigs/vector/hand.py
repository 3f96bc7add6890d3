"""A hand's 3D skeleton, projected onto the page.

Lengths are in hands, from the wrist to the tip of the middle finger. Points are x + iy from the
wrist, with x towards the arm's own side and y down.
"""

import cmath
import math
from typing import NamedTuple

from avatar.pose import Arm

# Each finger's knuckle (along the hand, and towards the thumb), length, width, and widest fan.
_FINGERS = (
    (0.47, 0.15, 0.41, 0.112, 0.23),
    (0.485, 0.046, 0.45, 0.114, 0.02),
    (0.47, -0.056, 0.415, 0.108, -0.19),
    (0.43, -0.148, 0.34, 0.097, -0.45),
)
_BENDS = math.radians(80), math.radians(180), math.radians(235)  # of each phalanx, in a fist
_PHALANGES = 0.47, 0.3, 0.23  # shares of a finger's length
# For each of the thumb's four joints, where it is when closed, spread and folded: along the hand,
# towards the thumb's side, and out of the palm.
_THUMB = (
    ((0.15, 0.075, 0.015), (0.16, 0.085, 0.015), (0.19, 0.105, 0.04)),
    ((0.3, 0.195, 0.04), (0.26, 0.25, 0.03), (0.31, 0.16, 0.12)),
    ((0.43, 0.25, 0.06), (0.325, 0.37, 0.04), (0.4, 0.09, 0.2)),
    ((0.54, 0.29, 0.05), (0.335, 0.485, 0.02), (0.43, -0.03, 0.22)),
)
_THUMB_WIDTH = 0.145
WIDTHS = (_THUMB_WIDTH, *(finger[3] for finger in _FINGERS))
_FINGER_TAPER, _THUMB_TAPER = 0.12, 0.16
_STRAIGHT = 0.45  # the curl up to which a digit cannot fold over itself
# The palm's cross-sections are ellipses: how far along each is, and its two radii.
_HEEL, _WIDEST, _KNUCKLES = (0.13, 0.145, 0.095), (0.25, 0.215, 0.1), (0.45, 0.192, 0.054)
# As an illustrator would, turn the hand a little away from the views that are hard to read.
_FLATTEN = 0.65  # of the fingers' direction towards the viewer
_BROADSIDE = 0.45  # radians of twist from the hand's edge towards its palm or back


class Digit(NamedTuple):
    joints: tuple[complex, ...]  # four, from its root to its tip
    width: float
    taper: float  # how much wider its root is, and narrower its tip; 0 once it is curled


class Hand(NamedTuple):
    palm: list[complex]  # its outline from heel to heel; every second point is a control point
    crease: tuple[complex, ...]  # round the ball of the thumb: it tells the palm from the back
    behind: list[Digit]  # the digits that the palm hides, furthest first
    in_front: list[Digit]
    along: complex  # the hand's length, as it is seen


def project_hand(arm: Arm) -> Hand:
    along, across, side, normal, facing = _axes(arm)
    fingers = []
    for (x, y, length, width, fan), curl in zip(_FINGERS, arm[7:11], strict=True):
        fan *= (arm.spread - 0.15) * (1 - curl)
        ahead = along * math.cos(fan) + across * math.sin(fan)
        joints = [joint := along * x + across * y]
        for share, bend in zip(_PHALANGES, _BENDS, strict=True):
            step = cmath.rect(share * length, bend * curl)
            joints.append(joint := joint + ahead * step.real + normal * step.imag)
        fingers.append(Digit(tuple(joints), width, _taper(_FINGER_TAPER, curl)))
    if side > 0:
        fingers.reverse()

    spread, folded = arm.spread * (1 - arm.thumb), arm.thumb
    closed = 1 - spread - folded
    joints = [
        along * (a[0] * closed + b[0] * spread + c[0] * folded)
        + across * (a[1] * closed + b[1] * spread + c[1] * folded)
        + normal * (a[2] * closed + b[2] * spread + c[2] * folded)
        for a, b, c in _THUMB
    ]
    thumb = Digit(tuple(joints), _THUMB_WIDTH, _taper(_THUMB_TAPER, folded))
    behind, in_front = ([], fingers) if facing > 0 else (fingers, [])
    if facing + side > 0:
        in_front.append(thumb)
    else:
        behind.insert(0, thumb)

    crease: tuple[complex, ...] = ()
    if facing > 0:
        start, end = along * 0.1 + across * 0.005, along * 0.37 + across * 0.12
        control = along * 0.29 - across * 0.03
        crease = start, control, end, control - across * 0.04 * facing, start
    return Hand(_palm(along, across, normal), crease, behind, in_front, along)


def _taper(full: float, curl: float) -> float:
    return full * max(0.0, 1 - (curl / _STRAIGHT) ** 2)


def _palm(along: complex, across: complex, normal: complex) -> list[complex]:
    heading = along / abs(along) if along else -1j
    wide, deep = (across / heading).imag, (normal / heading).imag
    left, right = [], []
    for x, width, depth in _HEEL, _WIDEST, _KNUCKLES:
        a, b = width * wide, depth * deep
        edge = (across * (width * a) + normal * (depth * b)) / (math.hypot(a, b) or 1)
        left.append(along * x + edge)
        right.append(along * x - edge)
    return [*left, along * 0.56 + heading * 0.07, *reversed(right)]


def _axes(arm: Arm) -> tuple[complex, complex, float, complex, float]:
    """The hand's length on the page; then its thumb's side and its palm, and how they face us."""
    twist, yaw, pitch = math.radians(arm.twist), math.radians(arm.yaw), math.radians(arm.pitch)
    sy, cy, sp, cp = math.sin(yaw), math.cos(yaw), math.sin(pitch), math.cos(pitch)
    along, near = complex(sy, -cy * sp), cy * cp
    across, side = complex(0, -cp), -sp
    normal, facing = complex(-cy, -sy * sp), sy * cp
    if seen := abs(along):  # tip all three about the line on the page that is square to the fingers
        heading, tip = along / seen, complex(seen, near * _FLATTEN) * complex(seen, -near)
        tip /= abs(tip)
        along = heading * (complex(seen, near) * tip).real
        across, side = _tipped(across, side, heading, tip)
        normal, facing = _tipped(normal, facing, heading, tip)
    view = complex(facing, side) * cmath.rect(1, -twist)
    twist += 2 * _BROADSIDE * view.real * view.imag
    st, ct = math.sin(twist), math.cos(twist)
    across, normal = across * ct - normal * st, normal * ct + across * st
    return along, across, side * ct - facing * st, normal, facing * ct + side * st


def _tipped(point: complex, depth: float, heading: complex, tip: complex) -> tuple[complex, float]:
    point /= heading
    turned = complex(point.real, depth) * tip
    return complex(turned.real, point.imag) * heading, turned.imag
