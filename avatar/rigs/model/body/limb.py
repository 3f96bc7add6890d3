"""The bones of one arm, and how far each is from VRM's T-pose when the skeleton is at rest."""

import math
import re

import numpy as np

from avatar.rigs.maths import Array
from avatar.rigs.model.body.humanoid import Bones
from avatar.rigs.model.gltf.nodes import Tree
from avatar.rigs.quaternions import (
    Quaternion,
    Vector,
    X,
    about,
    between,
    inverse,
    product,
    rotate,
    twist_and_swing,
)
from avatar.rigs.reach.fingers import FINGERS, T_POSE_THUMB
from avatar.rigs.reach.solver import ELBOW_TWIST

_DIGITS = {
    "index": r"index|finger1$",
    "middle": r"middle|(?<![a-z])[lr]?mid|finger2$",
    "ring": r"(?<!sp)ring|finger3$",
    "little": r"little|pinky|finger4$",
    "thumb": r"thumb|finger0$",
}
_VRM_JOINTS = ("Metacarpal", "Proximal", "Intermediate", "Distal")


class Limb:
    """Vectors and rotations are those of a left arm: a right one is mirrored."""

    def __init__(self, tree: Tree, bones: Bones, side: str, sign: int) -> None:
        self._tree, self.side, self.sign = tree, side, sign
        self.upper, self.lower, self.hand = _chain(bones, side)
        self.digits = _digits(tree, bones, side)
        upper, lower = self.span(self.upper, self.lower), self.span(self.lower, self.hand)
        self.length = math.hypot(*upper) + math.hypot(*lower)
        self.upper_share = math.hypot(*upper) / self.length
        # For each node, the rotation in the world's axes that would put it in the T-pose.
        self.to_t_pose = {self.upper: between(upper, X)}
        forearm = _aligned(self.to_t_pose[self.upper], lower, X)
        self.to_t_pose[self.hand] = self._palm(forearm)
        self.twists = self._twist_shares()
        twist = twist_and_swing(product(self.to_t_pose[self.hand], inverse(forearm)))[0]
        for node, share in self.twists.items():
            self.to_t_pose[node] = product(about(X, twist * share), forearm)
        for name, nodes in self.digits.items():
            self._straighten(nodes, T_POSE_THUMB if name == "thumb" else X)

    @staticmethod
    def find(tree: Tree, bones: Bones, side: str, sign: int) -> "Limb | None":
        """None if there is no upper arm, forearm and hand of about a limb's proportions."""
        if not bones.keys() >= {side + "UpperArm", side + "LowerArm", side + "Hand"}:
            return None
        upper, lower, hand = _chain(bones, side)
        first, second = np.linalg.norm(np.diff(tree.positions[[upper, lower, hand]].T), axis=0)
        joined = hand in tree.below(lower) and lower in tree.below(upper)
        return Limb(tree, bones, side, sign) if joined and first / 4 < second < first * 4 else None

    def vector(self, values: Array) -> Vector:
        x, y, z = values.tolist()
        return x * self.sign, y, z

    def span(self, start: int, end: int) -> Vector:
        return self.vector(self._tree.positions[end] - self._tree.positions[start])

    def _palm(self, forearm: Quaternion) -> Quaternion:
        knuckles = [self.span(self.hand, self.digits[f][0]) for f in FINGERS if f in self.digits]
        if len(knuckles) < 2:
            return forearm
        x, y, z = np.mean(knuckles[:3], axis=0).tolist()
        along = _aligned(forearm, (x, y, z), X)
        _, y, z = np.subtract(rotate(along, knuckles[0]), rotate(along, knuckles[-1]))
        return product(about(X, math.degrees(math.atan2(y, z))), along)

    def _twist_shares(self) -> dict[int, float]:
        """For the forearm and its twist bones, how much of the hand's twist each takes."""
        tree, forearm = self._tree, np.array(self.span(self.lower, self.hand))
        in_hand, carriers = set(tree.below(self.hand)), tree.above(self.hand)
        shares = {
            node: float(np.clip(forearm @ self.span(self.lower, node) / (forearm @ forearm), 0, 1))
            for node in tree.below(self.lower)[1:]
            if node not in in_hand and (node in carriers or "twist" in tree.names[node].lower())
        }
        # A bone's skin lies beyond its joint, so it twists more than its place alone would say.
        shares = {node: ELBOW_TWIST + 0.35 * place for node, place in shares.items()}
        return {self.lower: 0.33 if shares else ELBOW_TWIST, **shares}

    def _straighten(self, nodes: list[int], direction: Vector) -> None:
        rotation = self.to_t_pose[self.hand]
        for node, following in zip(nodes, [*nodes[1:], None], strict=True):
            # The last bone goes with the one before: exporters put its end anywhere.
            if following is not None:
                rotation = _aligned(rotation, self.span(node, following), direction)
            self.to_t_pose[node] = rotation


def _chain(bones: Bones, side: str) -> tuple[int, int, int]:
    return bones[side + "UpperArm"], bones[side + "LowerArm"], bones[side + "Hand"]


def _aligned(rotation: Quaternion, vector: Vector, direction: Vector) -> Quaternion:
    """The rotation, and then as little more as points the vector in this direction."""
    return product(between(rotate(rotation, vector), direction), rotation)


def _digits(tree: Tree, bones: Bones, side: str) -> dict[str, list[int]]:
    """Up to three joints of each. A hand of three fingers has an index, a middle and a ring."""
    free, found = tree.below(bones[side + "Hand"])[1:], {}
    for digit, pattern in _DIGITS.items():
        stated = [bones.get(side + digit.capitalize() + joint) for joint in _VRM_JOINTS]
        nodes = [node for node in stated if node in free] or [
            node
            for node in free
            if re.search(pattern, name := re.sub(r"_\d\d+$", "", tree.names[node][:200].lower()))
            and (digit == "thumb" or "carpal" not in name)
        ][:1]
        if nodes:
            while len(nodes) < 3 and len(tree.children[nodes[-1]]) == 1:
                nodes += tree.children[nodes[-1]]
            found[digit] = nodes[:3]
            free = [node for node in free if node not in nodes]
    thumb = {"thumb": found.pop("thumb")} if "thumb" in found else {}
    return dict(zip(FINGERS, found.values(), strict=False)) | thumb
