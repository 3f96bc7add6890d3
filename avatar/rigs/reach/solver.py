"""Two-bone inverse kinematics that keeps the arm out of the body, and its joints within range.

Each step is a continuous function of the pose and keeps no state, so a smooth path stays smooth,
and is the same at any frame rate.
"""

import math
from typing import NamedTuple

from avatar.pose import Arm
from avatar.rigs.quaternions import (
    Quaternion,
    Vector,
    X,
    Y,
    Z,
    about,
    between,
    inverse,
    mix,
    plus,
    product,
    ramp,
    rotate,
    rotate_all,
    swing,
    twist_and_swing,
)
from avatar.rigs.reach.build import HANGING, Build
from avatar.rigs.reach.fingers import HandShape, extremities, hand_shape
from avatar.rigs.reach.ranges import clear_of_shoulder, soft_excess, within_range, within_reach

ELBOW_TWIST = 0.5  # with no twist bones, the elbow and the wrist share the forearm's twist

_FLAT = hand_shape(Arm(thumb=0, index=0, middle=0, ring=0, little=0))
_HANDSHAKE = (-0.5, -0.5, -0.5, 0.5)  # from the T-pose: along Z, with the thumb or the crook up
_MOST_SWIVEL, _SWIVEL_PER_DEPTH = 80.0, 150.0
_TOUCH = 0.005
_GAINS = (1.2, 1.4, 1.8, 2.4, 3.0, 3.0)  # pushing a wrist turns its forearm, which undoes a part


class ClipArm(NamedTuple):
    """An arm as a clip has it."""

    weight: float
    wrist: Vector  # placed as in an `Arm`
    swivel: float  # degrees that the elbow is raised outwards
    turn: Vector  # the twist and swing of the wrist
    shape: HandShape


class Joints(NamedTuple):
    upper_arm: Quaternion  # against the chest
    bend: float  # degrees at the elbow
    turn: Vector  # the twist and swing of the wrist
    shape: HandShape


def activity(arm: Arm) -> float:
    """0 for an arm that hangs, where a body keeps its own rest pose, and 1 once it has left."""
    if arm == HANGING:
        return 0.0
    away = [abs(value - rest) for value, rest in zip(arm, HANGING, strict=True)]
    return ramp(0, 1, max(math.hypot(*away[:3]) / 0.2, max(away[3:6]) / 40, max(away[6:]) / 0.4))


def aim_at(direction: Vector) -> Quaternion:
    """Points the arm, with its elbow low. Only straight back has no one answer."""
    return product(between(Z, direction), _HANDSHAKE)


def solve(
    build: Build,
    arm: Arm,
    shoulder: Vector,
    head: Quaternion,
    clip: ClipArm | None,
    room: float = math.inf,
) -> Joints:
    """`shoulder` and `head` are as they are now. The hand stays within `room` of the midline."""
    wanted = product(about(X, -arm.pitch), about(Y, arm.yaw), about(Z, -arm.twist), _HANDSHAKE)
    target, shape, own, firmness = build.place(arm, head, room), hand_shape(arm), 1.0, 1.0
    if clip:
        target, own = mix(target, build.fit(clip.wrist, room), clip.weight), 1 - clip.weight
        shape = [a + (b - a) * clip.weight for a, b in zip(shape, clip.shape, strict=True)]
        # A clip may put a hand behind the back or the head.
        firmness -= clip.weight * ramp(0.0, -0.2, clip.wrist[2])
    points = extremities(shape if build.fingers else _FLAT, build.hand)

    # First the hand goes into the frame, off the mouth and out of the body. Most need no more.
    (x, y, z), hand = target, rotate_all(wanted, points)
    beyond = shoulder[0] + x + max(point[0] for point in hand) - room
    x -= own * min(soft_excess(beyond, knee=0.05), 0.25) * ramp(-0.9, -0.65, y)
    y -= own * build.over_mouth(plus(shoulder, (x, y, z)), hand, head)
    z += own * build.hand_depth(plus(shoulder, (x, y, z)), hand, head)
    x, y, z = clear_of_shoulder(build.upper_arm, (x, y, z))

    wrist, bend, offset = within_reach(build.upper_arm, (x, y, z))
    aim = aim_at(wrist)
    swivel = _natural_swivel(aim, wrist, rotate(wanted, X))
    swivel += (clip.swivel - swivel) * clip.weight if clip else 0.0
    swivel += firmness * _elbow_lift(build, shoulder, aim, swivel, offset)
    upper = _upper_arm(aim, swivel, offset)
    turn = within_range(twist_and_swing(product(about(Y, bend), inverse(upper), wanted)))
    turn = mix(turn, clip.turn, clip.weight) if clip else turn

    # Then the arm as it has come out, since it may not reach so far or the wrist turn so much.
    at_wrist = product(about(X, turn[0]), swing(turn[1], turn[2]))
    for gain in _GAINS:
        forearm = product(upper, about(Y, -bend))
        hand = rotate_all(product(forearm, at_wrist), points)
        hand.append(rotate(forearm, ((build.upper_arm - 1) / 3, 0.0, 0.0)))
        if (depth := firmness * build.hand_depth(plus(shoulder, wrist), hand, head) - _TOUCH) <= 0:
            break
        z += gain * depth * max(math.hypot(x, y, z), 1.0)  # a target out of reach must move farther
        wrist, bend, offset = within_reach(build.upper_arm, (x, y, z))
        upper = _upper_arm(aim_at(wrist), swivel, offset)
    return Joints(upper, bend, turn, shape)


def _upper_arm(aim: Quaternion, swivel: float, offset: float) -> Quaternion:
    return product(aim, about(X, swivel), about(Y, offset))


def _natural_swivel(aim: Quaternion, wrist: Vector, fingers: Vector) -> float:
    """The elbow is a little out, and more so if that brings the forearm in line with the hand."""
    x, y, z = rotate(aim, Y)
    inward = -(x * fingers[0] + y * fingers[1] + z * fingers[2])
    return 14 + 16 * inward + 10 * ramp(0.0, -0.35, wrist[0])


def _elbow_lift(
    build: Build, shoulder: Vector, aim: Quaternion, swivel: float, offset: float
) -> float:
    """The degrees of swivel that bring the elbow out of the torso."""
    lift = 0.0
    for _ in range(2):
        if not (depth := build.elbow_depth(shoulder, _upper_arm(aim, swivel + lift, offset))):
            break
        lift += _SWIVEL_PER_DEPTH * depth
    return min(lift, max(_MOST_SWIVEL - swivel, 0.0))
