"""A solid figure with arms and fingers, on the skeletons of several exporters."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from avatar.pose import Clip
from avatar.rigs.maths import between, from_euler, from_quaternion, unit
from avatar.rigs.quaternions import UNTURNED, inverse, product
from tests.rigs.model.gltf_builder import Builder

DIGITS = ("Thumb", "Index", "Middle", "Ring", "Little")
JOINTS = ("Proximal", "Intermediate", "Distal")
ARM = 0.52
SKIN, FACE = (1, 0, 1, 1), (1, 1, 0, 1)

# Mixamo's name and Biped's.
_NAMES = {
    "hips": ("Hips", "Pelvis"),
    "spine": ("Spine", "Spine"),
    "chest": ("Spine2", "Spine2"),
    "neck": ("Neck", "Neck"),
    "head": ("Head", "Head"),
    "Shoulder": ("Shoulder", "Clavicle"),
    "UpperArm": ("Arm", "UpperArm"),
    "LowerArm": ("ForeArm", "Forearm"),
    "Twist": ("ForeArm1", "ForeTwist"),
    "Hand": ("Hand", "Hand"),
} | {
    digit + joint: (f"Hand{digit.replace('Little', 'Pinky')}{j + 1}", f"Finger{d}{j or ''}")
    for (d, digit), (j, joint) in itertools.product(enumerate(DIGITS), enumerate(JOINTS))
}


@dataclass(frozen=True)
class Figure:
    style: str = "mixamo"  # or biped, vrm0, vrm1 or vrma
    droop: float = 0.0  # degrees from the T-pose: 45 is an A-pose
    fingers: bool = True
    twist: bool = False
    girth: float = 1.0
    head: float = 1.0
    scale: float = 1.0

    @property
    def solids(self):
        """The bone, centre and radii of two ellipsoids."""
        head = np.array([0.085, 0.12, 0.1]) * self.head
        return [
            ("chest", np.array([0, 1.12, 0]), np.array([0.15, 0.34, 0.12 * self.girth])),
            ("head", np.array([0, 1.48 + head[1], 0.01]), head),
        ]

    @cached_property
    def bones(self):
        """Each bone's parent, position and far end."""
        bones, parent = {}, None
        for bone, y in {"hips": 0.9, "spine": 1, "chest": 1.2, "neck": 1.44, "head": 1.52}.items():
            bones[bone], parent = (parent, np.array([0, y, 0]), None), bone
        for side, sign in ("left", 1), ("right", -1):
            root = "neck" if self.style == "biped" else "chest"
            bones[side + "Shoulder"] = root, np.array([sign * 0.03, 1.4, 0]), None
            for bone, (parent, *ends) in self._arm().items():
                start, end = (
                    (from_euler(roll=self.droop) @ point + (0.17, 1.4, 0)) * (sign, 1, 1)
                    for point in ends
                )
                bones[side + bone] = side + parent, start, end
        return bones

    def _arm(self):
        arm = {
            "UpperArm": ("Shoulder", (0, 0, 0), (0.27, 0, 0)),
            "LowerArm": ("UpperArm", (0.27, 0, 0), (0.4 if self.twist else ARM, 0, 0)),
        }
        if self.twist and self.style == "biped":
            arm["Twist"] = "UpperArm", (0.27, 0, 0), (ARM, 0, 0)
        elif self.twist:
            arm["Twist"] = "LowerArm", (0.4, 0, 0), (ARM, 0, 0)
        wrist = "Twist" if self.twist and self.style != "biped" else "LowerArm"
        arm["Hand"] = wrist, (ARM, 0, 0), (ARM + (0.09 if self.fingers else 0.17), 0, 0)
        for index, digit in enumerate(DIGITS if self.fingers else ()):
            start, step = np.array([ARM + 0.09, 0, 0.043 - 0.019 * index]), np.array([0.028, 0, 0])
            if digit == "Thumb":
                start, step = np.array([ARM + 0.02, -0.01, 0.02]), np.array([0.022, 0, 0.022])
            for j, parent in enumerate(["Hand", *(digit + joint for joint in JOINTS[:2])]):
                arm[digit + JOINTS[j]] = parent, start + j * step, start + (j + 1) * step
        return arm

    def node(self, bone):
        return list(self.bones).index(bone)

    def axes(self, bone):
        """Exporters orient bones as they please, except in VRM 0.x."""
        if self.style == "vrm0":
            return (0.0, 0.0, 0.0, 1.0)
        return tuple(unit(np.random.default_rng(self.node(bone)).normal(size=4)).tolist())

    def skeleton(self):
        builder, bones = Builder(), self.bones
        for bone, (parent, place, _) in bones.items():
            above = self.axes(parent) if parent else (0, 0, 0, 1)
            offset = (place - (bones[parent][1] if parent else 0)) * self._to_file
            node = {
                "name": self._name(bone),
                "translation": (offset @ from_quaternion(above)).tolist(),
                "rotation": product(inverse(above), self.axes(bone)),
                "children": [i for i, child in enumerate(bones.values()) if child[0] == bone],
            }
            builder.add("nodes", node)
        human = {bone: {"node": i} for i, bone in enumerate(bones) if "Twist" not in bone}
        if self.style == "vrm0":
            listed = [{"bone": bone, **node} for bone, node in human.items()]
            builder.json["extensions"] = {"VRM": {"humanoid": {"humanBones": listed}}}
        elif self.style in ("vrm1", "vrma"):
            human = {
                bone.replace("ThumbProximal", "ThumbMetacarpal").replace(
                    "ThumbIntermediate", "ThumbProximal"
                ): node
                for bone, node in human.items()
            }
            name = "VRMC_vrm" if self.style == "vrm1" else "VRMC_vrm_animation"
            builder.json["extensions"] = {name: {"humanoid": {"humanBones": human}}}
        return builder

    def model(self):
        builder, bones = self.skeleton(), self.bones
        binds = np.tile(np.eye(4), (len(bones), 1, 1))
        for bind, (bone, (_, place, _)) in zip(binds, bones.items(), strict=True):
            bind[:3, :3], bind[:3, 3] = from_quaternion(self.axes(bone)), place * self._to_file
        binds = builder.accessor(np.linalg.inv(binds).mT.astype(np.float32))
        skin = {"joints": list(range(len(bones))), "inverseBindMatrices": binds}
        pieces = {(1, 1, 1, 1): [], FACE: [], SKIN: []}
        for bone, centre, radii in self.solids:
            pieces[FACE if bone == "head" else (1, 1, 1, 1)] += [(bone, _ball(16) * radii + centre)]
        for bone, (_, start, end) in bones.items():
            if end is not None:
                thick = 0.007 if bone.endswith(JOINTS) else 0.015
                ball = _ball(4) * (thick, np.linalg.norm(end - start) / 2, thick)
                ball = ball @ between(np.array([0, 1, 0]), unit(end - start)).T + (start + end) / 2
                pieces[SKIN if "Arm" not in bone else (1, 1, 1, 1)] += [(bone, ball)]
        primitives = [self._primitive(builder, *item) for item in pieces.items()]
        mesh = builder.add("meshes", {"primitives": primitives})
        builder.add("nodes", {"mesh": mesh, "skin": builder.add("skins", skin)})
        return builder

    def _primitive(self, builder, colour, pieces):
        points = np.concatenate([corners for _, corners in pieces]) * self._to_file
        joints = np.concatenate([np.full((len(c), 4), self.node(bone)) for bone, c in pieces])
        attributes = {
            "POSITION": points.astype(np.float32),
            "JOINTS_0": joints.astype(np.uint8),
            "WEIGHTS_0": np.full(joints.shape, 0.25, np.float32),
        }
        return {
            "attributes": {name: builder.accessor(values) for name, values in attributes.items()},
            "material": builder.material(colour, doubleSided=True),
        }

    @property
    def _to_file(self):
        return self.scale * np.array([-1, 1, -1] if self.style == "vrm0" else [1, 1, 1])

    def _name(self, bone):
        side = next((side for side in ("left", "right") if bone.startswith(side)), "")
        mixamo, biped = _NAMES[bone.removeprefix(side)]
        if self.style == "biped":
            return " ".join(filter(None, ["Bip01", side[:1].upper(), biped]))
        return f"mixamorig:{side.capitalize()}{mixamo}" if self.style == "mixamo" else ""


