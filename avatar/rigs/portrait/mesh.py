"""The template laid on one picture, and brought to rest with its mouth shut."""

import math

import numpy as np

from avatar.pose import sided
from avatar.rigs.maths import Array, smoothstep
from avatar.rigs.portrait.curves import thin_plate
from avatar.rigs.portrait.imaging import mix
from avatar.rigs.portrait.stored import Fit, Settings
from avatar.rigs.portrait.template import SIDES, template
from avatar.rigs.portrait.tiles import height

_WIDEST_RESTING_SMILE = 0.3  # of a picture with parted lips
_RELIEF = 0.7  # the full depth would fold the far cheek of a turned head
_ROUGH = {
    "jaw": 0.3,
    "brows": 0.03,
    "under_brows": 0.03,
    "nose": 0.3,
}  # outlines that need not be met exactly


class Opening:
    """The mouth or an eye: two edges, whose vertices pair up in columns."""

    def __init__(self, part: str) -> None:
        mesh, names = template(), (part.format("upper"), part.format("lower"))
        self.upper, self.lower = (mesh.outlines[name] for name in names)
        self.edges = np.stack([self.upper, self.lower])
        influence = np.hstack([mesh.influences[name] for name in names])
        influence[self.upper[[0, -1]]] /= 2  # a corner is on both edges
        self._near = np.flatnonzero(influence.any(1))
        self._influence = influence[self._near]
        widths = mesh.points[self.upper, 0]
        self.across: Array = 2 * (widths - widths[0]) / (widths[-1] - widths[0]) - 1

    def move(self, points: Array, changes: Array) -> None:
        """Move both edges by `changes` in x and y, and the skin beside them."""
        points[self._near, :2] += self._influence @ changes.reshape(-1, 2)

    def restrain(self, freedom: Array) -> None:
        """Scale how far the skin follows the edges, vertex by vertex."""
        freedom[self.edges] = 1
        self._influence *= freedom[self._near, None]

    def triangles(self) -> Array:
        upper, lower = self.edges
        return np.concatenate(
            [np.c_[upper[:-1], upper[1:], lower[1:]], np.c_[upper[:-1], lower[1:], lower[:-1]]]
        )


