"""A pose as the angles of a humanoid's joints, for 3D models and VMC alike."""

from avatar.pose import Body, Head

Angles = tuple[float, float, float]  # yaw, pitch and roll in degrees, as in `avatar.pose`

SIDES = (("left", 1), ("right", -1))  # and the sign of X on that side

_NECK_SHARE = 0.35
_LEAN_DEGREES, _BREATH_DEGREES, _SHRUG_DEGREES = 9.0, 0.8, 13.0


def shoulder_lift(body: Body) -> float:
    return body.shrug * (1 if body.shrug > 0 else 0.6) + 0.1 * body.breath


def joint_angles(head: Head, body: Body) -> dict[str, Angles]:
    """By VRM's names for the bones, each against its parent."""
    lean, breath = _LEAN_DEGREES * body.lean, _BREATH_DEGREES * body.breath
    angles = {"spine": (0.0, -lean, body.sway), "chest": (0.0, breath, 0.0)}
    # The head stays level as the body leans, so that the eyes stay on the viewer.
    for bone, share in ("neck", _NECK_SHARE), ("head", 1 - _NECK_SHARE):
        angles[bone] = head.yaw * share, (head.pitch + lean - breath) * share, head.roll * share
    for side, sign in SIDES:
        roll = sign * _SHRUG_DEGREES * shoulder_lift(body)
        angles[side + "Shoulder"], angles[side + "UpperArm"] = (0.0, 0.0, -roll), (0.0, 0.0, roll)
    return angles
