"""Finds the bones of a plain glTF file by their names, and which way it faces."""

import re
from itertools import pairwise

import numpy as np

from avatar.rigs.maths import UP, Array
from avatar.rigs.model.gltf.nodes import Tree

Bones = dict[str, int]  # VRM's name for a bone: its node

# Mixamo, Ready Player Me, VRoid, Unreal, Rigify, Character Creator, Biped and Daz.
_CENTRAL = {
    "hips": ("hips", "hip", "pelvis"),
    "spine": ("spine", "spine1", "waist", "abdomenlower", "abdomen"),
    "chest": ("chest", "spine2", "spine3", "chestlower"),
    "neck": ("neck", "neck1", "necktwist1", "necklower", "spine4"),
    "head": ("head", "spine6"),
    "jaw": ("jaw", "jawroot", "lowerjaw", "mjaw"),
}
_SIDED = {
    "Eye": ("eye", "faceeye", "eyeball"),
    "Shoulder": ("shoulder", "clavicle", "collar"),
    "UpperArm": ("upperarm", "arm", "shldrbend", "shldr"),
    "LowerArm": ("lowerarm", "forearm", "forearmbend", "elbow"),
    "Hand": ("hand", "wrist"),
}
BONES = (*_CENTRAL, *(side + name for name in _SIDED for side in ("left", "right")))
# The first joint of each, for a mapping file. Those of other files are found below the hand.
FINGER_BONES = tuple(
    side + digit + "Proximal"
    for digit in ("Thumb", "Index", "Middle", "Ring", "Little")
    for side in ("left", "right")
)
_PREFIX = re.compile(
    r"^(.*[:|]|mixamorig\d*|j_(bip|adj)_(c_)?|cc_base_|bip_?\d*|def[-_]|armature_)|_armature$", re.I
)


def find_bones(tree: Tree, joints: set[int]) -> Bones:
    """Among the joints of skins, or else among nodes with children: a lone mesh is no bone."""
    bones: Bones = {}
    named: dict[str, int] = {}
    for node in tree.order[1:]:
        if (node in joints) if joints else tree.children[node]:
            for key in _keys(tree.names[node][:200]):
                named.setdefault(key, node)
    spellings = dict(_CENTRAL)
    for name, stems in _SIDED.items():
        for side in ("left", "right"):
            spellings[side + name] = tuple(
                key for s in stems for key in (side + s, s + side, side[0] + s, s + side[0])
            )
    for bone, keys in spellings.items():
        if (found := next((named[key] for key in keys if key in named), None)) is not None:
            bones[bone] = found
    return bones


def _keys(name: str) -> list[str]:
    """The name in plain letters, and also without the number that Sketchfab adds."""
    stem = _PREFIX.sub("", name).lower()
    return [
        re.sub(r"(?<!\d)0+(?=\d)|[^a-z\d]", "", spelling)
        for spelling in (stem, re.sub(r"_\d+$", "", stem))
    ]


def straighten_hierarchy(tree: Tree, bones: Bones) -> None:
    """Biped hangs collarbones on the neck and twist bones beside their limb.

    Rigs made for inverse kinematics may not hang a hand on its arm at all.
    """
    for side in ("left", "right"):
        chain = [side + part for part in ("Shoulder", "UpperArm", "LowerArm", "Hand")]
        nodes = [bones[bone] for bone in chain if bone in bones]
        if nodes and bones.get("neck") in tree.above(nodes[0]):
            tree.attach(nodes[0], tree.parents[bones["neck"]])
        for parent, node in pairwise(nodes):
            if parent not in tree.above(node):
                tree.attach(node, parent)
        for part, name in ("UpperArm", "up(per)?_?arm"), ("LowerArm", "fore"):
            if (limb := bones.get(side + part)) is not None and tree.parents[limb] in nodes:
                for beside in tree.children[tree.parents[limb]]:
                    if re.search(name + ".*twist", tree.names[beside][:200].lower()):
                        tree.attach(beside, limb)


def facing(tree: Tree, bones: Bones) -> Array:
    """The quarter turns that stand the model up, facing +Z."""

    def axis(start: str, end: str) -> Array | None:
        if start not in bones or end not in bones:
            return None
        span = tree.positions[bones[end]] - tree.positions[bones[start]]
        longest = np.abs(span).argmax()
        return np.eye(3)[longest] * np.sign(span[longest]) if span.any() else None

    up = axis("hips", "head")
    up = UP if up is None else up
    for pair in ("UpperArm", "Eye"):
        left = axis("right" + pair, "left" + pair)
        if left is not None and not left @ up:
            return np.array([left, up, np.cross(left, up)])
    return np.eye(3)
