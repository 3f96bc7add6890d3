"""Moves a model's head, upper body and arms with the pose."""

import math

import numpy as np

from avatar.pose import Head, Pose
from avatar.rigs import clips
from avatar.rigs.joints import SIDES, shoulder_lift, torso_rotations
from avatar.rigs.maths import FORWARD, UP, Array, apply, from_quaternions
from avatar.rigs.model.body.arm import ModelArm
from avatar.rigs.model.body.humanoid import Bones
from avatar.rigs.model.body.skeleton import Rotations, Skeleton
from avatar.rigs.model.mesh import Mesh
from avatar.rigs.quaternions import UNTURNED, Quaternion, product


class Posture:
    def __init__(self, skeleton: Skeleton, bones: Bones, mesh: Mesh) -> None:
        self._skeleton, self._bones, tree = skeleton, bones, skeleton.tree
        # The node that each joint's angles go to: a missing bone passes them to a neighbour.
        waist = bones.get("spine", bones.get("chest", bones.get("hips", tree.root)))
        head = bones.get("head", bones.get("neck", tree.root))
        self._driven = {"spine": waist, "chest": bones.get("chest", waist)}
        self._driven |= {"neck": bones.get("neck", head), "head": head}
        self.arms = {
            side: ModelArm(tree, bones, mesh, side, sign)
            for side, sign in SIDES
            if side + "UpperArm" in bones
        }
        self._size = float(np.ptp(mesh.points[:, 1]))
        if "head" in bones and "hips" in bones:
            self._size = math.dist(*tree.positions[[bones["head"], bones["hips"]]])

    def moves(self, pose: Pose, head: Head, others: Rotations, room: float = math.inf) -> Array:
        """How every node moves. `others` are the rotations of the eyes and the jaw.

        Hands stay within `room` of the body's midline, as far as they can.
        """
        body, played = pose.body, clips.play(pose.clips)
        joints, lift = torso_rotations(head, body, played.angles), shoulder_lift(body)
        torso: dict[int, Quaternion] = {}
        for bone, node in self._driven.items():
            torso[node] = product(joints[bone], torso.get(node, UNTURNED))
        nodes, rotations = list(torso), [np.array(list(torso.values()))]
        waist, turn = self._driven["spine"], product(joints["neck"], joints["head"])
        shifts = {waist: self._size * (0.03 * body.lean * FORWARD + 0.003 * body.breath * UP)}
        for (side, sign), wanted, clip in zip(SIDES, pose.arms, played.arms, strict=True):
            if (arm := self.arms.get(side)) is None:  # so the whole figure bobs
                shifts[waist] += 0.01 * self._size * lift * UP
                continue
            nodes += arm.nodes
            free = room - sign * math.radians(body.sway) * 0.55 * self._size  # at a hand's height
            rotations.append(arm.rotations(wanted, joints[side + "Shoulder"], turn, clip, free))
            if side + "Shoulder" not in self._bones:
                shifts[arm.nodes[0]] = 0.05 * self._size * lift * UP
        matrices = from_quaternions(np.concatenate(rotations))
        return self._skeleton.moves(others | dict(zip(nodes, matrices, strict=True)), shifts)

    def recentre(self, moves: Array, share: float) -> None:
        """Shifts the whole figure, so that a clip's lean does not take the face out of frame."""
        neck = self._driven["neck"]
        rest = self._skeleton.tree.positions[neck]
        moves[:, 0, 3] -= share * (apply(moves[neck], rest)[0] - rest[0])
