"""Vectors, rotations and blends. In 3D the character faces +Z, with +Y up and +X to its left."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

LEFT, UP, FORWARD = IDENTITY = np.eye(3)
TINY = 1e-12


def unit(vectors: Array) -> Array:
    lengths = np.sqrt((vectors * vectors).sum(-1, keepdims=True))
    return np.asarray(vectors / np.maximum(lengths, TINY))


def smoothstep(low: float, high: float, values: Array) -> Array:
    t = np.clip((values - low) / max(high - low, TINY), 0, 1)
    return np.asarray(t * t * (3 - 2 * t))


def from_quaternion(quaternion: Sequence[float]) -> Array:
    x, y, z, w = quaternion
    s = 2 / max(x * x + y * y + z * z + w * w, TINY)
    return np.array([
        [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)],
        [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)],
        [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)],
    ])  # fmt: skip


def from_quaternions(quaternions: Array) -> Array:
    """Many at once, of any length: each entry of a matrix is a sum of products of two parts."""
    pairs = (quaternions[..., :, None] * quaternions[..., None, :]).reshape(-1, 16)
    sums = pairs @ _PAIR_WEIGHTS
    matrices = sums[:, :9] / np.maximum(sums[:, 9:], TINY)
    return np.asarray(matrices.reshape(*quaternions.shape[:-1], 3, 3))


def _pair_weights() -> Array:
    """For each product, its weight in each of the nine entries and in the squared length."""
    weights = np.zeros((4, 4, 10))
    weights[..., 9], entries = np.eye(4), weights[..., :9].reshape(4, 4, 3, 3)
    for i, axis in enumerate(IDENTITY):
        entries[i, :3, i] = 2 * IDENTITY
        entries[i, i] -= IDENTITY
        entries[i, 3] = 2 * np.cross(IDENTITY, axis)
    entries[3, 3] = IDENTITY
    return weights.reshape(16, 10)


_PAIR_WEIGHTS = _pair_weights()


def about(axis: Array, degrees: float) -> Array:
    """The rotation about a unit axis."""
    half = math.radians(degrees) / 2
    return from_quaternion([*(axis * math.sin(half)).tolist(), math.cos(half)])


def euler_quaternion(yaw: float, pitch: float, roll: float) -> tuple[float, float, float, float]:
    """The x, y, z and w of a rotation with the signs of `avatar.pose`."""
    halves = [math.radians(angle) / 2 for angle in (-pitch, yaw, -roll)]
    (sx, sy, sz), (cx, cy, cz) = map(math.sin, halves), map(math.cos, halves)
    x, y = cy * sx * cz + sy * cx * sz, sy * cx * cz - cy * sx * sz
    return x, y, cy * cx * sz - sy * sx * cz, cy * cx * cz + sy * sx * sz


def from_euler(yaw: float = 0.0, pitch: float = 0.0, roll: float = 0.0) -> Array:
    return from_quaternion(euler_quaternion(yaw, pitch, roll))


def between(start: Array, end: Array) -> Array:
    """The shortest rotations from unit vectors to unit vectors: two reflections in a row."""
    return np.asarray(_mirror(end) @ _mirror(unit(start + end)))


def _mirror(normal: Array) -> Array:
    return np.asarray(np.eye(3) - 2 * normal[..., :, None] * normal[..., None, :])


def partly(rotation: Array, share: float) -> Array:
    """A share of the rotation, about the same axis."""
    skew = rotation - rotation.T
    axis = np.array([skew[2, 1], skew[0, 2], skew[1, 0]])
    angle = math.atan2(float(np.linalg.norm(axis)), float(np.trace(rotation)) - 1)
    return about(unit(axis), math.degrees(angle) * share)


def apply(matrices: Array, points: Array) -> Array:
    """Each point through its own affine matrix."""
    return np.asarray((matrices[..., :3, :3] @ points[..., None])[..., 0] + matrices[..., :3, 3])


def invert_rigid(moves: Array) -> Array:
    inverse = moves.copy()
    inverse[:, :3, :3] = moves[:, :3, :3].transpose(0, 2, 1)
    inverse[:, :3, 3] = -(inverse[:, :3, :3] @ moves[:, :3, 3:])[..., 0]
    return inverse
