"""One arm of a model: how it hangs, and how its nodes follow the solver."""

import math

import numpy as np

from avatar.pose import Arm
from avatar.rigs.maths import Array, unit
from avatar.rigs.model.body.humanoid import Bones
from avatar.rigs.model.body.limb import Limb
from avatar.rigs.model.body.measure import measure
from avatar.rigs.model.gltf.nodes import Tree
from avatar.rigs.model.mesh import Mesh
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
    mirrored,
    product,
    rotate,
    swing,
)
from avatar.rigs.reach.fingers import FINGERS, finger_rotations
from avatar.rigs.reach.solver import ClipArm, activity, solve

_SHOULDER_DROP_DEGREES = 5.0
_FINGER_CURL_DEGREES = 17.0
_FINGER_VERTICES = 4
_AXES = (1.0, 0.0, 0.0, 0.0), (0.0, 1.0, 0.0, 0.0), (0.0, 0.0, 1.0, 0.0), UNTURNED


class ModelArm:
    def __init__(self, tree: Tree, bones: Bones, mesh: Mesh, side: str, sign: int) -> None:
        self._tree, self._sign = tree, sign
        self._upper, self._clavicle = bones[side + "UpperArm"], bones.get(side + "Shoulder")
        self._drop = UNTURNED
        # The upper arm's rotation is against the chest, and the others against their parents.
        rest = {self._upper: UNTURNED} | self._lowered(bones, mesh, side)
        self.limb = limb = Limb.find(tree, bones, side, sign)
        if limb and not mesh.following(tree.below(limb.upper)).any():
            self.limb = limb = None
        # Where a finger has no skin of its own the hand is a mitten, which curling would crumple.
        fingers = [nodes for name, nodes in limb.digits.items() if name != "thumb"] if limb else []
        if limb and any(mesh.following(nodes).sum() < _FINGER_VERTICES for nodes in fingers):
            limb.digits.clear()
        driven = self._bind(limb) if limb else []
        self.nodes = list(dict.fromkeys([*driven, *rest]))
        self._rest = np.array([rest.get(node, UNTURNED) for node in self.nodes])
        self._hanging = rest[self._upper]
        if limb:
            upper = mirrored(self._hanging, sign)
            lower = product(upper, mirrored(rest.get(limb.lower, UNTURNED), sign))
            elbow = rotate(upper, limb.span(limb.upper, limb.lower))
            wrist = np.add(elbow, rotate(lower, limb.span(limb.lower, limb.hand))) / limb.length
            self.build = measure(tree, bones, mesh, limb, tuple(wrist.tolist()))
        if self._clavicle is not None:
            self.nodes.append(self._clavicle)

    def rotations(
        self, arm: Arm, shrug: Quaternion, head: Quaternion, clip: ClipArm | None, room: float
    ) -> Array:
        """A quaternion for each of `nodes`, of any length. `room` is in the model's units."""
        rotations = np.empty((len(self.nodes), 4))
        rotations[: len(self._rest)] = self._rest
        clavicle = UNTURNED if self._clavicle is None else product(shrug, self._drop)
        share = activity(arm)
        share += (1 - share) * min(4 * clip.weight, 1) if clip else 0
        upper = self._hanging
        if share and (limb := self.limb):
            sign = self._sign
            shoulder = self.build.shoulder_after(mirrored(clavicle, sign))
            joints = solve(
                self.build, arm, shoulder, mirrored(head, sign), clip, room / limb.length
            )
            twist, fingers = joints.turn[0], finger_rotations(joints.shape)
            local = [joints.upper_arm, *(about(X, twist * added) for added in self._twists)]
            local[1] = product(about(Y, -joints.bend), local[1])
            local[-1] = product(local[-1], swing(*joints.turn[1:]))
            local += [fingers[index] for index in self._fingers]
            posed = np.empty_like(self._rest)
            posed[: len(local)] = (self._to_nodes @ np.array(local)[..., None])[..., 0]
            posed[len(local) :] = UNTURNED
            if share < 1:
                signs = np.copysign(share, (posed * self._rest).sum(1, keepdims=True))
                posed = self._rest * (1 - share) + posed * signs
            rotations[: len(posed)], upper = posed, tuple(posed[0].tolist())
        rotations[0] = product(inverse(clavicle), upper)
        if self._clavicle is not None:
            rotations[-1] = clavicle
        return rotations

    def _bind(self, limb: Limb) -> list[int]:
        """The nodes that the solver drives. Prepares to turn its rotations into theirs."""
        digits = [(*FINGERS, "thumb").index(name) for name in limb.digits]
        chains = list(limb.digits.values())
        self._fingers = [
            3 * digit + joint
            for digit, chain in zip(digits, chains, strict=True)
            for joint in range(len(chain))
        ]
        twists = limb.twists | {limb.hand: 1.0}
        nodes = [limb.upper, *twists, *(node for chain in chains for node in chain)]
        parents = {
            node: next((n for n in self._tree.above(node) if n in limb.to_t_pose), -1)
            for node in nodes
        }
        self._twists = [share - twists.get(parents[node], 0) for node, share in twists.items()]
        # Multiplying by a fixed quaternion on each side, and mirroring, is one 4x4 matrix.
        sandwiches = [
            (inverse(limb.to_t_pose.get(parents[node], UNTURNED)), limb.to_t_pose[node])
            for node in nodes
        ]
        self._to_nodes = np.array(
            [
                [mirrored(product(before, axis, after), self._sign) for axis in _AXES]
                for before, after in sandwiches
            ]
        ).transpose(0, 2, 1)
        return nodes

    def _lowered(self, bones: Bones, mesh: Mesh, side: str) -> dict[int, Quaternion]:
        tree, arm, sign = self._tree, self._upper, self._sign
        elbow = bones.get(side + "LowerArm", next(iter(tree.children[arm]), None))
        along = (sign, 0.0, 0.0) if elbow is None else self._direction(arm, elbow)
        spread = self._spread(bones, mesh)
        hanging = (sign * spread, -1.0, -0.04)
        if along[1] < 0.05 - 1 / math.hypot(*hanging) or not any(along):
            return {}
        if along[1] > -0.4:
            self._drop = about(Z, -sign * _SHOULDER_DROP_DEGREES)
        rest = {arm: between(along, hanging)}
        if elbow is None or (hand := bones.get(side + "Hand")) is None:
            return rest
        x, _, z = forearm = self._direction(elbow, hand)
        bent = rotate(inverse(rest[arm]), (sign * spread * 0.7, -1.0, 0.22))
        rest[elbow] = between(forearm, bent)
        across = max(math.hypot(x, z), 1e-9)
        curl = about((z / across, 0.0, -x / across), _FINGER_CURL_DEGREES)
        for finger in tree.children[hand]:
            if "thumb" not in tree.names[finger].lower():
                rest |= dict.fromkeys(tree.below(finger), curl)
        return rest

    def _direction(self, start: int, end: int) -> Vector:
        x, y, z = unit(self._tree.positions[end] - self._tree.positions[start]).tolist()
        return x, y, z

    def _spread(self, bones: Bones, mesh: Mesh) -> float:
        """How far out the arm hangs, per unit of its drop, so that the hand clears the hips."""
        tree, arm = self._tree, self._upper
        limb = tree.below(arm)
        length = np.linalg.norm(tree.positions[limb] - tree.positions[arm], axis=1).max()
        head = tree.below(bones["head"]) if "head" in bones else []
        outward, height = (
            mesh.points[~mesh.following(limb + head), :2] - tree.positions[arm, :2]
        ).T
        beside = (-length < height) & (height < -0.6 * length)
        needed = (self._sign * outward[beside] / -height[beside]).max(initial=0) + 0.1
        return float(np.clip(needed, 0.17, 0.45))
