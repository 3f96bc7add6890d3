"""A typical adult in VRM's T-pose, for posing a model that is unknown, as over VMC."""

import math
from functools import cache

import numpy as np

from avatar.pose import CHIN, Pose
from avatar.rigs import clips
from avatar.rigs.joints import SIDES, torso_rotations
from avatar.rigs.maths import Array
from avatar.rigs.quaternions import (
    Quaternion,
    Vector,
    X,
    Y,
    about,
    inverse,
    mirrored,
    product,
    swing,
)
from avatar.rigs.reach.build import Build
from avatar.rigs.reach.depth_map import DepthMap
from avatar.rigs.reach.fingers import FINGERS, finger_rotations
from avatar.rigs.reach.solver import ELBOW_TWIST, solve

# In Unity's names, which the thumb of VRM 1.0 departs from.
_FINGER_BONES = [
    digit.capitalize() + joint
    for digit in (*FINGERS, "thumb")
    for joint in ("Proximal", "Intermediate", "Distal")
]
_FINGER_OFFSETS = (
    (0.065, 0.005, 0.02), (0.032, 0.0, 0.0), (0.02, 0.0, 0.0),
    (0.066, 0.005, 0.002), (0.036, 0.0, 0.0), (0.022, 0.0, 0.0),
    (0.065, 0.005, -0.014), (0.033, 0.0, 0.0), (0.02, 0.0, 0.0),
    (0.06, 0.003, -0.03), (0.029, 0.0, 0.0), (0.017, 0.0, 0.0),
    (0.008, -0.01, 0.015), (0.03, 0.0, 0.03), (0.019, 0.0, 0.019),
)  # fmt: skip
_ARM: dict[str, Vector] = {
    "Shoulder": (0.02, 0.11, -0.025), "UpperArm": (0.08, -0.01, 0.0),
    "LowerArm": (0.23, 0.0, 0.0), "Hand": (0.22, 0.0, 0.0),
    **dict(zip(_FINGER_BONES, _FINGER_OFFSETS, strict=True)),
}  # fmt: skip
# From each bone's parent, in metres.
OFFSETS: dict[str, Vector] = {
    "spine": (0.0, 0.05, 0.01), "chest": (0.0, 0.11, 0.0),
    "neck": (0.0, 0.13, -0.03), "head": (0.0, 0.075, 0.01),
    **{side + bone: (sign * x, y, z) for bone, (x, y, z) in _ARM.items() for side, sign in SIDES},
}  # fmt: skip

_LENGTH = _ARM["LowerArm"][0] + _ARM["Hand"][0]
_HANGING_DEGREES = 18.0  # out from the body, so as to clear most hips and skirts


def bone_rotations(pose: Pose) -> dict[str, Quaternion]:
    """Each against its parent."""
    played, build = clips.play(pose.clips), _build()
    rotations = torso_rotations(pose.head, pose.body, played.angles)
    head = product(rotations["neck"], rotations["head"])
    for (side, sign), arm, clip in zip(SIDES, pose.arms, played.arms, strict=True):
        clavicle = mirrored(rotations[side + "Shoulder"], sign)
        shoulder = build.shoulder_after(clavicle)
        joints = solve(build, arm, shoulder, mirrored(head, sign), clip)
        twist, deviation, flexion = joints.turn
        own = {
            "UpperArm": product(inverse(clavicle), joints.upper_arm),
            "LowerArm": product(about(Y, -joints.bend), about(X, twist * ELBOW_TWIST)),
            "Hand": product(about(X, twist * (1 - ELBOW_TWIST)), swing(deviation, flexion)),
            **dict(zip(_FINGER_BONES, finger_rotations(joints.shape), strict=True)),
        }
        rotations |= {side + bone: mirrored(rotation, sign) for bone, rotation in own.items()}
    return rotations


@cache
def _build() -> Build:
    x, y, z = (part / _LENGTH for part in _ARM["UpperArm"])
    hanging = math.radians(_HANGING_DEGREES)
    return Build(
        shoulder=(x + _ARM["Shoulder"][0] / _LENGTH, 0.0, 0.0),
        collarbone=(x, y, z),
        upper_arm=_ARM["LowerArm"][0] / _LENGTH,
        hand=0.34,
        fingers=True,
        hanging=(math.sin(hanging), -math.cos(hanging), 0.06),
        torso=DepthMap(_ellipsoid((0.0, -0.45, 0.03), (0.25, 0.65, 0.24))),
        head=DepthMap(_ellipsoid((0.0, 0.44, 0.0), (0.21, 0.27, 0.22))),
        head_pivot=(0.0, 0.24, 0.0),
        head_side=0.21,
        chin=CHIN,
    )


def _ellipsoid(centre: Vector, radii: Vector) -> Array:
    """The triangles of its front."""
    yaw, pitch = np.meshgrid(*[np.linspace(-math.pi / 2, math.pi / 2, 13)] * 2)
    grid = np.dstack([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)])
    a, b, c, d = grid[1:, 1:], grid[1:, :-1], grid[:-1, 1:], grid[:-1, :-1]
    return np.asarray(np.stack([a, b, c, b, c, d], axis=2).reshape(-1, 3, 3) * radii + centre)
