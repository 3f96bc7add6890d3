"""Reads a VRM animation or a glTF clip as the frames of `avatar.rigs.clips`.

Only the directions of bones are kept, so the clip's skeleton may have any proportions, bone axes
and rest pose.
"""

from itertools import pairwise
from pathlib import Path

import numpy as np

from avatar.rigs.clips import ARM_COLUMNS, FPS
from avatar.rigs.joints import SIDES
from avatar.rigs.maths import IDENTITY, Array, from_euler, from_quaternion, from_quaternions, unit
from avatar.rigs.model.body.humanoid import Bones, facing, find_bones
from avatar.rigs.model.body.limb import Limb
from avatar.rigs.model.gltf.animations import Track, read_tracks
from avatar.rigs.model.gltf.document import Document
from avatar.rigs.model.gltf.nodes import Tree, read_tree
from avatar.rigs.model.gltf.schema import Gltf
from avatar.rigs.model.limits import ModelError, refusing, within
from avatar.rigs.model.vrm import read_vrm
from avatar.rigs.model.vrm.schema import Humanoid
from avatar.rigs.quaternions import Y, Z, rotate
from avatar.rigs.reach.build import HANGING, SHOULDER_OUT
from avatar.rigs.reach.fingers import FINGERS, T_POSE_THUMB, hand_shape
from avatar.rigs.reach.ranges import overreach, within_range
from avatar.rigs.reach.solver import aim_at

_NOT_HUMANOID = "Use a .vrma, or a clip whose bones are named as Mixamo names them."
_LONGEST_S = 60  # as for any gesture
_MOST_HEADING = 30.0  # degrees that the hips may turn the figure away


def read_clip(path: Path, animation: str) -> Array:
    with refusing(path), np.errstate(all="ignore"):
        if path.suffix.lower() not in (".vrma", ".glb", ".gltf"):
            raise ModelError("a clip must be .vrma, .glb or .gltf", "Export it as one of those.")
        document = Document(path)
        tree = read_tree(document.gltf)
        bones = _bones(document.gltf, tree)
        limbs = [Limb.find(tree, bones, side, sign) for side, sign in SIDES]
        nodes = {bones[bone] for bone in ("hips", "spine", "neck", "head") if bone in bones}
        nodes |= {node for limb in limbs if limb for node in limb.to_t_pose}
        nodes |= {above for node in nodes for above in tree.above(node)}
        within("bones in a clip", len(nodes))
        tracks = read_tracks(document, animation, nodes)
        if not tracks:
            raise ModelError("it moves no humanoid's head, torso or arms", _NOT_HUMANOID)
        seconds = max(track.end for track in tracks.values())
        if seconds > _LONGEST_S:
            cause = f"it lasts {seconds:,.1f} s, and the limit is {_LONGEST_S} s"
            raise ModelError(cause, "Export a shorter part of it.")
        times = np.arange(round(seconds * FPS) + 1) / FPS
        turned = _turned(document.gltf, tree, nodes, tracks, times)
        frames = _frames(tree, bones, limbs, turned, set(tracks))
        if not np.isfinite(frames).all():
            raise ModelError("its node transforms are out of range")
        return frames.astype(np.float32)


def _bones(gltf: Gltf, tree: Tree) -> Bones:
    """Also turns the tree to face +Z."""
    humanoid = read_vrm(gltf, tree).humanoid
    if isinstance(stated := gltf.extensions.get("VRMC_vrm_animation"), dict):
        humanoid = Humanoid.model_validate(stated.get("humanoid") or {})
    bones = humanoid.nodes(tree)
    if not bones:  # with no skin to tell bones by, the last of each chain counts as well
        joints = {joint for skin in gltf.skins for joint in skin.joints}
        bones = find_bones(tree, joints or {i for i, n in enumerate(gltf.nodes) if n.mesh is None})
    tree.world[:, :3] = facing(tree, bones) @ tree.world[:, :3]
    return bones


def _turned(
    gltf: Gltf, tree: Tree, nodes: set[int], tracks: dict[int, Track], times: Array
) -> dict[int, Array]:
    """How each node has turned from rest at each time, in the world's axes."""
    turned = {tree.root: np.broadcast_to(IDENTITY, (len(times), 3, 3))}
    for node in filter(nodes.__contains__, tree.order[1:]):
        turned[node] = turned[parent := tree.parents[node]]
        if node in tracks:
            axes = unit(tree.world[parent, :3, :3].T).T
            rest = from_quaternion(gltf.nodes[node].rotation)
            if gltf.nodes[node].matrix:  # which the specification forbids, and exporters write
                rest = axes.T @ unit(tree.world[node, :3, :3].T).T
            own = axes @ from_quaternions(tracks[node].at(times)) @ (axes @ rest).T
            turned[node] = turned[parent] @ own
    return turned


