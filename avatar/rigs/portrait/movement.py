"""The movement of a portrait's head and body: turns, leaning, sway, shrugs and breath."""

import math

import numpy as np

from avatar.pose import Pose
from avatar.rigs.maths import Array, from_euler, smoothstep
from avatar.rigs.portrait.mesh import Mesh
from avatar.rigs.portrait.stored import Portrait
from avatar.rigs.portrait.template import template

# One picture holds no side of the head, so turns level off.
_TURN_GAIN, _MOST_TURN_DEGREES = np.array([0.55, 0.5, 0.55]), 10
_SWAY_GAIN, _LEAN_ZOOM = 0.3, 0.03
# Centimetres
_NECK, _BELOW_TO_WAIST = np.array([0, -4, 1.5]), 45
_SHRUG, _BREATH, _LEAN_DROP = 0.9, 0.2, 0.25
_HEAD_SHARE_OF_SHRUG, _HEAD_SHARE_OF_BREATH = 0.25, 0.45
_Y_DOWN = np.array([[1], [-1], [1]])


class Movement:
    def __init__(self, mesh: Mesh, portrait: Portrait) -> None:
        base, fit, cm = template(), portrait.fit, portrait.fit.pixels_per_cm
        self._fit = fit
        self._amount = portrait.settings.head_motion
        self._projection = fit.projection
        self._head, self._rows = base.head[:, None], mesh.pixels[:, 1]

        # The body stays put at the picture's lower edge, below which there is nothing to show.
        across, down = abs(mesh.pixels - fit.origin).T / cm
        free = ((fit.size[1] - self._rows) / cm / 4).clip(0, 1) * (1 - smoothstep(22, 60, down))
        free, body = np.maximum(free, base.head), 1 - base.head
        self._shoulders = free * np.maximum(body * smoothstep(3, 13, across), _HEAD_SHARE_OF_SHRUG)
        self._chest = free * (body + _HEAD_SHARE_OF_BREATH * base.head)

        # Likewise hair that the upper edge cuts: it stretches, sooner than come down into view.
        cut_cm = np.asarray(portrait.person.crop((0, 0, fit.size[0], 1)))[..., 3].sum() / 255 / cm
        crown = np.interp(self._rows / cm, [0, 6], [0.85, 0]) * (base.points[:, 1] > 7)
        self._pinned = crown * min(cut_cm / 5, 1)

    def __call__(self, points: Array, pose: Pose) -> tuple[Array, Array]:
        """The points in the picture, and the 2 by 4 matrix that took the head's there."""
        head, body = self._matrices(pose)
        places = points @ body[:, :3].T + body[:, 3]
        places += self._head * (points @ (head - body)[:, :3].T + (head - body)[:, 3])
        cm = self._fit.pixels_per_cm * self._amount
        shrug, breath = _SHRUG * cm * pose.body.shrug, _BREATH * cm * pose.body.breath
        places[:, 1] -= shrug * self._shoulders + breath * self._chest
        places[:, 1] -= self._pinned * (places[:, 1] - self._rows).clip(0)
        head[1, 3] -= _HEAD_SHARE_OF_SHRUG * shrug + _HEAD_SHARE_OF_BREATH * breath
        return places, head

    def _matrices(self, pose: Pose) -> tuple[Array, Array]:
        cm, lean = self._fit.pixels_per_cm, self._amount * pose.body.lean
        wanted = _TURN_GAIN * pose.head * self._amount
        turn = from_euler(*_MOST_TURN_DEGREES * np.tanh(wanted / _MOST_TURN_DEGREES))
        turned = (_Y_DOWN * turn * _Y_DOWN.T) @ self._projection
        head = np.column_stack([turned, (self._projection - turned) @ _NECK])[:2]
        body = np.column_stack([self._projection[:2], np.zeros(2)])

        angle = math.radians(_SWAY_GAIN * self._amount * pose.body.sway)
        cos, sin = math.cos(angle), math.sin(angle)
        sway, waist = np.array([[cos, -sin], [sin, cos]]), np.array([0, cm * _BELOW_TO_WAIST])
        offset = self._fit.origin + waist - sway @ waist + (0, _LEAN_DROP * cm * lean)
        # The head comes nearer than the chest does.
        head = (1 + _LEAN_ZOOM * lean) * sway @ head
        body = (1 + 0.6 * _LEAN_ZOOM * lean) * sway @ body
        head[:, 3] += offset
        body[:, 3] += offset
        return head, body
