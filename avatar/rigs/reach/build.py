"""The proportions of a body: where a pose's wrist belongs on it, and what is in a hand's way."""

from dataclasses import dataclass

from avatar.pose import CHIN, Arm
from avatar.rigs.quaternions import (
    Quaternion,
    Vector,
    inverse,
    minus,
    mix,
    plus,
    ramp,
    rotate,
    rotate_all,
)
from avatar.rigs.reach.depth_map import DepthMap

HANGING = Arm()
# Of the typical body that poses are written for.
SHOULDER_OUT, _CHEST_FORWARD, _HAND = 0.29, 0.2, 0.36

_RAISED_OUT = 0.2  # how far outside the shoulder a waving wrist is
_WRIST_RADIUS, _ELBOW_RADIUS, _FINGER_RADIUS = 0.05, 0.06, 0.03
_FARTHEST_BACK = -0.25
_CHIN_TO_LIP, _JAW_SLOPE = 0.01, 2.5


@dataclass(frozen=True)
class Build:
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

    def shoulder_after(self, clavicle: Quaternion) -> Vector:
        return plus(minus(self.shoulder, self.collarbone), rotate(clavicle, self.collarbone))

    def place(self, arm: Arm, head: Quaternion, room: float) -> Vector:
        """Where the wrist belongs on this body, from its shoulder."""
        # Low down it moves towards this body's own rest, and higher up forward of its own chest.
        lower = minus(self.hanging, (HANGING.out - SHOULDER_OUT, HANGING.up, HANGING.forward))
        deeper = 0.7 * max(-0.1, min(self.torso.at(0.0, -0.25) - _CHEST_FORWARD, 0.3))
        offset = mix((0.0, 0.0, deeper), lower, ramp(-0.35, HANGING.up, arm.up))
        wrist = plus(self.fit(arm[:3], room), offset)
        if not arm.chin:
            return wrist
        chin = self._chin_after(head)
        # A smaller hand needs its wrist nearer, to touch.
        at_chin = plus(chin, mix((0.0, 0.0, 0.0), minus(arm[:3], CHIN), self.hand / _HAND))
        return mix(wrist, minus(at_chin, (self.shoulder[0], 0.0, 0.0)), arm.chin)

    def fit(self, wrist: Vector, room: float) -> Vector:
        """The midline and the shoulder stay what they are. A raised hand is beside the face."""
        (out, up, forward), shoulder = wrist, self.shoulder[0]
        out += (shoulder - SHOULDER_OUT) * max(0.0, min(out / SHOULDER_OUT, 1.0))
        usual = max(shoulder, 0.0) + _RAISED_OUT
        beside = max(min(usual, room - 0.62 * self.hand), self.beside_face)
        out += (beside - usual) * ramp(-0.35, -0.05, up) * max(0.0, min(out / usual, 1.0))
        return out - shoulder, up, forward

    @property
    def beside_face(self) -> float:
        """How far out a raised wrist must be, for an open hand to leave the face clear."""
        return self.head_side + 0.4 * self.hand

    def over_mouth(self, wrist: Vector, around: list[Vector], head: Quaternion) -> float:
        """How far down a wrist must go, for these points around it to pass below the mouth."""
        (x, y, _), lips = minus(wrist, self._chin_after(head)), 0.35 * self.head_side
        above = max(y + b - _JAW_SLOPE * max(abs(x + a) - lips, 0.0) for a, b, _ in around)
        return max(above - _CHIN_TO_LIP, 0.0) * ramp(0.45, 0.05, y)  # a high hand passes above it

    def _chin_after(self, head: Quaternion) -> Vector:
        return plus(self.head_pivot, rotate(head, minus(self.chin, self.head_pivot)))

    def hand_depth(self, wrist: Vector, around: list[Vector], head: Quaternion) -> float:
        """How far forward a wrist must come, with these points around it, to clear the body."""
        x, y, z = wrist
        points = [(x + a, y + b, z + c - _FINGER_RADIUS) for a, b, c in around]
        points.append((x, y, z - _WRIST_RADIUS))
        depths = [0.0, _FARTHEST_BACK - z]
        depths += [self.torso.at(x, y) - z for x, y, z in points if z < self.torso.front]
        if high := [minus(p, self.head_pivot) for p in points if p[1] > self.head.lowest - 0.15]:
            points = [plus(point, self.head_pivot) for point in rotate_all(inverse(head), high)]
            depths += [self.head.at(x, y) - z for x, y, z in points if z < self.head.front]
        return max(depths)

    def elbow_depth(self, shoulder: Vector, upper_arm: Quaternion) -> float:
        """How far the elbow is in the torso. As far out as it hangs at rest, it counts as clear."""
        elbow = rotate(upper_arm, (self.upper_arm, 0.0, 0.0))
        x, y, z = plus(shoulder, elbow)
        inside = self.torso.at(x, y) + _ELBOW_RADIUS - z
        return max(min(self.hanging[0] * self.upper_arm - elbow[0], inside), 0.0)
