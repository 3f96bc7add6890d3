"""The portrait's mesh, laid out flat over a face seen from the front, in centimetres.

It has rings of vertices round the lips and lids, and grows coarser with distance from them.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.spatial import Delaunay, cKDTree

from avatar.rigs.maths import Array
from avatar.rigs.portrait.curves import along_chord, columns, resample, through

MOUTH_COLUMNS, EYE_COLUMNS = 25, 15
_LIP_RINGS = (0.35, 1.0)  # of the way from the lips' line to their outer border
_UPPER_LID_RINGS, _LOWER_LID_RINGS = (0.14, 0.32, 0.56), (0.16,)
_BROW_HEIGHTS = [0.4, 0.7, 0.8, 0.8, 0.7]  # from the outer end
_EXTENT = 130.0


@dataclass
class Layout:
    points: Array
    parted: Array  # the same with the lips apart, where no two vertices coincide
    triangles: Array
    outlines: dict[str, Array]  # vertices from the viewer's left to right
    face: Array  # the face's border, as a closed dense curve


def lay_out(marks: Array) -> Layout:
    """`marks` are the usual 68 landmarks of a neutral face."""
    points: list[tuple[float, float]] = []
    outlines: dict[str, Array] = {}

    def add(curve: Array) -> Array:
        for point in map(tuple, curve.round(5)):
            if point not in points:
                points.append(point)
        return np.array([points.index(point) for point in map(tuple, curve.round(5))])

    line = (marks[[60, 61, 62, 63, 64]] + marks[[60, 67, 66, 65, 64]]) / 2
    line[[0, -1]] = 0.4 * line[[0, -1]] + 0.6 * marks[[48, 54]]
    line = resample(line, columns(MOUTH_COLUMNS))
    parting, lips = np.zeros_like(line), []
    parting[:, 1] = np.sqrt(np.sin(np.pi * columns(MOUTH_COLUMNS)).round(9))
    for name, sign, border in (
        ("upper", 1, range(48, 55)),
        ("lower", -1, [48, *range(59, 53, -1)]),
    ):
        outer = resample(marks[list(border)], columns(MOUTH_COLUMNS))
        edge = line + 0.01 * sign * parting
        rings = [add(edge)]
        for share in _LIP_RINGS:
            ring = edge + share * (outer - edge)
            ring[[0, -1]] = (outer if share == 1 else edge)[[0, -1]]
            rings.append(add(ring))
            lips.append(_band(*rings[-2:]))
        outlines[f"{name}_lip"], outlines[f"{name}_lip_border"] = rings[0], rings[-1]

    for side, first in (("right", 36), ("left", 42)):
        for name, sign, order, distances in (
            ("upper", 1, [0, 1, 2, 3], _UPPER_LID_RINGS),
            ("lower", -1, [0, 5, 4, 3], _LOWER_LID_RINGS),
        ):
            lid = resample(marks[first + np.array(order)], columns(EYE_COLUMNS))
            outlines[f"{side}_{name}_lid"] = add(lid)
            slopes = np.gradient(lid, axis=0)
            normals = sign * slopes[:, ::-1] * (-1, 1) / np.hypot(*slopes.T)[:, None]
            for distance in distances:
                add(lid + distance * normals)
    outlines["jaw"], outlines["brows"], outlines["nose"] = map(add, np.split(marks[:36], [17, 27]))

    outlines["under_brows"] = add(
        marks[17:27, :2] - np.outer(_BROW_HEIGHTS + _BROW_HEIGHTS[::-1], (0, 1))
    )

    brow = np.array([[6.9, 7.5], [4.4, 10.4], [0, 11.4], [-4.4, 10.4], [-6.9, 7.5]])
    face = through(np.concatenate([marks[:17], brow, marks[:1]]), 600)
    detailed = np.concatenate([outlines[name] for name in outlines if "_li" in name])
    flat = _scatter(np.array(points), np.array(points)[detailed], face, outlines)

    parted = flat.copy()
    heights = np.interp(flat[:, 0], *line.T) - flat[:, 1]
    parted[:, 1] -= (
        0.25
        * np.interp(flat[:, 0], line[:, 0], parting[:, 1])
        * (heights > 1e-4)
        * np.exp(-heights.clip(0) / 3)
    )
    return Layout(flat, parted, _triangulate(flat, np.concatenate(lips), outlines), outlines, face)


def outside(border: Array, points: Array) -> Array:
    """The distance beyond a convex border, or 0 within it."""
    return np.asarray(
        cKDTree(border).query(points)[0] * (Delaunay(border).find_simplex(points) < 0)
    )


def _scatter(placed: Array, detailed: Array, face: Array, outlines: dict[str, Array]) -> Array:
    """Add vertices, alike on both sides, wherever none is within the local spacing."""
    steps = np.concatenate([np.arange(0, 14, 0.1), np.geomspace(14, _EXTENT, 80)])
    grid = np.stack(np.meshgrid(steps, np.concatenate([-steps[:0:-1], steps])), -1).reshape(-1, 2)
    near = cKDTree(detailed).query(grid)[0]
    beyond = outside(face, grid)
    spacing = np.minimum(0.29 + 0.25 * near, 1.25) + 0.2 * beyond + 0.35 * (beyond - 7).clip(0)
    free = (cKDTree(placed).query(grid)[0] > spacing) & (
        (grid[:, 0] == 0) | (grid[:, 0] > spacing / 2)
    )
    for part in ("left_{}_lid", "{}_lip_border"):
        hole = placed[np.concatenate([outlines[part.format(name)] for name in ("upper", "lower")])]
        free &= outside(hole, grid) > 0
    tree, chosen = cKDTree(grid), []
    for index in np.lexsort([near, grid[:, 0] > 0]):
        if free[index]:
            chosen.append(grid[index])
            free[tree.query_ball_point(grid[index], spacing[index])] = False
    half = np.array(chosen)
    return np.concatenate([placed, half, half[half[:, 0] > 0] * (-1, 1)])


def _band(inner: Array, outer: Array) -> Array:
    """Triangles between two rows of vertices, mirrored about the middle."""
    triangles = []
    for column in range(len(inner) - 1):
        a, b = (column, column + 1) if column < len(inner) // 2 else (column + 1, column)
        triangles += [(inner[a], inner[b], outer[b]), (inner[a], outer[b], outer[a])]
    return np.array([corners for corners in triangles if len(set(corners)) == 3])


def _triangulate(points: Array, lips: Array, outlines: dict[str, Array]) -> Array:
    border = np.concatenate([outlines["upper_lip_border"], outlines["lower_lip_border"]])
    skin = np.setdiff1d(np.arange(len(points)), np.setdiff1d(lips, border))
    triangles = skin[Delaunay(points[skin]).simplices]
    for part in ("{}_lip_border", "right_{}_lid", "left_{}_lid"):
        edges = [outlines[part.format(name)] for name in ("upper", "lower")]
        x, y = points[triangles].mean(1).T
        top, bottom = (np.interp(x, *points[edge].T) for edge in edges)
        triangles = triangles[(y >= top) | (y <= bottom)]
        for edge in edges:
            for pair in pairwise(edge):
                if (np.isin(triangles, pair).sum(1) == 2).sum() != 1:
                    raise ValueError(
                        f"The triangles do not follow the edge of {part} at {points[list(pair)]}."
                    )
    return np.concatenate([triangles, lips])


def influence(points: Array, edge: Array, other: Array, reach: list[list[float]]) -> Array:
    """How far each vertex follows each column of a lip or lid. `reach` is distances and shares."""
    curve, middle = points[edge], (points[edge] + points[other]) / 2
    side = np.sign((curve - middle)[:, 1].sum())
    facing = side * (points[:, 1] - np.interp(points[:, 0], *middle.T)) > 0
    dense = through(curve, 600)
    distances, nearest = cKDTree(dense).query(points)
    places = along_chord(curve, 0.5 * (points + dense[nearest]))
    offsets = places[:, None] - along_chord(curve, curve)
    widths = 0.02 + 0.25 * distances[:, None] / np.ptp(curve[:, 0])
    logs = -0.5 * (offsets / widths) ** 2
    weights = np.exp(logs - logs.max(1, keepdims=True))
    weights *= (facing * np.interp(distances, *reach) / weights.sum(1))[:, None]
    weights[other], weights[edge] = 0, np.eye(len(edge))
    return np.asarray(weights * (weights > 0.002))
