"""All that a scene draws, as one mesh at rest in world space.

Node transforms and bind matrices are applied here, once. From then on a vertex simply follows the
movements of its nodes, and an unskinned vertex is one that follows a single node.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from avatar.rigs.maths import TINY, Array, apply, unit
from avatar.rigs.model.gltf import schema
from avatar.rigs.model.gltf.accessors import SURFACE_MODES, Vertices, read_accessor
from avatar.rigs.model.gltf.document import Document
from avatar.rigs.model.gltf.nodes import Tree, shown_nodes
from avatar.rigs.model.limits import ModelError, pick
from avatar.rigs.model.mesh import Mesh, Part, Shape

_FARTHEST = 1e9


class Morph(NamedTuple):
    node: int
    target: int


@dataclass
class _Instance:
    """A primitive as placed by one node."""

    node: int
    first_vertex: int
    rows: Array
    targets: list[schema.Target]
    linear: Array  # (vertices or 1, 3, 3): what the rest pose does to each vertex


class Morphs:
    """Morph targets, decoded only when asked for: a model may have hundreds that go unused."""

    def __init__(self, document: Document, instances: list[_Instance]) -> None:
        self._document = document
        self._instances: dict[int, list[_Instance]] = defaultdict(list)
        for instance in instances:
            self._instances[instance.node].append(instance)
        self.names: dict[Morph, str] = {}
        self.defaults: dict[Morph, float] = {}
        for index, own in self._instances.items():
            node = document.gltf.nodes[index]
            mesh = document.gltf.meshes[node.mesh or 0]
            count = max(len(instance.targets) for instance in own)
            document.spend("morph target binds", count)
            names = _target_names(document.gltf, mesh)
            for target in range(count):
                self.names[Morph(index, target)] = (
                    schema.composed(str(names[target])) if target < len(names) else ""
                )
            for target, weight in enumerate((node.weights or mesh.weights)[:count]):
                self.defaults[Morph(index, target)] = weight

    def shape(self, weights: Mapping[Morph, float]) -> Shape:
        shapes = []
        for morph, weight in weights.items():
            for instance in self._instances.get(morph.node, ()):
                if weight and morph.target < len(instance.targets):
                    self._document.spend("morph target binds", 1)
                    shapes.append(
                        self._read(instance, instance.targets[morph.target]).times(weight)
                    )
        return Shape.total(shapes)

    def _read(self, instance: _Instance, target: schema.Target) -> Shape:
        offsets = np.zeros((len(instance.rows), 2, 3), np.float32)
        for column, accessor in enumerate((target.position, target.normal)):
            if accessor is not None:
                values = read_accessor(self._document, accessor, instance.rows)
                if values.shape[1] != 3:
                    raise ModelError(f"accessor {accessor} has the wrong type for a morph target")
                offsets[:, column] = values
        # Exporters leave noise in the normals of vertices that do not move.
        moved = np.flatnonzero(offsets[:, 0].any(1) | (np.abs(offsets[:, 1]) > 0.02).any(1))
        linear = instance.linear[moved] if len(instance.linear) > 1 else instance.linear
        offsets = offsets[moved] @ linear.transpose(0, 2, 1)
        offsets[:, 1] /= np.maximum(np.sqrt((linear**2).sum((1, 2)) / 3), TINY)[:, None]
        offsets[~(np.abs(offsets) < _FARTHEST)] = 0
        return Shape(moved + instance.first_vertex, offsets.reshape(-1, 6).astype(np.float32))


def read_mesh(document: Document, tree: Tree) -> tuple[Mesh, Morphs]:
    instances, parts, columns = [], [], []
    first = 0
    for index in shown_nodes(document.gltf, tree):
        node = document.gltf.nodes[index]
        if node.mesh is None:
            continue
        for primitive in pick(document.gltf.meshes, node.mesh, "mesh").primitives:
            document.spend("primitives", 1)
            if primitive.mode not in SURFACE_MODES or primitive.attributes.get("POSITION") is None:
                continue
            vertices = Vertices(document, primitive)
            if not len(vertices.rows):
                continue
            nodes, weights, matrices = _binding(document, tree, index, vertices)
            points, triangles = _place(vertices, matrices)
            columns.append((points, *_uvs_and_colours(vertices), nodes, weights))
            parts.append(Part(primitive.material, triangles + first))
            linear = matrices[:, :3, :3].astype(np.float32)
            instances.append(_Instance(index, first, vertices.rows, primitive.targets, linear))
            first += len(points)
    if not parts:
        raise ModelError("it has no triangles to draw", "Export it with its meshes.")
    return Mesh(parts, *map(_stack, zip(*columns, strict=True))), Morphs(document, instances)


def _stack(tables: tuple[Array, ...]) -> Array:
    width = max(table.shape[1] for table in tables)
    return np.concatenate(
        [np.pad(table, ((0, 0), (0, width - table.shape[1]))) for table in tables]
    )


def _binding(document: Document, tree: Tree, node: int, vertices: Vertices) -> tuple[Array, ...]:
    """The nodes that each vertex follows, their weights, and the matrices of the rest pose."""
    skin_index, count = document.gltf.nodes[node].skin, len(vertices.rows)
    sets = [n for n in (0, 1) if f"JOINTS_{n}" in vertices and f"WEIGHTS_{n}" in vertices]
    if skin_index is None or not sets:
        return np.full((count, 1), node), np.ones((count, 1), np.float32), tree.world[node][None]
    skin = pick(document.gltf.skins, skin_index, "skin")
    document.spend("bytes of decoded geometry", 128 * len(skin.joints))
    tree.checked(max(skin.joints, default=-1))
    joints = np.hstack([vertices.read(f"JOINTS_{n}", 4) for n in sets]).astype(np.intp)
    weights = np.hstack([vertices.read(f"WEIGHTS_{n}", 4) for n in sets]).astype(np.float32)
    weights[~((weights > 0) & (weights < _FARTHEST))] = 0
    joints[weights == 0] = 0
    weights[weights.sum(1) == 0, 0] = 1
    weights /= weights.sum(1, keepdims=True)
    if joints.min() < 0 or joints.max() >= len(skin.joints):
        raise ModelError(f"a vertex refers to a joint that skin {skin_index} does not have")
    rest = tree.world[skin.joints]
    if skin.inverse_bind_matrices is not None:
        binds = read_accessor(document, skin.inverse_bind_matrices)[: len(rest)]
        if binds.shape != (len(rest), 16):
            raise ModelError(f"skin {skin_index} lacks inverse bind matrices")
        rest = rest @ binds.reshape(-1, 4, 4).transpose(0, 2, 1)
    rest = rest[:, :3].astype(np.float32)
    matrices = sum(rest[j] * w[:, None, None] for j, w in zip(joints.T, weights.T, strict=True))
    return np.array(skin.joints)[joints], weights, np.asarray(matrices)


def _place(vertices: Vertices, matrices: Array) -> tuple[Array, Array]:
    """Positions and normals in world space, and triangles that wind the right way there."""
    positions = apply(matrices, vertices.read("POSITION", 3).astype(np.float32))
    if not (np.abs(positions) < _FARTHEST).all():
        raise ModelError("its vertex positions are out of range")
    x, y, z = matrices[:, :3, :3].astype(float).transpose(2, 0, 1)
    cofactors = np.stack([np.cross(y, z), np.cross(z, x), np.cross(x, y)], 2)
    mirrored = np.median((x * cofactors[:, :, 0]).sum(1)) < 0
    triangles = vertices.triangles[:, ::-1] if mirrored else vertices.triangles
    if "NORMAL" in vertices:
        normals = (cofactors @ vertices.read("NORMAL", 3)[..., None])[..., 0]
        normals = -normals if mirrored else normals
    else:
        a, b, c = positions[triangles.T]
        normals = np.cross(b - a, c - a).repeat(3, axis=0)
    return np.hstack([positions, np.nan_to_num(unit(normals))]).astype(np.float32), triangles


def _uvs_and_colours(vertices: Vertices) -> tuple[Array, Array]:
    """Both sets of texture coordinates, and vertex colours."""
    uvs = np.zeros((len(vertices.rows), 4), np.float32)
    for n in (0, 1):
        if f"TEXCOORD_{n}" in vertices:
            uvs[:, 2 * n : 2 * n + 2] = vertices.read(f"TEXCOORD_{n}", 2)
    colours = np.ones_like(uvs)
    if "COLOR_0" in vertices:
        given = vertices.read("COLOR_0", 3, 4)
        colours[:, : given.shape[1]] = given
    return np.nan_to_num(uvs).clip(-1e6, 1e6), np.nan_to_num(colours).clip(0, 1)


def _target_names(gltf: schema.Gltf, mesh: schema.Mesh) -> list[object]:
    """Blender keeps the names with the mesh, Unity with its primitives, FBX2glTF with accessors."""
    for extras in (mesh.extras, *(primitive.extras for primitive in mesh.primitives)):
        names = extras.get("targetNames") if isinstance(extras, dict) else None
        if isinstance(names, list) and any(names):
            return names

    def name(target: schema.Target) -> object:
        known = (i for i in (target.position, target.normal) if i in range(len(gltf.accessors)))
        return next(filter(None, (gltf.accessors[i or 0].name for i in known)), "")

    rows = ([name(target) for target in primitive.targets] for primitive in mesh.primitives)
    return [next(filter(None, column), "") for column in zip_longest(*rows)]
