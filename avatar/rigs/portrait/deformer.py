"""Moves a portrait's mesh to a pose."""

from typing import NamedTuple

import numpy as np

from avatar.pose import Pose, sided
from avatar.rigs.maths import Array
from avatar.rigs.portrait.controls import Controls, Mouth
from avatar.rigs.portrait.mesh import Mesh
from avatar.rigs.portrait.movement import Movement
from avatar.rigs.portrait.stored import Portrait
from avatar.rigs.portrait.template import template

# Lengths are centimetres.
TEETH_DEPTH, EYE_DEPTH = 10.4, 9.3
# The iris's travel for a degree of gaze, and of the head's turn: eyes that hold a point stay on it.
_GAZE_CM, _HEAD_GAZE_CM = np.array([0.0155, 0.0105]), np.array([0.004, 0.002])
_JAW_DROP = 2.85  # of the lower teeth, at a jawOpen of 1
_BITE = 0.27  # of the upper teeth shows on f and v
_SHADING, _SHADING_RANGE = 0.55, (-0.14, 0.07)


class Aperture(NamedTuple):
    """An opening, on a plane that is fixed in the head behind it."""

    edges: Array  # (upper and lower, columns, x and y)
    to_picture: Array  # 2 by 3


class Eye(NamedTuple):
    aperture: Aperture
    gaze: tuple[float, float]  # how far the iris has moved
    drops: Array  # how far each column of the upper lid has come down
    closed: float


class Deformed(NamedTuple):
    vertices: Array  # x and y in the picture, the texel's x and y, and the change of light
    mouth: Aperture
    jaw: tuple[float, float]  # how far the lower teeth have moved
    tongue: tuple[float, float]  # raised, and out
    rounded: float
    eyes: list[Eye]
    relighting: tuple[float, float]  # of the smile lines and the brows' shadows: 1 lifts them


