"""Turns the flat face as a solid head, moves the body under it, and swings what hangs."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from avatar.pose import Body, Pose
from avatar.rigs.maths import smoothstep
from avatar.rigs.vector.keys import Weights
from avatar.rigs.vector.manifest import Manifest, Part, Swing
from avatar.rigs.vector.outline import Points

_MAX_TURN_DEGREES = 32.0  # past this a flat drawing folds over itself
_LEAN_ZOOM = 0.055
_LEAN_HEAD_ZOOM = 0.025
# How far the head sinks at full strength, as a share of its vertical radius.
_LEAN_DROP, _SHRUG_DROP, _BREATH_DROP = 0.06, 0.02, -0.009
_SETTLE_AFTER_S = 0.5
_ARMS = {"left_arm": 1, "right_arm": -1}


@dataclass(frozen=True, slots=True)
class _SwingingPart:
    swing: Swing
    span: slice
    weights: Weights  # of each point in the span


class Skeleton:
    """What each point is attached to. Nothing changes after loading, so rigs share one."""

    def __init__(
        self, manifest: Manifest, rest: Points, parts: list[Part], spans: list[slice]
    ) -> None:
        self._head = manifest.head
        self.waist = complex(*manifest.body.pivot)
        zeros = np.zeros((4, len(rest)), np.float32)
        self._on_head, self._on_figure, self._depth, self._round = zeros
        loose: dict[int, tuple[Swing, Weights]] = {}
        for part, span in zip(parts, spans, strict=True):
            heights = rest[span].imag
            self._on_figure[span] = part.follows != "backdrop"
            self._on_head[span] = part.follows == "head"
            if part.joins_body:
                self._on_head[span] *= 1 - smoothstep(0, 1, _along(heights, part.joins_body))
            self._depth[span] = part.depth
            self._round[span] = part.round * manifest.head.depth
            if part.swing:
                # Shapes that inherit one swing table share one spring.
                empty = part.swing, np.zeros(len(rest), np.float32)
                _, weights = loose.setdefault(id(part.swing), empty)
                weights[span] = np.clip(_along(heights, part.swing.between), 0, None) ** 1.3
        follows = np.repeat([part.follows for part in parts], [s.stop - s.start for s in spans])
        # Which points are of each upper arm, by the sign of their side.
        self.sleeves = {sign: follows == arm for arm, sign in _ARMS.items()}
        self.swinging = [_swinging_part(*each) for each in loose.values() if each[1].any()]

    def place(self, points: Points, pose: Pose) -> Points:
        head = self._head
        across = (points.real - head.centre[0]) / head.radius[0]
        down = (points.imag - head.centre[1]) / head.radius[1]
        squared = across * across + down * down
        # A dome that is flat across the face and fades out smoothly, so that no curve kinks.
        depth = self._depth + self._round * np.exp(-1.2 * np.minimum(squared, 6) ** 1.5)
        turn, roll, shift = self._head_transform(pose)
        points = points + ((points + depth * turn) * roll + shift - points) * self._on_head
        scale, offset = self.body_transform(pose.body)
        return np.asarray(points + (points * (scale - 1) + offset) * self._on_figure, np.complex64)

    def on_face(self, point: complex, pose: Pose) -> complex:
        """Where the head takes a point at the edge of the face, before the body moves."""
        turn, roll, shift = self._head_transform(pose)
        return (point + 0.7 * self._head.depth * turn) * roll + shift

    def body_transform(self, body: Body) -> tuple[complex, complex]:
        """What a point of the body is multiplied by, and what is then added."""
        zoom, sway = 1 + _LEAN_ZOOM * body.lean, cmath.rect(1, math.radians(body.sway))
        neck = complex(*self._head.pivot)
        return zoom * sway, (neck * (1 - zoom) - self.waist) * sway + self.waist

    def _head_transform(self, pose: Pose) -> tuple[complex, complex, complex]:
        """A point's shift for each unit of depth, what it is multiplied by, and what is added."""
        head, body = self._head, pose.body
        roll = cmath.rect(1 + _LEAN_HEAD_ZOOM * body.lean, math.radians(pose.head.roll))
        drop = _LEAN_DROP * body.lean + _SHRUG_DROP * body.shrug + _BREATH_DROP * body.breath
        shift = complex(*head.pivot) * (1 - roll) + 1j * drop * head.radius[1]
        return complex(_sine(pose.head.yaw), -_sine(pose.head.pitch)), roll, shift


class SwingState:
    """The state of one rig's hair and earrings."""

    def __init__(self, skeleton: Skeleton) -> None:
        self._parts = skeleton.swinging
        self._time = math.inf
        # For each part: where it would hang, how far it lags behind that, and its velocity.
        self._states = [(0j, 0j, 0j)] * len(self._parts)

    def swing(self, points: Points, pose: Pose) -> None:
        elapsed, self._time = pose.t - self._time, pose.t
        tilt = math.radians(pose.head.roll + pose.body.sway)
        for index, part in enumerate(self._parts):
            swing = part.swing
            droop = (swing.between[1] - swing.between[0]) * math.sin(tilt) * swing.gravity
            carried = complex((points[part.span] * part.weights).sum())
            goal = carried / float(part.weights.sum()) + droop
            previous, lag, velocity = self._states[index]
            if not 0 <= elapsed < _SETTLE_AFTER_S:
                lag = velocity = 0j
            elif elapsed:
                lag, velocity = _step(swing, lag, velocity, (goal - previous) / elapsed, elapsed)
            self._states[index] = goal, lag, velocity
            # Hair swings freely, but hardly stretches.
            shift = complex(lag.real + droop, lag.imag * 0.4)
            points[part.span] += part.weights * (shift / math.hypot(1, abs(shift) / swing.reach))


def _step(
    swing: Swing, lag: complex, velocity: complex, pull: complex, elapsed: float
) -> tuple[complex, complex]:
    """A damped spring whose anchor moves at `pull`, solved exactly: any frame rate is stable."""
    natural = math.tau * swing.hertz
    decay, ringing = natural * swing.damping, natural * math.sqrt(1 - swing.damping**2)
    relative = velocity - pull
    fade = math.exp(-decay * elapsed)
    cosine, sine = math.cos(ringing * elapsed), math.sin(ringing * elapsed) / ringing
    return (
        fade * (lag * cosine + (relative + decay * lag) * sine),
        fade * (relative * cosine - (natural**2 * lag + decay * relative) * sine) + pull,
    )


def _swinging_part(swing: Swing, weights: Weights) -> _SwingingPart:
    loose = np.flatnonzero(weights)
    span = slice(loose[0], loose[-1] + 1)
    return _SwingingPart(swing, span, weights[span].copy())


def _along(heights: Weights, between: tuple[float, float]) -> Weights:
    return (heights - between[0]) / (between[1] - between[0])


def _sine(degrees: float) -> float:
    return math.sin(math.radians(max(-_MAX_TURN_DEGREES, min(_MAX_TURN_DEGREES, degrees))))
