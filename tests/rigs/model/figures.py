"""A paper doll in a T-pose, as glTF, VRM 0.x or VRM 1.0. Each part has a colour to find it by."""

import numpy as np

from tests.rigs.model.gltf_builder import Builder, quad

# VRM's name: Mixamo's name, parent and position.
BONES = {
    "hips": ("Hips", None, (0, 0.9, 0)),
    "spine": ("Spine", "hips", (0, 1.0, 0)),
    "neck": ("Neck", "spine", (0, 1.42, 0)),
    "head": ("Head", "neck", (0, 1.5, 0)),
    "jaw": ("Jaw", "head", (0, 1.54, 0)),
    "leftEye": ("LeftEye", "head", (0.06, 1.63, 0)),
    "rightEye": ("RightEye", "head", (-0.06, 1.63, 0)),
    "leftShoulder": ("LeftShoulder", "spine", (0.04, 1.36, 0)),
    "leftUpperArm": ("LeftArm", "leftShoulder", (0.2, 1.36, 0)),
    "leftLowerArm": ("LeftForeArm", "leftUpperArm", (0.45, 1.36, 0)),
    "rightShoulder": ("RightShoulder", "spine", (-0.04, 1.36, 0)),
    "rightUpperArm": ("RightArm", "rightShoulder", (-0.2, 1.36, 0)),
    "rightLowerArm": ("RightForeArm", "rightUpperArm", (-0.45, 1.36, 0)),
    "hair": ("Hair", "head", (0.15, 1.74, 0)),
    "hairEnd": ("HairEnd", "hair", (0.15, 1.54, 0)),
    "sleeve": ("Sleeve", "leftShoulder", (0.2, 1.36, 0)),
}
# Colour, bone and rectangle.
PARTS = {
    "skin": ((1, 1, 0), "head", (-0.12, 1.46, 0.12, 1.76, 0.04)),
    "nose": ((1, 0, 0), "head", (-0.012, 1.575, 0.012, 1.6, 0.16)),
    "mouth": ((0, 0, 0), "jaw", (-0.04, 1.53, 0.04, 1.536, 0.09)),
    "left eye": ((0, 0, 1), "leftEye", (0.04, 1.61, 0.08, 1.65, 0.1)),
    "right eye": ((0, 1, 1), "rightEye", (-0.08, 1.61, -0.04, 1.65, 0.1)),
    "brow": ((0, 1, 0), "head", (-0.08, 1.69, 0.08, 1.7, 0.09)),
    "body": ((1, 1, 1), "spine", (-0.16, 0, 0.16, 1.42, 0)),
    "arm": ((1, 0, 1), "leftUpperArm", (0.2, 1.33, 0.7, 1.39, 0.01)),
    "hair": ((1, 0.2159, 0), "hair", (0.14, 1.54, 0.17, 1.74, 0)),
    "sleeve": ((0.2159, 0, 1), "sleeve", (0.2, 1.31, 0.4, 1.41, 0.02)),
}
_LOWER, _UPPER, _WIDER = np.array([1, 1, 0, 0]), np.array([0, 0, 1, 1]), np.array([-1, 1, 1, -1])
# For each part, how its corners move across and up.
MOVES = {
    "open": {"mouth": (0, -0.04 * _LOWER)},
    "wide": {"mouth": (0.02 * _WIDER, -0.01 * _LOWER)},
    "round": {"mouth": (-0.02 * _WIDER, -0.02 * _LOWER)},
    "smile": {"mouth": (0.03 * _WIDER, 0)},
    "blink": {"left eye": (0, -0.04 * _UPPER), "right eye": (0, -0.04 * _UPPER)},
    "left blink": {"left eye": (0, -0.04 * _UPPER)},
    "right blink": {"right eye": (0, -0.04 * _UPPER)},
    "glance": {"left eye": (0.02, 0), "right eye": (0.02, 0)},
    "brow": {"brow": (0, 0.03)},
    "laugh": {
        "mouth": (0, -0.03 * _LOWER),
        "left eye": (0, -0.02 * _UPPER),
        "right eye": (0, -0.02 * _UPPER),
        "brow": (0, 0.03),
    },
}
# VRM 1.0's name: the old name, and the move.
PRESETS = {
    "aa": ("a", "open"),
    "ih": ("i", "wide"),
    "ou": ("u", "round"),
    "ee": ("e", "wide"),
    "oh": ("o", "round"),
    "blink": ("blink", "blink"),
    "happy": ("joy", "laugh"),
    "sad": ("sorrow", "brow"),
    "angry": ("angry", "brow"),
    "lookLeft": ("lookleft", "glance"),
}


def node_of(bone):
    return list(BONES).index(bone)


