"""The hand shapes that go with speech, and the phases of a beat in each."""

from random import Random
from typing import NamedTuple

from avatar.pose import Arm

_OPEN = {"thumb": 0.1, "index": 0.04, "middle": 0.08, "ring": 0.13, "little": 0.18}
_LOOSE = {"thumb": 0.15, "index": 0.05, "middle": 0.13, "ring": 0.21, "little": 0.28}


class Shape(NamedTuple):
    arm: Arm
    two_handed: float  # how often both hands make it


# All stay beside the chest: in a flat drawing, a hand in front of it seems to touch it.
SHAPES = (
    Shape(Arm(0.47, -0.29, 0.45, 34, 44, 0, spread=0.65, **_OPEN), 0.6),  # offering
    Shape(Arm(0.44, -0.28, 0.46, 54, 28, -42, spread=0.55, **_OPEN), 0.35),  # showing the palm
    Shape(Arm(0.45, -0.29, 0.44, 44, 38, -28, spread=0.6, **_LOOSE), 0.4),  # weighing
    Shape(Arm(0.47, -0.30, 0.47, 38, -24, 34, spread=0.4, **_OPEN), 0.6),  # framing
    Shape(Arm(0.44, -0.27, 0.46, 26, 56, 12, spread=0.3, **_OPEN), 0.1),  # presenting
)

# A stroke of size 1. The hand falls, tips forward at the wrist, and opens.
_RISE, _FALL, _REACH = 0.05, 0.04, 0.04  # arm lengths
_TIP_DEGREES = 13.0


def vary(arm: Arm, random: Random) -> Arm:
    """No two beats, and no two hands, are quite alike."""
    return arm._replace(
        out=arm.out + random.uniform(-0.025, 0.025),
        up=arm.up + random.uniform(-0.015, 0.02),
        yaw=arm.yaw + random.uniform(-5, 5),
        twist=arm.twist + random.uniform(-6, 6),
        spread=arm.spread + random.uniform(-0.1, 0.1),
    )


def in_stroke(arm: Arm, depth: float) -> Arm:
    """From the top of a stroke of size 1, at a depth of -1, to its apex at 1."""
    outward = 1 if arm.yaw > 0 else -0.4
    return arm._replace(
        out=arm.out + 0.015 * depth * outward,
        up=arm.up - depth * (_FALL if depth > 0 else _RISE),
        forward=arm.forward + _REACH * depth,
        pitch=arm.pitch - _TIP_DEGREES * depth,
        twist=arm.twist + (_TIP_DEGREES if outward > 0 else 0) * depth,
        spread=min(1.0, max(0.0, arm.spread + 0.12 * depth)),
    )
