"""The outlines of lips and lids, and smooth interpolation between points."""

import numpy as np

from avatar.rigs.maths import Array


def through(points: Array, count: int = 160) -> Array:
    """A dense Catmull-Rom curve through the points."""
    padded = np.concatenate([2 * points[:1] - points[1:2], points, 2 * points[-1:] - points[-2:-1]])
    places = np.linspace(0, len(points) - 1, count)
    first = np.minimum(places.astype(int), len(points) - 2)
    t = (places - first)[:, None]
    a, b, c, d = (padded[first + step] for step in range(4))
    return np.asarray(
        b + t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))) / 2
    )


def along_chord(curve: Array, points: Array) -> Array:
    """How far the points lie from the curve's first end (0) towards its last (1)."""
    chord = curve[-1] - curve[0]
    return np.asarray((points - curve[0]) @ chord / max(chord @ chord, 1e-9))


def resample(points: Array, fractions: Array) -> Array:
    """The curve through the points, at these fractions of its chord."""
    curve = through(points)
    places = np.maximum.accumulate(along_chord(curve, curve))
    return np.column_stack([np.interp(fractions, places, values) for values in curve.T])


def columns(count: int) -> Array:
    """Fractions of a chord, closer together at its ends, where lips and lids curve most."""
    even = np.linspace(0, 1, count)
    return np.asarray(0.6 * even + 0.2 * (1 - np.cos(np.pi * even)))


def thin_plate(knots: Array, values: Array, points: Array, smoothing: Array | float = 0.0) -> Array:
    """The thin-plate spline through the values at the knots, at these points."""

    def basis(places: Array) -> Array:
        squares = ((places[:, None] - knots) ** 2).sum(-1)
        return np.column_stack(
            [squares * np.log(squares + 1e-12) / 2, places, np.ones(len(places))]
        )

    count, top = len(knots), basis(knots)
    top[range(count), range(count)] += smoothing
    system = np.vstack([top, np.pad(top[:, count:].T, ((0, 0), (0, 3)))])
    return np.asarray(basis(points) @ np.linalg.solve(system, np.pad(values, ((0, 3), (0, 0)))))
