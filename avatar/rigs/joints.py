"""A pose as the rotations of a humanoid's joints, for 3D models and VMC alike."""

from collections.abc import Mapping, Sequence

from avatar.pose import Body, Head
from avatar.rigs.maths import euler_quaternion
from avatar.rigs.quaternions import Quaternion

SIDES = (("left", 1), ("right", -1))  # and the sign of X on that side

_NECK_SHARE = 0.35
_LEAN_DEGREES, _BREATH_DEGREES, _SHRUG_DEGREES = 9.0, 0.8, 13.0


def shoulder_lift(body: Body) -> float:
    return body.shrug * (1 if body.shrug > 0 else 0.6) + 0.1 * body.breath


def torso_rotations(
    head: Head, body: Body, added: Mapping[str, Sequence[float]]
) -> dict[str, Quaternion]:
    """By VRM's names for the bones, each against its parent. `added` are a clip's angles."""
    lean, breath = _LEAN_DEGREES * body.lean, _BREATH_DEGREES * body.breath
    angles = {"spine": (0.0, -lean, body.sway), "chest": (0.0, breath, 0.0)}
    # The head stays level as the body leans, so that the eyes stay on the viewer.
    for bone, share in ("neck", _NECK_SHARE), ("head", 1 - _NECK_SHARE):
        angles[bone] = head.yaw * share, (head.pitch + lean - breath) * share, head.roll * share
    for side, sign in SIDES:
        angles[side + "Shoulder"] = 0.0, 0.0, -sign * _SHRUG_DEGREES * shoulder_lift(body)
    for bone, (yaw, pitch, roll) in added.items():
        own = angles[bone]
        angles[bone] = own[0] + yaw, own[1] + pitch, own[2] + roll
    return {bone: euler_quaternion(*three) for bone, three in angles.items()}
