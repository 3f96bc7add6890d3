"""Stands a model at ease, and moves its head and upper body with the pose."""

import numpy as np

from avatar.pose import Body, Head
from avatar.rigs.maths import FORWARD, LEFT, UP, Array, about, between, turn, unit
from avatar.rigs.model.body.humanoid import Bones
from avatar.rigs.model.body.skeleton import Skeleton, Turns
from avatar.rigs.model.mesh import Mesh

_SIDES = (("left", 1), ("right", -1))
_NECK_SHARE = 0.35
_LEAN_DEGREES = 9.0
_SHRUG_DEGREES = 13.0
_SHOULDER_DROP_DEGREES = 5.0
_FINGER_CURL_DEGREES = 17.0


class Posture:
    def __init__(self, skeleton: Skeleton, bones: Bones, mesh: Mesh) -> None:
        self._skeleton, self._bones = skeleton, bones
        self._at = {name: skeleton.tree.positions[node] for name, node in bones.items()}
        self._ease: Turns = {}
        for side, sign in _SIDES:
            self._lower_arm(side, sign, mesh)
        self._size = float(np.ptp(mesh.points[:, 1]))
        if "head" in bones and "hips" in bones:
            self._size = float(np.linalg.norm(self._at["head"] - self._at["hips"]))

    def moves(self, head: Head, body: Body, others: Turns) -> Array:
        """How every node moves. `others` are the turns of the eyes and the jaw."""
        bones, root = self._bones, self._skeleton.tree.root
        turns = self._ease | others

        def add(node: int, rotation: Array) -> None:
            turns[node] = rotation @ turns[node] if node in turns else rotation

        lean = _LEAN_DEGREES * body.lean
        waist = bones.get("spine", bones.get("chest", bones.get("hips", root)))
        add(waist, turn(pitch=-lean, roll=body.sway))
        add(bones.get("chest", waist), turn(pitch=0.8 * body.breath))
        # The head stays level as the body leans, so that the eyes stay on the viewer.
        angles = np.array([head.yaw, head.pitch + lean - 0.8 * body.breath, head.roll])
        if "neck" in bones:
            add(bones["neck"], turn(*angles * _NECK_SHARE))
            angles *= 1 - _NECK_SHARE
        add(bones.get("head", bones.get("neck", root)), turn(*angles))

        lift = body.shrug * (1 if body.shrug > 0 else 0.6) + 0.1 * body.breath
        shifts = {waist: self._size * (0.03 * body.lean * FORWARD + 0.003 * body.breath * UP)}
        for side, sign in _SIDES:
            arm = bones.get(side + "UpperArm")
            if side + "Shoulder" in bones and arm is not None:
                raised = about(FORWARD, sign * _SHRUG_DEGREES * lift)
                add(bones[side + "Shoulder"], raised)
                add(arm, raised.T)
            elif arm is not None:
                add(arm, np.eye(3))
                shifts[arm] = 0.05 * self._size * lift * UP
            else:  # no shoulders to raise, so the whole figure bobs
                shifts[waist] = shifts[waist] + 0.01 * self._size * lift * UP
        return self._skeleton.moves(turns, shifts)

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
        dropped = np.eye(3)
        if side + "Shoulder" in self._bones and along[1] > -0.4:
            dropped = about(FORWARD, -sign * _SHOULDER_DROP_DEGREES)
            self._ease[self._bones[side + "Shoulder"]] = dropped
        lowered = between(along, hanging)
        self._ease[arm] = dropped.T @ lowered
        if elbow is None or (hand := self._bones.get(side + "Hand")) is None:
            return
        forearm = unit(tree.positions[hand] - tree.positions[elbow])
        bent = unit(np.array([sign * spread * 0.7, -1, 0.22]))
        self._ease[elbow] = between(forearm, bent @ lowered)
        curl = about(unit(np.cross(UP, forearm)), _FINGER_CURL_DEGREES)
        for finger in tree.children[hand]:
            if "thumb" not in tree.names[finger].lower():
                self._ease |= dict.fromkeys(tree.below(finger), curl)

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
