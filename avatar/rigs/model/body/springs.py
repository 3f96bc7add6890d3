"""VRM's spring bones: hair and clothes that swing, and slide over colliders."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from avatar.rigs.maths import TINY, Array, apply, between, invert_rigid, unit
from avatar.rigs.model.gltf.nodes import Tree
from avatar.rigs.model.limits import pick, within
from avatar.rigs.model.vrm.schema import Spring, SpringBones, SpringJoint

_TUNED_HZ = 60  # drag and stiffness are per step, and authors tune them at this rate
_LONGEST_STEP_S = 1 / 24
_JUMP_S = 0.3
_SETTLING_STEPS = 12
_LEAF_LENGTH = 0.07


@dataclass
class _Joint:
    settings: SpringJoint
    tail: Array
    spring: Spring
    colliders: list[int]


class _Level:
    """Joints equally far down their chains, which are solved together."""

    def __init__(self, joints: list[_Joint], tree: Tree, carriers: list[int]) -> None:
        self.nodes = np.array([joint.settings.node for joint in joints])
        self._carriers = np.array([carriers[tree.parents[node]] for node in self.nodes])
        self._centres = np.array([-1 if (c := j.spring.center) is None else c for j in joints])
        self._heads = tree.positions[self.nodes]
        self._bones = np.array([joint.tail for joint in joints]) - self._heads
        self._lengths = np.linalg.norm(self._bones, axis=1, keepdims=True)
        settings = [joint.settings for joint in joints]
        self._stiffness = np.array([[s.stiffness] for s in settings])
        self._inertia = 1 - np.array([[s.drag_force] for s in settings]).clip(0, 1)
        self._gravity = np.array([np.multiply(s.gravity_dir, s.gravity_power) for s in settings])
        pairs = [(row, collider) for row, j in enumerate(joints) for collider in j.colliders]
        self._rows, self._colliders = np.array(pairs, np.intp).reshape(-1, 2).T
        self._radii = np.array([s.hit_radius for s in settings])[self._rows]
        self._tails = self._previous = self._heads
        self._dt = _LONGEST_STEP_S

    def carry(self, moved: Array) -> None:
        """A spring with a centre feels no inertia from the centre's own movement."""
        if (self._centres >= 0).any():
            carried = np.where((self._centres >= 0)[:, None, None], moved[self._centres], np.eye(4))
            self._tails, self._previous = apply(carried, np.array([self._tails, self._previous]))

    def step(self, moves: Array, capsules: Array, dt: float, *, reset: bool, inertia: bool) -> None:
        parents = moves[self._carriers]
        heads = apply(parents, self._heads)
        at_rest = unit((parents[:, :3, :3] @ self._bones[..., None])[..., 0])
        if reset:
            self._tails = self._previous = heads + at_rest * self._lengths
        steps = dt * _TUNED_HZ
        tails = self._tails + (at_rest * self._stiffness + self._gravity) * dt * (1 + steps) / 2
        if inertia:
            tails += (self._tails - self._previous) * self._inertia**steps * min(dt / self._dt, 3)
        self._dt = dt
        directions = unit(tails - heads)
        if len(self._rows):
            tails = heads + directions * self._lengths
            directions = unit(tails + self._pushes(tails, capsules) - heads)
        self._previous, self._tails = self._tails, heads + directions * self._lengths
        parents[:, :3, :3] = between(at_rest, directions) @ parents[:, :3, :3]
        parents[:, :3, 3] = heads - (parents[:, :3, :3] @ self._heads[..., None])[..., 0]
        moves[self.nodes] = parents

    def _pushes(self, tails: Array, capsules: Array) -> Array:
        """For each tail, the way out of the collider that it is deepest in."""
        mine = capsules[self._colliders]
        away, spans = tails[self._rows] - mine[:, :3], mine[:, 3:6]
        along = np.einsum("ij,ij->i", away, spans) / (np.einsum("ij,ij->i", spans, spans) + TINY)
        away -= spans * along.clip(0, 1)[:, None]
        depths = mine[:, 6] + self._radii - np.sqrt(np.einsum("ij,ij->i", away, away))
        hits = np.flatnonzero(depths > 0)
        hits = hits[depths[hits].argsort()]
        pushes = np.zeros_like(tails)
        pushes[self._rows[hits]] = unit(away[hits]) * depths[hits, None]
        return pushes