PLAIN, VRMA = Figure(), Figure("vrma")


def animate(builder, figure, keys, times=(0, 1), name="", interpolation="LINEAR"):
    """`keys` gives each bone's rotations in the world's axes."""
    channels, samplers = [], []
    for bone, rotations in keys.items():
        parent = figure.bones[bone][0]
        above = inverse(figure.axes(parent)) if parent else UNTURNED
        values = [product(above, rotation, figure.axes(bone)) for rotation in rotations]
        target = {"node": figure.node(bone), "path": "rotation"}
        channels.append({"sampler": len(samplers), "target": target})
        accessors = [builder.accessor(np.array(rows, np.float32)) for rows in (times, values)]
        samplers.append({"input": accessors[0], "output": accessors[1]})
        samplers[-1]["interpolation"] = interpolation
    builder.add("animations", {"name": name, "channels": channels, "samplers": samplers})
    return builder


def holding(figure, rotations):
    return animate(figure.skeleton(), figure, {b: [q, q] for b, q in rotations.items()})


def playing(path, t=0.5, weight=1.0):
    return (Clip(str(path), t, weight),)


def _ball(steps):
    """The corners of a sphere's triangles."""
    yaw, pitch = np.meshgrid(*(np.linspace(-a, a, steps + 1) for a in (np.pi, np.pi / 2)))
    grid = np.dstack([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)])
    a, b, c, d = grid[1:, 1:], grid[1:, :-1], grid[:-1, 1:], grid[:-1, :-1]
    return np.stack([a, b, c, c, b, d], axis=2).reshape(-1, 3)


def degrees(first, second):
    """Between two rotations."""
    return np.degrees(np.arccos(np.clip((first * second).sum((-1, -2)) / 2 - 0.5, -1, 1)))


class Posed:
    """Where a figure's parts are in a pose, at a scale of 1."""

    def __init__(self, figure, model, pose):
        self.figure, self._bones = figure, figure.bones
        self.moves = model.posture.moves(pose, pose.head, {})

    def turn(self, bone):
        """From the T-pose."""
        droop = self.figure.droop * (bone.startswith("left") - bone.startswith("right"))
        return self.moves[self.figure.node(bone), :3, :3] @ from_euler(roll=droop)

    def at(self, bone, end=False):
        return self._moved(bone, self._bones[bone][1 + end])

    def along(self, bone):
        return unit(self.at(bone, end=True) - self.at(bone))

    def deepest(self):
        """How far a hand is inside the torso or the head, as a share of its radius."""
        hands = [bone for bone in self._bones if bone.endswith((*JOINTS, "Hand"))]
        points = np.array([self.at(bone, end) for bone in hands for end in (False, True)])
        return max(
            1 - np.linalg.norm((points - self._moved(b, c)) @ self.turn(b) / r, axis=1).min()
            for b, c, r in self.figure.solids
        )

    def _moved(self, bone, point):
        move = self.moves[self.figure.node(bone)]
        return move[:3, :3] @ point + move[:3, 3] / self.figure.scale
