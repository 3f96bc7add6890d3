"""Lowers a model's arms from its bind pose, and moves its head and upper body with the pose."""

import math

import numpy as np

from avatar.pose import Body, Head
from avatar.rigs.joints import SIDES, joint_angles, shoulder_lift
from avatar.rigs.maths import FORWARD, IDENTITY, LEFT, UP, Array, about, between, from_euler, unit
from avatar.rigs.model.body.humanoid import Bones
from avatar.rigs.model.body.skeleton import Rotations, Skeleton
from avatar.rigs.model.mesh import Mesh

_SHOULDER_DROP_DEGREES = 5.0
_FINGER_CURL_DEGREES = 17.0


class Posture:
    def __init__(self, skeleton: Skeleton, bones: Bones, mesh: Mesh) -> None:
        self._skeleton, self._bones = skeleton, bones
        # The node that each joint's angles go to: a missing bone passes them to a neighbour.
        waist = bones.get("spine", bones.get("chest", bones.get("hips", skeleton.tree.root)))
        head = bones.get("head", bones.get("neck", skeleton.tree.root))
        self._driven = {"spine": waist, "chest": bones.get("chest", waist)}
        self._driven |= {"neck": bones.get("neck", head), "head": head}
        self._rest: Rotations = {}
        for side, sign in SIDES:
            if (pair := {side + "Shoulder", side + "UpperArm"}) <= bones.keys():
                self._driven |= {bone: bones[bone] for bone in pair}
            self._lower_arm(side, sign, mesh)
        self._size = float(np.ptp(mesh.points[:, 1]))
        if "head" in bones and "hips" in bones:
            self._size = math.dist(*skeleton.tree.positions[[bones["head"], bones["hips"]]])

    def moves(self, head: Head, body: Body, others: Rotations) -> Array:
        """How every node moves. `others` are the rotations of the eyes and the jaw."""
        rotations, lift = self._rest | others, shoulder_lift(body)
        for bone, angles in joint_angles(head, body).items():
            if (node := self._driven.get(bone)) is not None:
                rotations[node] = from_euler(*angles) @ rotations.get(node, IDENTITY)
        waist = self._driven["spine"]
        shifts = {waist: self._size * (0.03 * body.lean * FORWARD + 0.003 * body.breath * UP)}
        for side, _ in SIDES:
            if (arm := self._bones.get(side + "UpperArm")) is None:  # so the whole figure bobs
                shifts[waist] += 0.01 * self._size * lift * UP
            elif side + "Shoulder" not in self._bones:
                rotations.setdefault(arm, IDENTITY)
                shifts[arm] = 0.05 * self._size * lift * UP
        return self._skeleton.moves(rotations, shifts)

    def _lower_arm(self, side: str, sign: int, mesh: Mesh) -> None:
        if side + "UpperArm" not in self._bones:
            return
        tree, arm = self._skeleton.tree, self._bones[side + "UpperArm"]
        elbow = self._bones.get(side + "LowerArm", next(iter(tree.children[arm]), None))
        start = tree.positions[arm]
        along = sign * LEFT if elbow is None else unit(tree.positions[elbow] - start)
        spread = self._spread(arm, sign, mesh)
        hanging = unit(np.array([sign * spread, -1, -0.04]))
        if along[1] < hanging[1] + 0.05 or not along.any():
            return
        dropped = IDENTITY
        if side + "Shoulder" in self._bones and along[1] > -0.4:
            dropped = about(FORWARD, -sign * _SHOULDER_DROP_DEGREES)
            self._rest[self._bones[side + "Shoulder"]] = dropped
        lowered = between(along, hanging)
        self._rest[arm] = dropped.T @ lowered
        if elbow is None or (hand := self._bones.get(side + "Hand")) is None:
            return
        forearm = unit(tree.positions[hand] - tree.positions[elbow])
        bent = unit(np.array([sign * spread * 0.7, -1, 0.22]))
        self._rest[elbow] = between(forearm, bent @ lowered)
        curl = about(unit(np.cross(UP, forearm)), _FINGER_CURL_DEGREES)
        for finger in tree.children[hand]:
            if "thumb" not in tree.names[finger].lower():
                self._rest |= dict.fromkeys(tree.below(finger), curl)

    def _spread(self, arm: int, sign: int, mesh: Mesh) -> float:
        """How far out the arm hangs, per unit of its drop, so that the hand clears the hips."""
        tree = self._skeleton.tree
        limb = tree.below(arm)
        length = np.linalg.norm(tree.positions[limb] - tree.positions[arm], axis=1).max()
        head = tree.below(self._bones["head"]) if "head" in self._bones else []
        outward, height = (
            mesh.points[~mesh.following(limb + head), :2] - tree.positions[arm, :2]
        ).T
        beside = (-length < height) & (height < -0.6 * length)
        needed = (sign * outward[beside] / -height[beside]).max(initial=0) + 0.1
        return float(np.clip(needed, 0.17, 0.45))
