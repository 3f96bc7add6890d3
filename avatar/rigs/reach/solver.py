"""Two-bone inverse kinematics that keeps the arm out of the body, and its joints within range.

Each step is a continuous function of the pose and keeps no state, so a smooth path stays smooth,
and is the same at any frame rate.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from avatar.pose import CHIN, Arm
from avatar.rigs.quaternions import (
    UNTURNED,
    Quaternion,
    Vector,
    X,
    Y,
    Z,
    about,
    between,
    inverse,
    product,
    ramp,
    rotate,
    rotate_all,
    swing,
    twist_and_swing,
)
from avatar.rigs.reach.depth_map import DepthMap
from avatar.rigs.reach.fingers import HandShape, extremities, hand_shape

SHOULDER_OUT = 0.29  # of the typical body that poses are written for
HANGING = Arm()
ELBOW_TWIST = 0.5  # with no twist bones, the elbow and the wrist share the forearm's twist

_FLAT = hand_shape(Arm(thumb=0, index=0, middle=0, ring=0, little=0))
_CHEST_FORWARD, _HAND = 0.2, 0.36
_HANDSHAKE = (-0.5, -0.5, -0.5, 0.5)  # from the T-pose: along Z, with the thumb or the crook up
_MOST_BEND, _MOST_SWIVEL = 152.0, 80.0
_MOST_TWIST, _MOST_FLEXION, _MOST_DEVIATION = 110.0, 72.0, 48.0
_SOFT_REACH, _LONGEST = 0.96, 0.998  # between them the elbow straightens slowly, and never locks
_WRIST_RADIUS, _ELBOW_RADIUS, _FINGER_RADIUS = 0.05, 0.06, 0.03
_FARTHEST_BACK = -0.25
_RAISED_OUT = 0.2  # how far outside the shoulder a waving wrist is
_TOUCH = 0.005
_GAINS = (1.2, 1.4, 1.8, 2.4, 3.0, 3.0)  # pushing a wrist turns its forearm, which undoes a part


@dataclass(frozen=True)
class Build:
    """The proportions of a body, as one of its arms sees them."""

    shoulder: Vector
    collarbone: Vector  # from its root to the shoulder
    upper_arm: float  # the forearm is the rest of 1
    hand: float
    fingers: bool  # whether they can curl
    hanging: Vector  # the wrist at rest, from the shoulder
    torso: DepthMap
    head: DepthMap
    head_pivot: Vector
    head_side: float
    chin: Vector

    @cached_property
    def closest(self) -> float:
        """That the wrist can come to the shoulder."""
        both = 2 * self.upper_arm * (1 - self.upper_arm)
        return math.sqrt(1 - both * (1 - math.cos(math.radians(_MOST_BEND))))

    def shoulder_after(self, clavicle: Quaternion) -> Vector:
        (x, y, z), (a, b, c) = self.shoulder, self.collarbone
        i, j, k = rotate(clavicle, self.collarbone)
        return x - a + i, y - b + j, z - c + k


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
    head: Quaternion = UNTURNED,
    clip: ClipArm | None = None,
    room: float = math.inf,
) -> Joints:
    """`shoulder` and `head` are as they are now. The hand stays within `room` of the midline."""
    wanted = product(about(X, -arm.pitch), about(Y, arm.yaw), about(Z, -arm.twist), _HANDSHAKE)
    shape, share, firmness = hand_shape(arm), clip.weight if clip else 0.0, 1.0
    x, y, z = _place(build, arm, head, room)
    if clip:
        a, b, c = _fit(build, clip.wrist, room)
        x, y, z = x + (a - x) * share, y + (b - y) * share, z + (c - z) * share
        shape = [own + (other - own) * share for own, other in zip(shape, clip.shape, strict=True)]
        firmness -= share * ramp(0.0, -0.2, c)  # a clip may put a hand behind the back or head
    points = extremities(shape if build.fingers else _FLAT, build.hand)
    obstacles = _Obstacles(build, shoulder, head)
    # First the hand is moved as it is, which is all that most poses need.
    hand = rotate_all(wanted, points)
    tip = shoulder[0] + x + max(point[0] for point in hand)
    x -= min(_soft_excess(tip - room), 0.25) * ramp(-0.8, -0.55, y) * (1 - share)
    z += obstacles.depth_of((x, y, z), hand) * (1 - share)
    z = max(z, build.closest - (x * x + y * y) / (2 * build.closest))  # round the shoulder's front
    wrist, bend, offset = _within_reach(build.upper_arm, (x, y, z))
    aim = aim_at(wrist)
    swivel = _natural_swivel(aim, wrist, rotate(wanted, X))
    swivel += (clip.swivel - swivel) * share if clip else 0.0
    swivel += _elbow_lift(build, obstacles, aim, swivel, offset) * firmness
    upper = product(aim, about(X, swivel), about(Y, offset))
    turn = within_range(twist_and_swing(product(about(Y, bend), inverse(upper), wanted)))
    if clip:
        a, b, c = (own + (to - own) * share for own, to in zip(turn, clip.turn, strict=True))
        turn = a, b, c
    # Then the arm as it has come out, since it may not reach so far or the wrist turn so much.
    at_wrist = product(about(X, turn[0]), swing(turn[1], turn[2]))
    for gain in _GAINS:
        forearm = product(upper, about(Y, -bend))
        hand = rotate_all(product(forearm, at_wrist), points)
        hand.append(rotate(forearm, ((build.upper_arm - 1) / 3, 0.0, 0.0)))
        if (depth := obstacles.depth_of(wrist, hand) * firmness - _TOUCH) <= 0:
            break
        z += gain * depth * max(math.hypot(x, y, z), 1.0)  # a target out of reach must move farther
        wrist, bend, offset = _within_reach(build.upper_arm, (x, y, z))
        upper = product(aim_at(wrist), about(X, swivel), about(Y, offset))
    return Joints(upper, bend, turn, shape)


def _elbow_lift(
    build: Build, obstacles: "_Obstacles", aim: Quaternion, swivel: float, offset: float
) -> float:
    """The degrees that bring the elbow out of the torso, or as far out as it hangs at rest."""
    lift = 0.0
    for _ in range(2):
        upper = product(aim, about(X, swivel + lift), about(Y, offset))
        if not (depth := obstacles.elbow_depth(rotate(upper, (build.upper_arm, 0.0, 0.0)))):
            break
        lift += 150 * depth
    return min(lift, max(_MOST_SWIVEL - swivel, 0.0))


def within_range(turn: Vector) -> Vector:
    """What a wrist can do of this. Near a half turn it lets go, since there the way round flips."""
    twist, deviation, flexion = turn
    held = ramp(180, 130, math.hypot(deviation, flexion))
    strain = math.hypot(deviation / _MOST_DEVIATION, flexion / _MOST_FLEXION)
    scale = held * (1 - _soft_excess(strain - 1, 0.25) / max(strain, 0.5))
    twist = max(-_MOST_TWIST, min(twist, _MOST_TWIST)) * ramp(180, 130, abs(twist))
    return twist * held, deviation * scale, flexion * scale


def overreach(reach: float) -> float:
    """How far to ask for, to get this reach from an elbow that is slow to straighten."""
    if reach <= _SOFT_REACH:
        return reach
    give = _LONGEST - _SOFT_REACH
    return _SOFT_REACH - give * math.log(max((_LONGEST - reach) / give, 0.03))


def _soft_excess(value: float, knee: float = 0.05) -> float:
    """`max(value, 0)`, with its corner rounded."""
    return value if value > knee else max(value + knee, 0.0) ** 2 / (4 * knee)


def _place(build: Build, arm: Arm, head: Quaternion, room: float) -> Vector:
    """Where the wrist belongs on this body, from its shoulder."""
    x, y, z = _fit(build, (arm.out, arm.up, arm.forward), room)
    low, (a, b, c) = ramp(-0.35, HANGING.up, arm.up), build.hanging
    x += low * (a - HANGING.out + SHOULDER_OUT)
    y, z = y + low * (b - HANGING.up), z + low * (c - HANGING.forward)
    z += (1 - low) * 0.7 * max(-0.1, min(build.torso.at(0.0, -0.25) - _CHEST_FORWARD, 0.3))
    if arm.chin:
        (a, b, c), (i, j, k) = build.chin, build.head_pivot
        a, b, c = rotate(head, (a - i, b - j, c - k))
        size = build.hand / _HAND  # a smaller hand needs its wrist nearer, to touch
        x += arm.chin * (a + i + size * arm.out - build.shoulder[0] - x)
        y += arm.chin * (b + j + size * (arm.up - CHIN[1]) - y)
        z += arm.chin * (c + k + size * (arm.forward - CHIN[2]) - z)
    return x, y, z


def _fit(build: Build, wrist: Vector, room: float) -> Vector:
    """The midline and the shoulder stay what they are. A raised hand is beside the face."""
    (out, up, forward), shoulder = wrist, build.shoulder[0]
    x = out + (shoulder - SHOULDER_OUT) * max(0.0, min(out / SHOULDER_OUT, 1.0))
    usual = shoulder + _RAISED_OUT
    beside = max(min(usual, room - 0.62 * build.hand), build.head_side + 0.4 * build.hand)
    x += (beside - usual) * ramp(-0.35, -0.05, up) * max(0.0, min(x / usual, 1.0))
    return x - shoulder, up, forward


def _within_reach(upper: float, wrist: Vector) -> tuple[Vector, float, float]:
    """The nearest wrist that can be, the elbow's bend, and the upper arm's angle from the line."""
    (x, y, z), lower = wrist, 1 - upper
    reach = distance = math.hypot(x, y, z)
    give = _LONGEST - _SOFT_REACH
    if reach > _SOFT_REACH:
        reach = _LONGEST - give * math.exp((_SOFT_REACH - reach) / give)
    bend = math.acos(min((reach**2 - upper**2 - lower**2) / (2 * upper * lower), 1.0))
    offset = math.atan2(lower * math.sin(bend), upper + lower * math.cos(bend))
    scale = reach / distance
    return (x * scale, y * scale, z * scale), math.degrees(bend), math.degrees(offset)


def _natural_swivel(aim: Quaternion, wrist: Vector, fingers: Vector) -> float:
    """The elbow is a little out, and more so if that brings the forearm in line with the hand."""
    x, y, z = rotate(aim, Y)
    inward = -(x * fingers[0] + y * fingers[1] + z * fingers[2])
    return 14 + 16 * inward + 10 * ramp(0.0, -0.35, wrist[0])


class _Obstacles:
    def __init__(self, build: Build, shoulder: Vector, head: Quaternion) -> None:
        self._build, self._shoulder, self._to_head = build, shoulder, inverse(head)

    def depth_of(self, wrist: Vector, points: list[Vector]) -> float:
        """How far forward a wrist must come, with these points around it."""
        (x, y, z), (a, b, c) = wrist, self._shoulder
        x, y, z = x + a, y + b, z + c
        placed = [(x + a, y + b, z + c - _FINGER_RADIUS) for a, b, c in points]
        placed.append((x, y, z - _WRIST_RADIUS))
        torso, head, (a, b, c) = self._build.torso, self._build.head, self._build.head_pivot
        depths = [torso.at(x, y) - z for x, y, z in placed if z < torso.front]
        near = [(x - a, y - b, z - c) for x, y, z in placed if y > head.lowest - 0.15]
        near = rotate_all(self._to_head, near) if near else []
        depths += [head.at(x + a, y + b) - z - c for x, y, z in near if z + c < head.front]
        return max([0.0, _FARTHEST_BACK - z, *depths])

    def elbow_depth(self, elbow: Vector) -> float:
        build, (x, y, z), (a, b, c) = self._build, elbow, self._shoulder
        inside = build.torso.at(x + a, y + b) + _ELBOW_RADIUS - z - c
        return max(min(build.hanging[0] * build.upper_arm - x, inside), 0.0)