def material_of(part):
    return list(PARTS).index(part)


def doll(morphs=None, without=(), turn=(1, 1, 1), names=None):
    """`morphs` maps names to `MOVES`. Bones `without` a name stay in the tree, unrecognisable."""
    builder, turn, morphs = Builder(), np.array(turn, np.float32), morphs or {}
    for bone, (name, parent, place) in BONES.items():
        origin = BONES[parent][2] if parent else (0, 0, 0)
        name = "" if bone in without else (names or {}).get(bone, name)
        translation = (np.subtract(place, origin) * turn).tolist()
        children = [node_of(child) for child in BONES if BONES[child][1] == bone]
        builder.add("nodes", {"name": name, "translation": translation, "children": children})
    binds = np.tile(np.eye(4, dtype=np.float32), (len(BONES), 1, 1))
    binds[:, 3, :3] = -turn * [place for _, _, place in BONES.values()]
    skin = {"joints": list(range(len(BONES))), "inverseBindMatrices": builder.accessor(binds)}
    primitives = []
    for part, (colour, bone, rectangle) in PARTS.items():
        primitive = builder.primitive(
            quad(*rectangle) * turn,
            builder.material((*colour, 1), name=part),
            JOINTS_0=np.full((4, 4), node_of(bone), np.uint8),
            WEIGHTS_0=np.full((4, 4), 0.25, np.float32),
        )
        offsets = np.zeros((len(morphs), 4, 3), np.float32)
        for rows, move in zip(offsets, morphs.values(), strict=True):
            rows[:, 0], rows[:, 1] = MOVES[move].get(part, (0, 0))
        primitive["targets"] = [{"POSITION": builder.accessor(rows * turn)} for rows in offsets]
        primitives.append(primitive)
    mesh = builder.add(
        "meshes", {"primitives": primitives, "extras": {"targetNames": list(morphs)}}
    )
    builder.add("nodes", {"name": "Doll", "mesh": mesh, "skin": builder.add("skins", skin)})
    return builder


def _vrm_doll(presets, without, turn):
    morphs = {f"key{index}": PRESETS[name][1] for index, name in enumerate(presets)}
    bones = {bone: node_of(bone) for bone in list(BONES)[:-3] if bone not in without}
    return doll(morphs, BONES, turn), bones


def vrm1(presets=tuple(PRESETS), without=()):
    builder, bones = _vrm_doll(presets, without, (1, 1, 1))
    expressions = {
        name: {"morphTargetBinds": [{"node": len(BONES), "index": index, "weight": 1}]}
        for index, name in enumerate(presets)
    }
    joints = [{"node": node_of(b), "stiffness": 0.5, "dragForce": 0.4} for b in ("hair", "hairEnd")]
    builder.json["extensions"] = {
        "VRMC_vrm": {
            "specVersion": "1.0",
            "meta": {"name": "Doll", "authors": ["A", "B"], "licenseUrl": "the licence"},
            "humanoid": {"humanBones": {bone: {"node": node} for bone, node in bones.items()}},
            "expressions": {"preset": expressions},
            "lookAt": {"type": "bone"},
        },
        "VRMC_springBone": {"springs": [{"joints": joints}]},
    }
    return builder


def vrm0(presets=tuple(PRESETS), without=()):
    builder, bones = _vrm_doll(presets, without, (-1, 1, -1))
    groups = [
        {"presetName": PRESETS[name][0], "binds": [{"mesh": 0, "index": index, "weight": 100}]}
        for index, name in enumerate(presets)
    ]
    hair = {"bones": [node_of("hair")], "stiffiness": 0.5, "dragForce": 0.4, "center": -1}
    builder.json["extensions"] = {
        "VRM": {
            "meta": {"title": "Doll", "licenseName": "CC0"},
            "humanoid": {"humanBones": [{"bone": b, "node": node} for b, node in bones.items()]},
            "blendShapeMaster": {"blendShapeGroups": groups},
            "secondaryAnimation": {"boneGroups": [hair]},
        }
    }
    return builder


def presets_of(builder):
    return builder.json["extensions"]["VRMC_vrm"]["expressions"]["preset"]


def mask(pixels, part):
    colour = [128 if 0 < channel < 1 else 255 * channel for channel in PARTS[part][0]]
    return (np.abs(pixels.astype(int) - [*colour, 255]) < 40).all(2)


def area(pixels, part):
    return int(mask(pixels, part).sum())


def centre(pixels, part):
    """Across and down, in pixels."""
    return np.argwhere(mask(pixels, part)).mean(0)[::-1]


def extent(pixels, part):
    """Width and height, in pixels."""
    return np.ptp(np.argwhere(mask(pixels, part)), axis=0)[::-1] + 1
