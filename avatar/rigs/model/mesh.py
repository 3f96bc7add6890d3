"""A model's surface, and how it follows morphs and bones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from avatar.rigs.maths import TINY, Array


class Part(NamedTuple):
    material: int | None
    triangles: Array


@dataclass(frozen=True, eq=False)
class Shape:
    """A morph: the vertices that it moves, each once, and their offsets of position and normal."""

    vertices: Array
    offsets: Array  # (vertices, 6)

    def times(self, factor: float | Array) -> "Shape":
        """Scaled by a number, or by a number for every vertex of the mesh."""
        scale = factor[self.vertices, None] if isinstance(factor, np.ndarray) else factor
        offsets = (self.offsets * scale).astype(np.float32)
        kept = offsets.any(1)
        return Shape(self.vertices[kept], offsets[kept])

    @staticmethod
    def total(shapes: Sequence["Shape"]) -> "Shape":
        vertices = np.unique(np.concatenate([np.zeros(0, np.intp), *(s.vertices for s in shapes)]))
        offsets = np.zeros((len(vertices), 6), np.float32)
        for shape in shapes:
            offsets[np.searchsorted(vertices, shape.vertices)] += shape.offsets
        return Shape(vertices, offsets)


@dataclass
class Mesh:
    parts: list[Part]
    points: Array  # (vertices, 6): position and normal, at rest in world space
    uvs: Array  # (vertices, 4): two sets
    colours: Array  # (vertices, 4)
    nodes: Array  # (vertices, influences)
    weights: Array  # (vertices, influences)

    def following(self, nodes: Sequence[int]) -> Array:
        """Which vertices mostly follow these nodes."""
        mask: Array = (np.isin(self.nodes, nodes) * self.weights).sum(1) > 0.5
        return mask

    def share_moved(self, shape: Shape) -> Array:
        """How far the shape moves each vertex, as a share of the farthest."""
        distances = np.zeros(len(self.points))
        distances[shape.vertices] = np.linalg.norm(shape.offsets[:, :3], axis=1)
        return distances / max(float(distances.max()), TINY)


class Deformer:
    """Moves some of a mesh's vertices.

    This runs in numpy because it sets no limit on joints or morphs, tells the painter how much of
    the frame is covered, and costs less than a software driver's vertex shader.
    """

    def __init__(self, mesh: Mesh, vertices: Array) -> None:
        self._rest = mesh.points[vertices]
        self._slots = np.full(len(mesh.points), -1)
        self._slots[vertices] = np.arange(len(vertices))
        self._shapes: dict[Shape, tuple[Array, Array]] = {}
        # Many vertices follow the same nodes in the same shares, and so can share a matrix.
        nodes, weights = mesh.nodes[vertices], mesh.weights[vertices]
        keys = np.hstack([nodes.astype(np.float32), weights])
        rows = keys.view(f"V{keys.shape[1] * keys.itemsize}")[:, 0]
        _, firsts, self._blends = np.unique(rows, return_index=True, return_inverse=True)
        self._nodes, self._weights = nodes[firsts], weights[firsts][:, None]

    def __call__(self, moves: Array, shapes: Iterable[tuple[Shape, float]] = ()) -> Array:
        """Positions and normals as six rows, given how every node has moved from rest."""
        points = self._rest.T.copy()
        for shape, weight in shapes:
            places, offsets = self._flat(shape)
            points.reshape(-1)[places] += offsets * np.float32(weight)
        flat = moves[:, :3].astype(np.float32).reshape(-1, 12)
        blended = (self._weights @ flat.take(self._nodes, axis=0))[:, 0]
        matrices = blended.T.take(self._blends, axis=1).reshape(3, 4, -1)
        moved = np.einsum("ijn,kjn->kin", matrices[:, :3], points.reshape(2, 3, -1))
        moved[0] += matrices[:, 3]
        result: Array = moved.reshape(6, -1)
        return result

    def _flat(self, shape: Shape) -> tuple[Array, Array]:
        if shape not in self._shapes:
            slots = self._slots[shape.vertices]
            rows, columns = np.nonzero((shape.offsets != 0) & (slots >= 0)[:, None])
            places = columns * len(self._rest) + slots[rows]
            self._shapes[shape] = places, shape.offsets[rows, columns]
        return self._shapes[shape]
