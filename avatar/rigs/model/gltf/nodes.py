"""The node tree at rest."""

from dataclasses import dataclass

import numpy as np

from avatar.rigs.maths import Array, from_quaternion
from avatar.rigs.model.gltf.schema import Gltf, Node
from avatar.rigs.model.limits import ModelError, pick, within


@dataclass
class Tree:
    """The file's nodes, and after them one more: a root that holds them all."""

    names: list[str]
    parents: list[int]  # the root is its own parent
    children: list[list[int]]
    order: list[int]  # parents before their children
    world: Array  # (nodes, 4, 4)

    @property
    def root(self) -> int:
        return self.order[0]

    @property
    def positions(self) -> Array:
        return self.world[:, :3, 3]

    def checked(self, node: int) -> int:
        return pick(range(self.root), node, "node")

    def add(self, name: str, position: Array) -> int:
        """A node that is not the file's, as a child of the root."""
        node, matrix = len(self.names), np.eye(4)
        matrix[:3, 3] = position
        self.names.append(name)
        self.parents.append(self.root)
        self.children.append([])
        self.children[self.root].append(node)
        self.order.append(node)
        self.world = np.concatenate([self.world, matrix[None]])
        return node

    def above(self, node: int) -> list[int]:
        """The node's ancestors, nearest first."""
        found = []
        while node != self.root:
            found.append(node := self.parents[node])
        return found

    def attach(self, node: int, parent: int) -> None:
        """Make a node follow another, and stay where it is. Not so as to form a cycle."""
        if node != parent and node not in self.above(parent):
            old = self.parents[node]
            self.children[old] = [child for child in self.children[old] if child != node]
            self.children[parent], self.parents[node] = [*self.children[parent], node], parent
            self.order = self.below(self.root)

    def below(self, node: int) -> list[int]:
        """The node and its descendants, parents first."""
        found = [node]
        for parent in found:
            found.extend(self.children[parent])
        return found


def read_tree(gltf: Gltf) -> Tree:
    root = len(gltf.nodes)
    within("nodes", root)
    parents = [root] * (root + 1)
    for index, node in enumerate(gltf.nodes):
        for child in node.children:
            if parents[pick(range(root), child, "node")] != root:
                raise ModelError(f"node {child} has two parents, or is part of a cycle")
            parents[child] = index
    children = [node.children for node in gltf.nodes]
    children.append([index for index in range(root) if parents[index] == root])
    names = [*(node.name for node in gltf.nodes), ""]
    tree = Tree(names, parents, children, [], np.tile(np.eye(4), (root + 1, 1, 1)))
    tree.order = tree.below(root)
    if len(tree.order) <= root:
        raise ModelError("its nodes form a cycle")
    depths = [0] * (root + 1)
    for index in tree.order[1:]:
        depths[index] = depths[parents[index]] + 1
        within("levels of nodes", depths[index])
        tree.world[index] = tree.world[parents[index]] @ _local(gltf.nodes[index])
    if not (np.abs(tree.world) < 1e12).all():
        raise ModelError("its node transforms are out of range")
    return tree


def shown_nodes(gltf: Gltf, tree: Tree) -> list[int]:
    """The nodes of the default scene."""
    if not gltf.scenes:
        return sorted(tree.order[1:])
    shown = set(map(tree.checked, pick(gltf.scenes, gltf.scene or 0, "scene").nodes))
    for node in tree.order:
        if tree.parents[node] in shown:
            shown.add(node)
    return sorted(shown)


def _local(node: Node) -> Array:
    if node.matrix:
        return np.reshape(node.matrix, (4, 4)).T
    matrix = np.eye(4)
    matrix[:3, :3] = from_quaternion(node.rotation) * node.scale
    matrix[:3, 3] = node.translation
    return matrix
