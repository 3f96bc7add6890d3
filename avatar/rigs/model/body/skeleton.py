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


class _Plan:
    """How to compose the rotations of these nodes. Each has a row, and a last row stays still."""

    def __init__(self, tree: Tree, nodes: tuple[int, ...]) -> None:
        own, still = {node: row for row, node in enumerate(nodes)}, len(nodes)
        rows = [still] * len(tree.parents)
        for node in tree.order:
            rows[node] = own.get(node, rows[tree.parents[node]])
        self.rows, self.pivots = np.array(rows), tree.positions[list(nodes), :, None]
        # Each jump doubles the length of the chains that have been composed.
        self.jumps = []
        parents = [still if node == tree.root else rows[tree.parents[node]] for node in nodes]
        ancestors = np.array([*parents, still])
        while (ancestors != still).any():
            self.jumps.append(ancestors)
            ancestors = ancestors[ancestors]


class Skeleton:
    def __init__(self, tree: Tree, gltf: Gltf) -> None:
        self.tree = tree
        self._plans: dict[tuple[int, ...], _Plan] = {}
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
        if (nodes := tuple(rotations)) not in self._plans:
            self._plans[nodes] = _Plan(self.tree, nodes)
        plan = self._plans[nodes]
        moves = np.tile(np.eye(4), (len(nodes) + 1, 1, 1))
        moves[:-1, :3, :3] = list(rotations.values())
        moves[:-1, :3, 3:] = plan.pivots - moves[:-1, :3, :3] @ plan.pivots
        for node, shift in shifts.items():
            moves[plan.rows[node], :3, 3] += shift
        for ancestors in plan.jumps:
            moves = moves.take(ancestors, axis=0) @ moves
        return moves.take(plan.rows, axis=0)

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