class SpringChains:
    def __init__(self, bones: SpringBones, tree: Tree) -> None:
        self._tree = tree
        self._joints = _joints(bones, tree)
        self._collider_nodes = np.array([tree.checked(c.node) for c in bones.colliders], np.intp)
        self._ends = np.zeros((2, len(bones.colliders), 3))
        self._radii = np.zeros(len(bones.colliders))
        for index, collider in enumerate(bones.colliders):
            shape = collider.shape.capsule or collider.shape.sphere
            ends = np.array([shape.offset, shape.tail if collider.shape.capsule else shape.offset])
            self._ends[:, index] = apply(tree.world[collider.node], ends)
            self._radii[index] = shape.radius
        self._levels: list[_Level] = []
        self._carriers = list(range(len(tree.parents)))
        self._last: tuple[float, Array, Array] | None = None  # time, moves and result

    def __len__(self) -> int:
        return len(self._joints)

    def watch(self, nodes: Array) -> None:
        """Simulate only what moves these nodes: a skirt out of frame costs nothing."""
        tree, needed = self._tree, set(nodes.tolist())
        for node in reversed(tree.order):
            if node in needed:
                needed.add(tree.parents[node])
        levels: dict[int, list[_Joint]] = {}
        depths = [0] * len(tree.parents)
        for node in tree.order[1:]:
            parent = tree.parents[node]
            swings = node in needed and node in self._joints
            depths[node] = depths[parent] + swings
            self._carriers[node] = self._carriers[parent] if depths[parent] and not swings else node
            if swings:
                levels.setdefault(depths[node], []).append(self._joints[node])
        self._levels = [_Level(levels[depth], tree, self._carriers) for depth in sorted(levels)]
        self._last = None

    def swing(self, moves: Array, t: float) -> Array:
        """`moves` with the springs' own added. After a jump in time they hang at rest."""
        if not self._levels:
            return moves
        if self._last and self._last[0] == t and np.array_equal(self._last[1], moves):
            return self._last[2]
        starts, ends = apply(moves[self._collider_nodes], self._ends)
        capsules = np.column_stack([starts, ends - starts, self._radii])
        swung = moves.copy()
        if self._last and 0 < (elapsed := t - self._last[0]) <= _JUMP_S:
            moved = moves @ invert_rigid(self._last[1])
            steps = math.ceil(elapsed / _LONGEST_STEP_S - 1e-6) or 1
            for level in self._levels:
                level.carry(moved)
            for _ in range(steps):
                for level in self._levels:
                    level.step(swung, capsules, elapsed / steps, reset=False, inertia=True)
        else:
            for step in range(_SETTLING_STEPS):
                for level in self._levels:
                    level.step(swung, capsules, _LONGEST_STEP_S, reset=not step, inertia=False)
        self._last = t, moves, swung[self._carriers]
        return self._last[2]


def _joints(bones: SpringBones, tree: Tree) -> dict[int, _Joint]:
    joints: dict[int, _Joint] = {}
    count = pairs = 0
    for spring in bones.springs:
        groups = [pick(bones.collider_groups, i, "collider group") for i in spring.collider_groups]
        links = max(len(spring.joints) - 1, 1)
        within("spring joints", count := count + links)
        pairs += links * sum(len(group.colliders) or 1 for group in groups)
        within("pairs of spring joint and collider", pairs)
        colliders = sorted({index for group in groups for index in group.colliders})
        for index in colliders[-1:]:
            pick(bones.colliders, index, "collider")
        if spring.center is not None:
            tree.checked(spring.center)
        places = [tree.positions[tree.checked(joint.node)] for joint in spring.joints]
        if len(places) == 1:
            parent = tree.positions[tree.parents[spring.joints[0].node]]
            places.append(places[0] + unit(places[0] - parent) * _LEAF_LENGTH)
        for settings, (head, tail) in zip(spring.joints, pairwise(places), strict=False):
            if np.linalg.norm(tail - head) > 1e-6:
                joints[settings.node] = _Joint(settings, tail, spring, colliders)
    return joints
