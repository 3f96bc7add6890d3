"""Finds the mouth in the mesh, in order to give it what models tend to lack."""

from dataclasses import dataclass

import numpy as np

from avatar.rigs.maths import Array, smoothstep
from avatar.rigs.model.mesh import Mesh, Shape

_OPEN = 0.4  # the gap between lips that are apart, in half widths
_PRESS = 0.85
_DARKEST = 0.85
_STEEPEST_SKIN = 2.0  # a surface that falls away faster than this is inside the mouth
_LIP_POINTS = 400


@dataclass
class Mouth:
    mesh: Mesh
    centre: Array
    half_width: float  # from its centre to a corner
    moving: Array  # how far speech moves each vertex, as a share of the farthest

    @classmethod
    def find(cls, mesh: Mesh, wide: Shape, rounded: Shape, opened: Shape) -> "Mouth | None":
        """The corners are what moves sideways between a wide mouth and a round one."""
        change = Shape.total([wide, rounded.times(-1)])
        weights, points = change.offsets[:, 0].astype(float) ** 2, mesh.points[change.vertices, :3]
        if not weights.sum() > 0:
            return None
        centre = np.average(points, axis=0, weights=weights)
        half_width = float(np.average((points[:, 0] - centre[0]) ** 2, weights=weights)) ** 0.5
        moving = np.max([mesh.share_moved(shape) for shape in (wide, rounded, opened)], axis=0)
        return cls(mesh, centre, half_width, moving) if half_width > 0 else None

    def shut(self) -> Shape | None:
        """For a mouth that is open at rest: its lips squeezed together, but never crossed."""
        x, y, z = ((self.mesh.points[self.moving > 0.02, :3] - self.centre) / self.half_width).T
        down_the_middle = y[(np.abs(x) < 0.3) & (z > -0.1)]
        upper = down_the_middle[down_the_middle >= 0].min(initial=np.inf)
        lower = down_the_middle[down_the_middle < 0].max(initial=-np.inf)
        if not _OPEN < upper - lower < 2:
            return None
        heights = self.mesh.points[:, 1] - self.centre[1] - (upper + lower) / 2 * self.half_width
        near = 1 - smoothstep(0.6 * self.half_width, 1.8 * self.half_width, np.abs(heights))
        offsets = np.zeros_like(self.mesh.points)
        offsets[:, 1] = -_PRESS * heights * near * smoothstep(0, 0.12, self.moving)
        return Shape(np.arange(len(offsets)), offsets).times(1)

    def darken(self, vertices: Array) -> None:
        """Shade the inside. Nothing casts shadows, so the tongue would be as bright as the chin."""
        points = (self.mesh.points[vertices, :3] - self.centre) / self.half_width
        spread = np.hypot(points[:, 0] / 1.5, points[:, 1])
        vertices, points, spread = (rows[spread < 1.6] for rows in (vertices, points, spread))
        lips = points[self.moving[vertices] > 0.02]
        behind = np.zeros(len(points))
        for lip in lips[:: len(lips) // _LIP_POINTS + 1]:
            x, y, z = (lip - points).T
            np.maximum(behind, z - _STEEPEST_SKIN * np.hypot(x, y), out=behind)
        shade = smoothstep(0, 1.1, behind) * (1 - smoothstep(1.1, 1.6, spread))
        self.mesh.colours[vertices, :3] *= 1 - _DARKEST * shade[:, None] * (0.9, 1, 1)