class Mesh:
    def __init__(self, fit: Fit, settings: Settings) -> None:
        base = template()
        self.fit, self.mouth = fit, Opening("{}_lip")
        self.eyes = [Opening(side + "_{}_lid") for side in SIDES]
        self.shapes = base.shapes.copy()
        expression = np.tensordot(base.weights(fit.expression), self.shapes, 1)[:, :3]
        depths = base.points[:, 2] + expression[:, 2]
        # The outline of a turned head's far side is its cheek, which lies well forward of the ear.
        far = smoothstep(0, 6, np.sign(fit.head[0]) * base.points[:, 0]) * min(
            abs(fit.head[0]) / 22, 1
        )
        depths += (8.5 - depths).clip(0) * (0.15 + 0.6 * far) * base.head
        flat = fit.to_head(_place(fit, base.points + expression), depths)
        self.pictured = np.column_stack([flat, depths, np.zeros(len(flat))]).astype(np.float32)
        self.mouth.move(self.pictured, self._raised(self.mouth, [settings.lip_line_mm] * 2))
        for eye in self.eyes:
            eye.move(self.pictured, self._raised(eye, [settings.eyelids_mm, 0]))
        self.pixels = fit.to_picture(self.pictured[:, :2], depths)  # each vertex's texel

        self._fit_brows()
        if settings.glasses:
            self._hold_glasses()

        gaps = np.subtract(*self.pictured[self.mouth.edges, 1])
        self.parted = bool(gaps.max() > 0.08)
        self.smile = fit.smile
        if self.parted:
            self.smile = min(self.smile, _WIDEST_RESTING_SMILE)
        undone = base.weights(fit.expression) - base.weights(sided({"mouthSmile": self.smile}))
        self.rest = self.pictured - np.tensordot(undone, self.shapes, 1)
        upper, lower = self.rest[self.mouth.edges, :2]
        self.mouth.move(self.rest, np.array([0.4 * (lower - upper), 0.6 * (upper - lower)]))

        # How far the corners lie above the lips' middle, as the camera sees them, with no smile.
        line = (
            self.rest
            - self.smile * np.tensordot(base.weights(sided({"mouthSmile": 1})), self.shapes, 1)
        )[self.mouth.upper]
        heights = line[:, 1] + math.sin(math.radians(fit.head[1])) * line[:, 2]
        self.upturn = float(heights[[0, -1]].mean() - heights[len(heights) // 2])

        triangles = np.concatenate(
            [base.triangles, *(o.triangles() for o in (self.mouth, *self.eyes))]
        )
        self.triangles = triangles[depths[triangles].mean(1).argsort()]  # back to front

    def _fit_brows(self) -> None:
        """A brow moves as one piece, or its hair would smear. The skin below stretches evenly."""
        base, (x, y) = template(), self.pictured[:, :2].T
        top, bottom, lids = (
            height(self.pictured[outline], x)
            for outline in (
                base.outlines["brows"],
                base.outlines["under_brows"],
                np.concatenate([eye.upper for eye in self.eyes]),
            )
        )
        room = (bottom - lids).clip(0.2)
        lashes = (room - 0.7).clip(0.05, 0.3)  # they keep their length where there is room
        share = ((y - lids - lashes) / (room - lashes)).clip(0, 1)[:, None]
        further = np.interp(np.median(room[base.outlines["brows"]]), [0.8, 1.4], [1.2, 0.95])
        ends = x[base.outlines["brows"][[0, -1]]]
        within = smoothstep(-1.4, -0.3, np.minimum(x - ends[0], ends[1] - x))
        within *= (y <= top) * smoothstep(-0.6, 0, y - lids)
        for name, shape in zip(base.shape_names, self.shapes, strict=True):
            if name.startswith("brow"):
                brow = base.outlines["brows"]
                whole = np.column_stack([np.interp(x, x[brow], move) for move in shape[brow, :3].T])
                shape[:, :3] = mix(shape[:, :3], share * whole, within[:, None])
                shape *= further if "Up" in name else 1  # a low brow has further to rise

    def _hold_glasses(self) -> None:
        """Expressions leave the lenses and their rims still. Only the lids move behind them."""
        (bottom, top), heights = self.fit.rims, self.pictured[:, 1]
        # The cheeks take a gentle slope. The brows are too near for one.
        freedom = np.interp(
            heights, [bottom - 2.3, bottom - 0.3, top + 0.35, top + 1.0], [1, 0, 0, 1]
        )
        self.shapes *= freedom[:, None].astype(np.float32)
        for eye in self.eyes:
            eye.restrain(smoothstep(0.25, 0.7, top - heights))

    @staticmethod
    def _raised(opening: Opening, millimetres: list[float]) -> Array:
        arch = np.sqrt((1 - opening.across**2).clip(0))
        return np.asarray(np.outer(millimetres, arch)[..., None] * (0, 0.1))


def _place(fit: Fit, model: Array) -> Array:
    """Every vertex in the picture: the model projected, then bent to meet the outlines."""
    base = template()
    projected = fit.to_picture(model[:, :2], 10 + _RELIEF * (model[:, 2] - 10))
    wanted, smoothing = projected.copy(), np.zeros(len(model))
    for name, vertices in base.outlines.items():
        wanted[vertices], smoothing[vertices] = fit.outline(name), _ROUGH.get(name, 1e-5)
    knots = np.unique(np.concatenate(list(base.outlines.values())))
    flat = base.parted.astype(float)
    bend = thin_plate(flat[knots], (wanted - projected)[knots], flat, smoothing[knots])
    placed = projected + bend * (1 - smoothstep(11, 30, np.hypot(*flat.T)))[:, None]
    exact = knots[smoothing[knots] < 0.01]
    placed[exact] = wanted[exact]
    return np.asarray(placed)
