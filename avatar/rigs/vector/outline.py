"""An SVG shape as cubic curves, so that every spelling of it has the same points."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import svgelements as svg
from numpy.typing import NDArray

Points = NDArray[np.complex64]  # x + iy, with y pointing down

SHAPES = {
    "path": svg.Path, "rect": svg.Rect, "circle": svg.Circle, "ellipse": svg.Ellipse,
    "line": svg.SimpleLine, "polyline": svg.Polyline, "polygon": svg.Polygon,
    "image": svg.Rect,
}  # fmt: skip

# Editors round relative coordinates, so a closed path may end this far from its start.
_SAME_POINT = 0.02


@dataclass(frozen=True, slots=True)
class Outline:
    verbs: str  # M takes one point, C three and Z none
    points: Points

    def matches(self, other: "Outline") -> bool:
        same_curves = self.verbs == other.verbs
        return same_curves and bool(np.all(np.abs(self.points - other.points) <= _SAME_POINT))

    @property
    def nodes(self) -> int:
        """As an editor counts them."""
        return len(self.verbs) - 2 * self.verbs.count("Z")


def transformed(points: Points, matrix: svg.Matrix) -> Points:
    across, down = complex(matrix.a, matrix.b), complex(matrix.c, matrix.d)
    moved = points.real * across + points.imag * down + complex(matrix.e, matrix.f)
    return np.asarray(moved, np.complex64)


def trace(tag: str, attributes: dict[str, str], matrix: svg.Matrix) -> Outline:
    if tag == "path":
        outline = _path_data(attributes.get("d", ""))
    else:
        geometry = {name: value for name, value in attributes.items() if name != "transform"}
        outline = _from_segments(SHAPES[tag](geometry).segments())
    if matrix.is_identity():
        return outline
    return Outline(outline.verbs, transformed(outline.points, matrix))


@lru_cache(maxsize=128)  # keys repeat many of their paths, and parsing is most of a load
def _path_data(text: str) -> Outline:
    return _from_segments(svg.Path(text))


def _from_segments(segments: Iterable[svg.PathSegment]) -> Outline:
    verbs: list[str] = []
    points: list[complex] = []
    start = None  # of a subpath that has no curve yet
    for segment in segments:
        if isinstance(segment, svg.Move):
            start = complex(segment.end)
            continue
        # Skia drops a move that leads nowhere, and adds one after a close. So must its points.
        curves = _cubics(segment, points[-1] if start is None else start)
        if curves and start is not None:
            verbs.append("M")
            points.append(start)
            start = None
        verbs += "C" * (len(curves) // 3)
        points += curves
        if isinstance(segment, svg.Close) and start is None:
            verbs.append("Z")
            start = complex(segment.end)
    return Outline("".join(verbs), np.array(points, np.complex64))


def _cubics(segment: svg.PathSegment, start: complex) -> list[complex]:
    end = complex(segment.end)
    if isinstance(segment, svg.CubicBezier):
        return [complex(segment.control1), complex(segment.control2), end]
    if isinstance(segment, svg.QuadraticBezier):
        control = complex(segment.control)
        return [(start + 2 * control) / 3, (end + 2 * control) / 3, end]
    if isinstance(segment, svg.Arc) and segment.sweep:
        quarters = max(1, math.ceil(abs(segment.sweep) / (math.pi / 2) - 0.01))
        return [p for curve in segment.as_cubic_curves(quarters) for p in _cubics(curve, start)]
    if isinstance(segment, svg.Close) and abs(end - start) < _SAME_POINT:
        return []
    return [(2 * start + end) / 3, (start + 2 * end) / 3, end]
