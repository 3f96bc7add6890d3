"""The jaw bone, for models whose morphs do not lower the jaw."""

import math

import numpy as np

from avatar.pose import Pose
from avatar.rigs.maths import Array, from_euler
from avatar.rigs.model.face.speech import opening
from avatar.rigs.model.gltf.nodes import Tree
from avatar.rigs.model.mesh import Mesh, Shape

_DEGREES = 12.0  # on "aa"
_LIPS_ONLY = 0.25  # a morph that gives less than this share of the bone's drop leaves the jaw


def jaw_rotation(pose: Pose) -> Array:
    opened = opening(pose.visemes) + pose.blendshapes.get("jawOpen", 0.0)
    return from_euler(pitch=-_DEGREES * opened)


def needs_jaw_bone(tree: Tree, jaw: int, mesh: Mesh, opened: Shape) -> bool:
    """Whether the morphs for an open mouth leave the jaw in place, as Character Creator's do."""
    chin = mesh.following(tree.below(jaw))
    # Unity's importer tends to take a strand of hair for the jaw.
    if "jaw" not in tree.names[jaw].lower() or not chin.any():
        return False
    by_bone = np.sum(mesh.points[chin, 2] - tree.positions[jaw, 2]) * math.radians(_DEGREES)
    by_morphs = -opened.offsets[chin[opened.vertices], 1].sum()
    return bool(by_bone > 0 and by_morphs < _LIPS_ONLY * by_bone)
