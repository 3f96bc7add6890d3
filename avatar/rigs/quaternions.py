"""Single vectors and rotations as tuples, which for one at a time are far faster than numpy."""

import math

from avatar.rigs.maths import TINY

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]  # x, y, z, w

X, Y, Z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
UNTURNED: Quaternion = (0.0, 0.0, 0.0, 1.0)

_HALF_RADIAN = math.pi / 360


def plus(first: Vector, second: Vector) -> Vector:
    return first[0] + second[0], first[1] + second[1], first[2] + second[2]


def minus(first: Vector, second: Vector) -> Vector:
    return first[0] - second[0], first[1] - second[1], first[2] - second[2]


def mix(start: Vector, end: Vector, share: float) -> Vector:
    (a, b, c), (x, y, z) = start, end
    return a + (x - a) * share, b + (y - b) * share, c + (z - c) * share


def about(axis: Vector, degrees: float) -> Quaternion:
    sine = math.sin(degrees * _HALF_RADIAN)
    return axis[0] * sine, axis[1] * sine, axis[2] * sine, math.cos(degrees * _HALF_RADIAN)


def product(first: Quaternion, *others: Quaternion) -> Quaternion:
    """As with matrices, the last is applied first."""
    x, y, z, w = first
    for a, b, c, d in others:
        x, y, z, w = (
            w * a + x * d + y * c - z * b,
            w * b - x * c + y * d + z * a,
            w * c + x * b - y * a + z * d,
            w * d - x * a - y * b - z * c,
        )
    return x, y, z, w


def inverse(rotation: Quaternion) -> Quaternion:
    x, y, z, w = rotation
    return -x, -y, -z, w


def mirrored(rotation: Quaternion, sign: int = -1) -> Quaternion:
    """The same rotation on the other side of the body, if `sign` is -1."""
    x, y, z, w = rotation
    return x, sign * y, sign * z, w


def rotate(rotation: Quaternion, vector: Vector) -> Vector:
    (x, y, z, w), (a, b, c) = rotation, vector
    i, j, k = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
    return a + w * i + y * k - z * j, b + w * j + z * i - x * k, c + w * k + x * j - y * i


def rotate_all(rotation: Quaternion, vectors: list[Vector]) -> list[Vector]:
    (a, b, c), (d, e, f), (g, h, i) = rotate(rotation, X), rotate(rotation, Y), rotate(rotation, Z)
    return [
        (a * x + d * y + g * z, b * x + e * y + h * z, c * x + f * y + i * z) for x, y, z in vectors
    ]


def between(start: Vector, end: Vector) -> Quaternion:
    """The shortest rotation from one direction to another. They may be of any length."""
    (a, b, c), (x, y, z) = start, end
    i, j, k = b * z - c * y, c * x - a * z, a * y - b * x
    w = math.hypot(a, b, c) * math.hypot(x, y, z) + a * x + b * y + c * z
    size = math.hypot(i, j, k, w)
    return (i / size, j / size, k / size, w / size) if size > TINY else UNTURNED


def swing(about_y: float, about_z: float) -> Quaternion:
    """The rotation that bends the X axis by these degrees, and does not twist it."""
    angle = math.hypot(about_y, about_z)
    return about((0.0, about_y / angle, about_z / angle), angle) if angle else UNTURNED


def twist_and_swing(rotation: Quaternion) -> Vector:
    """The degrees for which `rotation` is `product(about(X, twist), swing(about_y, about_z))`."""
    x, y, z, w = rotation if rotation[3] >= 0 else (-part for part in rotation)
    twisted, swung = math.hypot(x, w), math.hypot(y, z)
    scale = math.atan2(swung, twisted) / _HALF_RADIAN / max(twisted * swung, TINY)
    return math.atan2(x, w) / _HALF_RADIAN, (w * y + x * z) * scale, (w * z - x * y) * scale


def ramp(low: float, high: float, value: float) -> float:
    """Smoothly from 0 at `low` to 1 at `high`, which may be the lesser."""
    t = (value - low) / (high - low)
    return 0.0 if t <= 0 else 1.0 if t >= 1 else t * t * (3 - 2 * t)
