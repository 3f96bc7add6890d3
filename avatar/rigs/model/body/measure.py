"""Measures a model's body from its mesh, for the arms to keep clear of."""

import numpy as np

from avatar.rigs.maths import Array
from avatar.rigs.model.body.humanoid import Bones
from avatar.rigs.model.body.limb import Limb
from avatar.rigs.model.gltf.nodes import Tree
from avatar.rigs.model.mesh import Mesh
from avatar.rigs.quaternions import Vector
from avatar.rigs.reach.build import Build
from avatar.rigs.reach.depth_map import DepthMap


def measure(tree: Tree, bones: Bones, mesh: Mesh, limb: Limb, hanging: Vector) -> Build:
    arms = [bones[name] for name in ("leftUpperArm", "rightUpperArm") if name in bones]
    origin = tree.positions[arms].mean(0)
    if len(arms) == 1:
        origin[0] = tree.positions[bones.get("head", tree.root), 0]
    scale = np.array([limb.sign, 1, 1]) / limb.length
    points, joints = (mesh.points[:, :3] - origin) * scale, (tree.positions - origin) * scale
    points = points.astype(np.float32)

    of_arms = mesh.following([node for arm in arms for node in tree.below(arm)])
    of_head = mesh.following(tree.below(bones["head"]) if "head" in bones else [])
    pivot = joints[bones["head"]] if "head" in bones else np.array([0, 0.3, 0])
    # Long hair follows the head's bone, but lies on the chest.
    of_head &= points[:, 1] > min(pivot[1] - 0.25, 0)
    triangles = np.concatenate([part.triangles for part in mesh.parts])
    triangles = triangles[~of_arms[triangles].any(1)]
    in_head = of_head[triangles].all(1)

    hand = points[mesh.following(tree.below(limb.hand))] - joints[limb.hand]
    beside = points[of_head & (points[:, 1] > 0.1) & (points[:, 1] < 0.45) & (points[:, 2] > 0)]
    return Build(
        shoulder=_vector(joints[limb.upper]),
        collarbone=_vector(
            joints[limb.upper] - joints[bones.get(limb.side + "Shoulder", limb.upper)]
        ),
        upper_arm=limb.upper_share,
        hand=float(np.clip(np.linalg.norm(hand, axis=1).max(initial=0), 0.2, 0.7)),
        fingers="index" in limb.digits,
        hanging=hanging,
        torso=DepthMap(points[triangles[~in_head]]),
        head=DepthMap(points[triangles[in_head]]),
        head_pivot=_vector(pivot),
        head_side=min(float(beside[:, 0].max(initial=0)), joints[limb.upper, 0].item() + 0.3),
        chin=_chin(points[of_head], pivot),
    )


def _chin(head: Array, pivot: Array) -> Vector:
    """The point of the head's profile that is farthest down and forward."""
    if not len(head):
        return _vector(pivot + np.array([0, -0.05, 0.17]))
    aside = np.abs(head[:, 0] - pivot[0])
    _, y, z = head[(head[:, 2] - 1.5 * head[:, 1] - 2 * aside).argmax()].tolist()
    return float(pivot[0]), y, z


def _vector(values: Array) -> Vector:
    x, y, z = values.tolist()
    return x, y, z