def _frames(
    tree: Tree, bones: Bones, limbs: list[Limb | None], turned: dict[int, Array], moved: set[int]
) -> Array:
    hips = turned[bones.get("hips", tree.root)]
    spine = turned.get(bones.get("spine", -1), hips)
    top = bones.get("neck", bones.get("head"))
    chest = spine if top is None else turned[tree.parents[top]]
    neck = turned.get(bones.get("neck", -1), chest)
    head = turned.get(bones.get("head", -1), neck)
    # The legs stay, so the waist takes over the tilt of the hips, and a little of their turn.
    heading = _angles(hips)[:, 0]
    kept = np.interp(np.abs(heading), (0, _MOST_HEADING, 90, 180), (0, *[_MOST_HEADING] * 2, 0))
    level = np.array([from_euler(yaw=yaw) for yaw in heading - np.copysign(kept, heading)])
    columns = [_angles(a.mT @ b) for a, b in pairwise([level, spine, chest, neck, head])]
    arms = []
    for limb in limbs:
        clavicle = bones.get(limb.side + "Shoulder", -1) if limb else -1
        columns.append(_angles(chest.mT @ turned.get(clavicle, chest)))
        if limb and not moved.isdisjoint(limb.to_t_pose):
            arms.append(_arm(limb, chest, turned))
        else:
            arms.append(np.zeros((len(chest), ARM_COLUMNS)))
    return np.hstack([*columns, *arms])


def _angles(rotations: Array) -> Array:
    """Yaw, pitch and roll, as in `avatar.pose`."""
    forward, level = rotations[:, :, 2], rotations[:, 1]
    yaw, roll = np.arctan2(forward[:, 0], forward[:, 2]), np.arctan2(-level[:, 0], level[:, 1])
    return np.asarray(np.degrees([yaw, np.arcsin(forward[:, 1].clip(-1, 1)), roll]).T)


def _arm(limb: Limb, chest: Array, turned: dict[int, Array]) -> Array:
    mirror = np.diag([limb.sign, 1, 1])
    # Against the chest, and from the T-pose.
    posed = {
        node: mirror @ chest.mT @ turned[node] @ mirror @ from_quaternion(rotation).T
        for node, rotation in limb.to_t_pose.items()
    }
    upper, hand = posed[limb.upper], posed[limb.hand]
    elbow, forearm = upper[:, :, 0], posed[limb.lower][:, :, 0]
    wrist = elbow * limb.upper_share + forearm * (1 - limb.upper_share)
    # The side that the elbow bends to. For a straight arm, the upper arm's roll says which.
    crook = forearm - elbow + 0.2 * upper[:, :, 2]
    aims = [aim_at(tuple(direction)) for direction in wrist.tolist()]
    outward, upward = (np.array([rotate(aim, axis) for aim in aims]) for axis in (Y, Z))
    swivel = np.arctan2(-np.vecdot(crook, outward), np.vecdot(crook, upward))
    hinge = outward * np.cos(swivel)[:, None] + upward * np.sin(swivel)[:, None]
    turns = _wrist_turns(np.stack([forearm, hinge, np.cross(forearm, hinge)], axis=1) @ hand)
    # A whole turn of the elbow is taken as a swing out and back: it could not fade out otherwise.
    swivel = np.interp(np.degrees(swivel), (-180, -60, 140, 180), (20, -60, 140, 20))
    wrist = unit(wrist) * [[overreach(reach)] for reach in np.linalg.norm(wrist, axis=1)]
    wrist[:, 0] += SHOULDER_OUT
    return np.column_stack([np.ones(len(wrist)), wrist, swivel, turns, _shapes(limb, posed)])


def _wrist_turns(hands: Array) -> Array:
    """The twist and swing of hands, which are given against their forearms."""
    (xx, _, _), (xy, yy, zy), (xz, yz, zz) = hands.transpose(1, 2, 0)
    twist, bend = np.arctan2(yz - zy, yy + zz), np.arccos(xx.clip(-1, 1))
    cosine, sine = np.cos(twist), np.sin(twist)
    axes = unit(np.column_stack([xy * sine - xz * cosine, xy * cosine + xz * sine]))
    turns = np.degrees(np.column_stack([twist, axes * bend[:, None]]))
    return np.array([within_range(tuple(turn)) for turn in turns.tolist()])


def _shapes(limb: Limb, posed: dict[int, Array]) -> Array:
    """Fingers that the clip's skeleton lacks go with the one before, or are relaxed."""
    to_hand = posed[limb.hand].mT
    shapes = np.tile(hand_shape(HANGING), (len(to_hand), 1))
    nodes: list[int] = []
    for finger, name in enumerate(FINGERS):
        nodes, parent = limb.digits.get(name, nodes), to_hand
        for joint, node in enumerate(nodes):
            x, y, z = (parent @ posed[node])[:, :, 0].T
            # Measured from the palm's normal, so that the angle does not wrap in a tight fist.
            shapes[:, 4 * finger + 1 + joint] = 90 + np.degrees(np.arctan2(-x, -y))
            if not joint:
                shapes[:, 4 * finger] = np.degrees(np.arcsin(z.clip(-0.5, 0.5)))
            parent = posed[node].mT
    if nodes := limb.digits.get("thumb", []):
        bones = [to_hand @ posed[node] @ T_POSE_THUMB for node in [*nodes, *nodes[-1:] * 2][:3]]
        shapes[:, 16:] = np.hstack(bones)
    return shapes
