"""Forward kinematics: rotations of single bones become transforms of every node.

A bone rotates about its own position, in the axes of the world at rest. So the same rotation does
the same thing on every model, however its exporter oriented the bones.
"""

from collections.abc import Mapping

import numpy as np

from avatar.rigs.maths import IDENTITY, Array, apply, between, partly, unit
from avatar.rigs.model.gltf.nodes import Tree
from avatar.rigs.model.gltf.schema import Gltf
from avatar.rigs.model.limits import within
from avatar.rigs.model.vrm.schema import Constraint, NodeConstraint

Rotations = dict[int, Array]


class Skeleton:
    def __init__(self, tree: Tree, gltf: Gltf) -> None:
        self.tree = tree
        self._constraints: dict[int, Constraint] = {}
        for node in tree.order[1:]:
            if found := gltf.nodes[node].extensions.get("VRMC_node_constraint"):
                kinds = NodeConstraint.model_validate(found).constraint
                if constraint := kinds.roll or kinds.aim or kinds.rotation:
                    tree.checked(constraint.source)
                    self._constraints[node] = constraint
        within("node constraints", len(self._constraints))
        self._order = sorted(self._constraints, key=self._chain_length)

    def moves(self, rotations: Rotations, shifts: Mapping[int, Array]) -> Array:
        """For each node, the matrix that takes what it carries from rest to this pose."""
        moves = self._propagate(rotations, shifts)
        if not self._constraints:
            return moves
        rotations = dict(rotations)
        for node in self._order:
            constraint = self._constraints[node]
            full = self._constrained(
                node, constraint, rotations.get(constraint.source, IDENTITY), moves
            )
            rotations[node] = partly(full, constraint.weight)
        return self._propagate(rotations, shifts)

    def _chain_length(self, node: int) -> int:
        """How long the chain of sources is: a constraint comes after those that it follows."""
        chain: set[int] = set()
        while node in self._constraints and node not in chain:
            chain.add(node)
            node = self._constraints[node].source
        return len(chain)

    def _propagate(self, rotations: Rotations, shifts: Mapping[int, Array]) -> Array:
        parents, positions = self.tree.parents, self.tree.positions
        distinct, slots = [np.eye(4)], [0] * len(parents)
        for node in self.tree.order:
            slots[node] = slots[parents[node]]
            if node in rotations:
                own = np.eye(4)
                own[:3, :3] = rotations[node]
                own[:3, 3] = (
                    positions[node] - rotations[node] @ positions[node] + shifts.get(node, 0)
                )
                distinct.append(distinct[slots[node]] @ own)
                slots[node] = len(distinct) - 1
        return np.array(distinct)[slots]

    def _constrained(self, node: int, constraint: Constraint, source: Array, moves: Array) -> Array:
        axes = unit(self.tree.world[node, :3, :3].T)
        if constraint.aim_axis:
            sign = -1 if constraint.aim_axis.startswith("Negative") else 1
            parent, positions = moves[self.tree.parents[node]], self.tree.positions
            target = apply(moves[constraint.source], positions[constraint.source])
            towards = (target - apply(parent, positions[node])) @ parent[:3, :3]
            return between(sign * axes["XYZ".index(constraint.aim_axis[-1])], unit(towards))
        if constraint.roll_axis:
            axis = axes["XYZ".index(constraint.roll_axis)]
            return np.asarray(between(source @ axis, axis) @ source)
        to_own_axes = axes.T @ unit(self.tree.world[constraint.source, :3, :3].T)
        return np.asarray(to_own_axes @ source @ to_own_axes.T)
