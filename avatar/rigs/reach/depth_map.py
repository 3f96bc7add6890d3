"""How far forward a body comes, so that hands can stay in front of it."""

import numpy as np

from avatar.rigs.maths import Array

_FAR = -1.0  # the depth where there is no body
_REACH, _STEP = 1.8, 0.03
_CELLS = round(2 * _REACH / _STEP) + 1
# Beyond an outline the depth falls at this slope, so a hand slides onto the body with no jump.
_SLOPE = 2.5
_MOST_SAMPLES = 100_000


class DepthMap:
    def __init__(self, triangles: Array) -> None:
        """`triangles` are (count, 3 corners, 3)."""
        points = _samples(triangles.clip(-2 * _REACH, 2 * _REACH))
        points = points[(np.abs(points[:, :2]) < _REACH).all(1)]
        depths = np.full((_CELLS, _CELLS), _FAR)
        columns, rows = np.rint((points[:, :2].T + _REACH) / _STEP).astype(np.intp)
        np.maximum.at(depths, (rows, columns), points[:, 2])
        slope = np.arange(_CELLS) * _STEP * _SLOPE
        for _ in range(4):
            depths = np.rot90(np.maximum.accumulate(depths + slope, axis=1) - slope)
        self._depths: list[list[float]] = depths.tolist()
        heights = np.flatnonzero((depths > -0.5).any(1)) * _STEP - _REACH
        self.lowest, self.front = float(heights.min(initial=_REACH)), float(depths.max())

    def at(self, x: float, y: float) -> float:
        x, y = (x + _REACH) / _STEP, (y + _REACH) / _STEP
        if not (0 <= x < _CELLS - 1 and 0 <= y < _CELLS - 1):
            return _FAR
        column, row = int(x), int(y)
        below, above, x = self._depths[row], self._depths[row + 1], x - column
        low = below[column] + (below[column + 1] - below[column]) * x
        return low + (above[column] + (above[column + 1] - above[column]) * x - low) * (y - row)


def _samples(triangles: Array) -> Array:
    """The corners, and points all over those triangles that are larger than a cell."""
    sides = np.abs(triangles - triangles[:, (1, 2, 0)])[..., :2].max((1, 2), initial=0) / _STEP
    wanted = np.where(sides > 1, 3 * sides**2, 0)
    counts = (wanted * min(1, _MOST_SAMPLES / max(wanted.sum(), 1))).astype(np.intp)
    a, b, c = triangles.repeat(counts, axis=0).transpose(1, 0, 2)
    # The R2 sequence covers a square evenly, and its far half is folded onto the near one.
    shares = np.arange(len(a))[:, None] * np.array([0.7548777, 0.5698403]) % 1
    u, v = np.where(shares.sum(1, keepdims=True) > 1, 1 - shares, shares).T[..., None]
    return np.concatenate([triangles.reshape(-1, 3), a + (b - a) * u + (c - a) * v])
