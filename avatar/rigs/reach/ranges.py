"""What an elbow and a wrist can do. Each limit is eased into, so that nothing snaps against it."""

import math

from avatar.rigs.quaternions import Vector, ramp

_MOST_BEND = 152.0
_MOST_TWIST, _MOST_FLEXION, _MOST_DEVIATION = 110.0, 72.0, 48.0
_SOFT_REACH, _LONGEST = 0.96, 0.998  # between them the elbow straightens slowly, and never locks
_GIVE = _LONGEST - _SOFT_REACH


def soft_excess(value: float, knee: float) -> float:
    """`max(value, 0)`, with its corner rounded."""
    return value if value > knee else max(value + knee, 0.0) ** 2 / (4 * knee)


def clear_of_shoulder(upper_arm: float, wrist: Vector) -> Vector:
    """A wrist that is nearer than the elbow can fold goes round the front of the shoulder."""
    both = 2 * upper_arm * (1 - upper_arm)
    closest = math.sqrt(1 - both * (1 - math.cos(math.radians(_MOST_BEND))))
    x, y, z = wrist
    return x, y, max(z, closest - (x * x + y * y) / (2 * closest))


def within_reach(upper_arm: float, wrist: Vector) -> tuple[Vector, float, float]:
    """The nearest wrist that can be, the elbow's bend, and the upper arm's angle from the line."""
    (x, y, z), forearm = wrist, 1 - upper_arm
    reach = distance = math.hypot(x, y, z)
    if reach > _SOFT_REACH:
        reach = _LONGEST - _GIVE * math.exp((_SOFT_REACH - reach) / _GIVE)
    cosine = (reach**2 - upper_arm**2 - forearm**2) / (2 * upper_arm * forearm)
    bend = math.acos(max(-1.0, min(cosine, 1.0)))
    offset = math.atan2(forearm * math.sin(bend), upper_arm + forearm * math.cos(bend))
    scale = reach / distance
    return (x * scale, y * scale, z * scale), math.degrees(bend), math.degrees(offset)


def overreach(reach: float) -> float:
    """The distance for which `within_reach` gives this one."""
    if reach <= _SOFT_REACH:
        return reach
    return _SOFT_REACH - _GIVE * math.log(max((_LONGEST - reach) / _GIVE, 0.03))


def within_range(turn: Vector) -> Vector:
    """What a wrist can do of this. Near a half turn it lets go, since there the way round flips."""
    twist, deviation, flexion = turn
    held = ramp(180, 130, math.hypot(deviation, flexion))
    strain = math.hypot(deviation / _MOST_DEVIATION, flexion / _MOST_FLEXION)
    scale = held * (1 - soft_excess(strain - 1, knee=0.25) / max(strain, 0.5))
    twist = max(-_MOST_TWIST, min(twist, _MOST_TWIST)) * ramp(180, 130, abs(twist))
    return twist * held, deviation * scale, flexion * scale
