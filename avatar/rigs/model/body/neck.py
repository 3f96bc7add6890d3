"""Gives a head bone to a model that has a face but no skeleton, such as a scan or a sculpt."""

import numpy as np

from avatar.rigs.maths import Array, smoothstep
from avatar.rigs.model.gltf.nodes import Tree
from avatar.rigs.model.mesh import Mesh

# In heights from the mouth to the crown.
_NECK = (-0.65, -0.3)  # below the mouth: where the body ends and where the head begins
_PIVOT_DEPTH = 0.45


def grow_neck(tree: Tree, mesh: Mesh, mouth: Array) -> int:
    """Adds a node to the tree, makes the head follow it, and returns it."""
    heights = mesh.points[:, 1] - mouth[1]
    size = float(heights.max())
    pivot = mouth - size * np.array([0, 0.05, _PIVOT_DEPTH])
    head = tree.add("", pivot)
    share = smoothstep(_NECK[0] * size, _NECK[1] * size, heights).astype(np.float32)[:, None]
    mesh.nodes = np.hstack([mesh.nodes, np.full(share.shape, head)])
    mesh.weights = np.hstack([mesh.weights * (1 - share), share])
    return head
