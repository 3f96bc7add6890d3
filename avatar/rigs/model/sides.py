"""Some authors name bones by the viewer's left and right, so the geometry overrules the names."""

import numpy as np

from avatar.rigs.model.body.humanoid import Bones
from avatar.rigs.model.face.names import plain, spellings
from avatar.rigs.model.gltf.meshes import Morphs
from avatar.rigs.model.gltf.nodes import Tree
from avatar.rigs.model.mesh import Mesh

_CLEARLY = 0.25  # the share of an offset that must lie along an axis
_FACIAL = {name for control in ("aa", "jawOpen", "eyeBlinkLeft") for name in spellings(control)}


def faces_away(tree: Tree, bones: Bones, mesh: Mesh, morphs: Morphs) -> bool:
    """Whether the eyes and mouth are behind the head bone."""
    face = np.flatnonzero(mesh.following([bones[n] for n in ("leftEye", "rightEye") if n in bones]))
    if not len(face):
        face = morphs.shape({m: 1 for m, n in morphs.names.items() if plain(n) in _FACIAL}).vertices
    if "head" not in bones or not len(face):
        return False
    offset = mesh.points[face, :3].mean(0) - tree.positions[bones["head"]]
    return bool(-offset[2] > _CLEARLY * np.linalg.norm(offset))


def with_own_sides(tree: Tree, bones: Bones) -> Bones:
    """Each pair of bones, with the left one on the model's own left."""
    bones = dict(bones)
    for left in [name for name in bones if name.startswith("left")]:
        if (right := "right" + left.removeprefix("left")) in bones:
            offset = tree.positions[bones[left]] - tree.positions[bones[right]]
            if -offset[0] > _CLEARLY * np.linalg.norm(offset):
                bones[left], bones[right] = bones[right], bones[left]
    return bones
