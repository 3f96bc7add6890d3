"""Smooth edges for a software driver, where multisampling would cost more than the drawing.

The edges that can show as steps are known from the mesh: where it turns away from the camera, and
along its seams. A line is drawn over each, and blends the pixels on either side by the share that
the edge covers. The method is Emil Persson's geometric post-process anti-aliasing.
"""

import numpy as np

from avatar.rigs.maths import Array
from avatar.rigs.model.camera import Camera

# In pixels: an edge is brought this far forward, or the surface that it bounds would hide it.
_DEPTH_BIAS = 12


class Edges:
    def __init__(self, triangles: Array, two_sided: Array, widths: Array) -> None:
        """`two_sided` is given for each triangle, and an outline's `widths` for each vertex."""
        self._corners = triangles.T.copy()
        starts, ends = triangles.ravel(), triangles[:, (1, 2, 0)].ravel()
        keys = np.minimum(starts, ends) * len(widths) + np.maximum(starts, ends)
        _, first, counts = np.unique(keys, return_index=True, return_counts=True)
        last = keys.argsort(kind="stable")[counts.cumsum() - 1]
        self._ends = np.c_[starts[first], ends[first]]
        self._faces = first // 3, last // 3
        self._seams = counts == 1
        self._always = self._seams & two_sided[first // 3]
        self._widths, self._outlined = widths, widths[self._ends].any(1)

    def lines(self, points: Array, x: Array, y: Array, camera: Camera) -> Array:
        """Both ends of each edge, as column, row and depth. `x` and `y` are `points` projected."""
        (x0, x1, x2), (y0, y1, y2) = x.take(self._corners), y.take(self._corners)
        front = (x1 - x0) * (y2 - y0) < (x2 - x0) * (y1 - y0)
        one, other = front.take(self._faces[0]), front.take(self._faces[1])
        turning = one != other
        ends = self._ends[turning | (self._seams & one) | self._always]
        places = points[:3].take(ends, axis=1)
        if self._outlined.any():  # an outline is the back of the mesh, pushed outwards
            ends = self._ends[(turning | (self._seams & ~one)) & self._outlined]
            hull = points.take(ends, axis=1)
            places = np.hstack([places, hull[:3] + hull[3:] * self._widths[ends]])
        depths = camera.depth(places[2] + _DEPTH_BIAS / camera.pixels_per_unit)
        return np.stack([*camera.project(*places), depths], axis=-1)