class Deformer:
    def __init__(self, mesh: Mesh, portrait: Portrait) -> None:
        base = template()
        self._mesh, self._settings = mesh, portrait.settings
        self._controls = Controls(portrait.settings, mesh.smile, mesh.upturn)
        self._movement = Movement(mesh, portrait)
        self._shapes = mesh.shapes.reshape(len(mesh.shapes), -1)
        self._vertices = np.column_stack([mesh.pixels, mesh.pixels, base.head]).astype(np.float32)
        # Each row reads one quantity from the shapes' weights.
        self._readings = np.array([
            base.weights({"jawLeft": 0.8, "jawRight": -0.8}),
            base.weights({"jawOpen": -_JAW_DROP}),
            base.weights(sided({"mouthSmile": 1 / 2})),
            base.weights(sided({"browInnerUp": 1 / 3, "browOuterUp": 1 / 3})),
        ])  # fmt: skip

        across = abs(mesh.mouth.across)
        self._arch = (1 - across**2.6).clip(0) ** 0.9
        self._rounded = (1 - (across / 0.84) ** 2.4).clip(0) ** 0.8
        width = np.ptp(mesh.rest[mesh.mouth.upper, 0]) - 1.4 * mesh.smile
        self._narrowing = mesh.mouth.across * np.clip(1 + 1.3 * (width - 4.8), 0.3, 2.0)
        self._smile_lift = float(np.clip(0.75 - 1.2 * mesh.upturn - mesh.smile, 0.2, 0.9))
        self._into_lips = np.outer([1, -1], self._arch)[..., None] * mesh.fit.projection[:2, 1]

    def __call__(self, pose: Pose) -> Deformed:
        mesh, vertices, lips = self._mesh, self._vertices, self._mesh.mouth.edges
        weights, mouth = self._controls(pose)
        used = np.flatnonzero(weights)
        points = mesh.rest + (weights[used] @ self._shapes[used]).reshape(-1, 4)
        gaps = self._shape_lips(points, mouth)
        lids = [self._shape_lids(points, pose, side) for side in (0, 1)]
        places, head = self._movement(points[:, :3], pose)

        vertices[:, :2] = places
        vertices[:, 4] = (_SHADING * points[:, 3]).clip(*_SHADING_RANGE)
        # The shadow between closed lips must not stay on them once they part.
        inset = (0.25 * gaps).clip(0, 0.05)[:, None]
        vertices[lips, 2:4] = mesh.pixels[lips] + self._into_lips * inset

        sideways, up, smile, brows = (self._readings @ weights).tolist()
        unsmiled = (mesh.fit.smile - mesh.smile - smile) / max(mesh.fit.smile, 0.7)
        return Deformed(
            vertices,
            _aperture(places[lips], head, TEETH_DEPTH),
            (sideways, up),
            (min(mouth.tongue, 1), min(mouth.tongue_out, 1)),
            min(mouth.round, 1),
            [
                Eye(_aperture(places[eye.edges], head, EYE_DEPTH), *lid)
                for eye, lid in zip(mesh.eyes, lids, strict=True)
            ],
            (min(max(unsmiled, -0.55), 0.95), 0 if self._settings.glasses else min(brows, 1)),
        )

    def _shape_lips(self, points: Array, mouth: Mouth) -> Array:
        """Returns the gap in each column."""
        lips, arch = self._mesh.mouth, self._arch
        rounded, bite = min(mouth.round, 1), min(mouth.bite, 1)
        upper, lower = points[lips.edges, 1]
        tops = upper + mouth.upper * arch
        gaps = tops - lower + mouth.lower * arch
        wanted = gaps.clip(0)
        wanted += rounded * (np.minimum(wanted.max() * self._rounded, 1.1 * wanted) - wanted)
        # A smile's lower lip is a broad curve, where the jaw alone pulls it to a point.
        wanted += min(1.6 * mouth.smile, 1) * (wanted.max() * arch**0.85 - wanted).clip(0)
        wanted += bite * (_BITE * arch**2 - wanted)
        wanted *= max(1 - 1.25 * mouth.seal, 0)
        tops += (0.35 - 0.3 * bite - 0.4 * mouth.smile) * (wanted - gaps)
        # The corners sink as the mouth opens, unless a smile holds them up.
        sinking = 0.06 + 0.16 * rounded - self._smile_lift * mouth.smile
        tops -= sinking * wanted.max() * (lips.across**2 - 0.15)

        changes = np.empty((2, len(gaps), 2), np.float32)
        changes[..., 0] = 0.3 * mouth.smile * lips.across - mouth.narrow * self._narrowing
        changes[..., 1] = tops - upper, tops - wanted - lower
        lips.move(points, changes)
        return np.asarray(wanted)

    def _shape_lids(
        self, points: Array, pose: Pose, side: int
    ) -> tuple[tuple[float, float], Array, float]:
        eye, name = self._mesh.eyes[side], ("Right", "Left")[side]
        blink, squint, wide, cheek, brow = (
            pose.blendshapes.get(stem + name, 0.0)
            for stem in ("eyeBlink", "eyeSquint", "eyeWide", "cheekSquint", "browOuterUp")
        )
        strength = self._settings.expression
        right, up = (_GAZE_CM * pose.gaze + _HEAD_GAZE_CM * pose.head[:2]).tolist()
        rest, now = self._mesh.rest[eye.edges, :2], points[eye.edges, :2]
        span = rest[0] - rest[1]
        # Shares of the opening: the lids follow the gaze, and the lower one rises in a smile.
        top = (
            1
            + strength * (0.16 * wide - 0.07 * cheek + 0.14 * brow * (1 - cheek) - 0.08 * squint)
            + (0.5 if up > 0 else 1.1) * up
        )
        bottom = strength * (0.16 * squint + 0.22 * cheek) + 0.25 * up
        bottom += blink * (0.03 - 0.5 * bottom)
        top += blink * (bottom - top)
        shift = (now - rest)[:, [0, -1]].mean((0, 1))
        eye.move(points, rest[1] + np.array([top, bottom])[:, None, None] * span + shift - now)
        return (right, up), (1 - top) * span[:, 1], blink


def _aperture(pixels: Array, head: Array, depth: float) -> Aperture:
    (a, b, c, d), (e, f, g, h) = head.tolist()
    x, y = c * depth + d, g * depth + h
    inverse = np.array([[f, -e], [-b, a]]) / (a * f - b * e)
    return Aperture((pixels - (x, y)) @ inverse, np.array([[a, b, x], [e, f, y]]))
