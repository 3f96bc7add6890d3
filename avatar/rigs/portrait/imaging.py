"""Filters for float pictures shaped (rows, columns, channels).

They use numpy alone, since importing scipy takes longer than opening a stored portrait may.
A point is (x, y) in pixels, and the first pixel's centre is (0.5, 0.5).
"""

import numpy as np

from avatar.rigs.maths import Array

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def sample(image: Array, points: Array) -> Array:
    """Bilinear samples, with the edge repeated. Bytes become 0..1."""
    limits = np.array(image.shape[1::-1]) - 1
    points = (points - 0.5).clip(0, limits)
    low = np.minimum(points.astype(int), np.maximum(limits - 1, 0))
    x, y = low[..., 0], low[..., 1]
    fraction = (points - low).astype(np.float32)
    across, down = fraction[..., :1], fraction[..., 1:]
    top = image[y, x] * (1 - across) + image[y, x + 1] * across
    bottom = image[y + 1, x] * (1 - across) + image[y + 1, x + 1] * across
    return np.asarray((top + (bottom - top) * down) / (255 if image.dtype == np.uint8 else 1))


def pixel_centres(rows: int, columns: int) -> Array:
    return np.indices((rows, columns))[::-1].transpose(1, 2, 0) + 0.5


def blur(image: Array, sigma: float, sigma_across: float | None = None) -> Array:
    """A Gaussian blur, for small pictures."""
    for axis, spread in enumerate((sigma, sigma if sigma_across is None else sigma_across)):
        if spread > 0:
            steps = np.arange(image.shape[axis], dtype=np.float32)
            kernel = np.exp(-0.5 * np.minimum(((steps[:, None] - steps) / spread) ** 2, 60))
            kernel /= kernel.sum(1, keepdims=True)
            image = np.moveaxis(np.tensordot(kernel, image, (1, axis)), 0, axis)
    return image


def fill(image: Array, known: Array) -> Array:
    """Spread the colours where `known` is 1 smoothly over where it is 0 (push-pull)."""
    weights = known.astype(np.float32).reshape(*image.shape[:2], 1)
    return _fill(image.astype(np.float32) * weights, weights)


def _fill(weighted: Array, weights: Array) -> Array:
    rows, columns = weights.shape[:2]
    if rows == columns == 1:
        return np.asarray(weighted / np.maximum(weights, 1e-9))
    sums, totals = _halve(weighted), _halve(weights)
    excess = np.maximum(totals, 1)
    coarse = _double(_fill(sums / excess, totals / excess))[:rows, :columns]
    return np.asarray(weighted + coarse * (1 - weights))


def _halve(image: Array) -> Array:
    image = np.pad(image, ((0, image.shape[0] % 2), (0, image.shape[1] % 2), (0, 0)))
    image = image[::2] + image[1::2]
    return np.asarray(image[:, ::2] + image[:, 1::2])


def _double(image: Array) -> Array:
    for _ in range(2):
        padded = np.concatenate([image[:1], image, image[-1:]]) * 0.25
        doubled = np.repeat(image * 0.75, 2, axis=0)
        doubled[::2] += padded[:-2]
        doubled[1::2] += padded[2:]
        image = doubled.swapaxes(0, 1)
    return image


def mix(start: Array | float, end: Array | float, share: Array | float) -> Array:
    return np.asarray(start + (end - start) * share)


def to_bytes(image: Array) -> Array:
    return np.asarray((image * 255 + 0.5).clip(0, 255).astype(np.uint8))
