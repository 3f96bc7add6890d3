"""The mesh that every portrait shares, and how it moves. See assets/portrait/README.md.

Head space is in centimetres: +X is the face's left, +Y up and +Z out of the face.
"""

from functools import cache

import numpy as np

from avatar.resources import asset
from avatar.rigs.maths import Array

SIDES = "right", "left"  # in the order that a viewer sees them


class Template:
    def __init__(self) -> None:
        with np.load(asset("portrait/mesh.npz")) as file:
            table = {name: file[name] for name in file}

        def group(prefix: str, kind: type) -> dict[str, Array]:
            names = (name for name in table if name.startswith(prefix))
            return {name.removeprefix(prefix): table[name].astype(kind) for name in names}

        self.points: Array = table["points"]
        self.parted: Array = table["parted"]  # flat, with the lips apart
        self.triangles: Array = table["triangles"].astype(int)  # with holes for mouth and eyes
        self.head: Array = table["head"].astype(np.float32)  # 1 on the head, 0 on the body
        self.shape_names: list[str] = table["shape_names"].tolist()
        self.shapes: Array = table["shapes"].astype(np.float32)  # x, y, z and change of light
        self.outlines = group("outline_", int)  # vertices, from the viewer's left
        self.influences = group("influence_", np.float32)  # of an outline's vertices on all
        self.landmarks: Array = table["landmarks"]
        self.landmark_shapes: Array = table["landmark_shapes"].astype(float)
        self.landmark_identity: Array = table["landmark_identity"].astype(float)

    def weights(self, shapes: dict[str, float]) -> Array:
        return np.array([shapes.get(name, 0.0) for name in self.shape_names], np.float32)


template = cache(Template)
