"""The edges of lips, lids, irises and teeth: the landmarks' curves, snapped to the picture."""

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from avatar.rigs.maths import Array, unit
from avatar.rigs.portrait.curves import along_chord, columns, resample
from avatar.rigs.portrait.fitting.faces import IRISES, eye_distance
from avatar.rigs.portrait.fitting.head import LANDMARKS
from avatar.rigs.portrait.imaging import LUMA, sample
from avatar.rigs.portrait.template import SIDES, template

EYE_DISTANCE_CM = 6.3
_CURVES = {
    "upper_lip": [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308],
    "lower_lip": [78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308],
    "upper_lip_border": [61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291],
    "lower_lip_border": [61, 146, 91, 181, 84, 17, 314, 405, 321, 375, 291],
    "right_upper_lid": [33, 246, 161, 160, 159, 158, 157, 173, 133],
    "right_lower_lid": [33, 7, 163, 144, 145, 153, 154, 155, 133],
    "left_upper_lid": [362, 398, 384, 385, 386, 387, 388, 466, 263],
    "left_lower_lid": [362, 382, 381, 380, 374, 373, 390, 249, 263],
}
_UNDER_BROWS = [46, 53, 52, 65, 55], [285, 295, 282, 283, 276]
_CORNER_CM = 0.12  # the landmarks stop short of an eye's corners
_PARTED_CM, _TEETH_SHOW_CM = 0.17, 0.33
_FINE = 4  # samples for each column of the mesh


def lips_parted(points: Array) -> bool:
    gap = np.linalg.norm(points[13, :2] - points[14, :2])
    return bool(gap / eye_distance(points) * EYE_DISTANCE_CM > _PARTED_CM)


def best_path(costs: Array, stiffness: float) -> Array:
    """The row in each column that makes the cheapest smooth path."""
    rows = np.arange(len(costs))
    steps, totals, choices = stiffness * (rows[:, None] - rows) ** 2, costs[:, 0], []
    for column in costs.T[1:]:
        options = totals + steps
        choices.append(options.argmin(1))
        totals = options.min(1) + column
    path = [int(totals.argmin())]
    for choice in reversed(choices):
        path.append(choice[path[-1]])
    return np.array(path[::-1])


class Tracer:
    def __init__(self, pixels: Array, points: Array) -> None:
        self._pixels, self._points = pixels, points[:, :2]
        self._cm = eye_distance(points) / EYE_DISTANCE_CM
        across = unit(self._points[IRISES[1]] - self._points[IRISES[0]])
        self._right, self._down = self._cm * across, self._cm * across[::-1] * (-1, 1)
        self._parted = lips_parted(points)

    def outlines(self) -> dict[str, Array]:
        found = self._lips()
        for side, iris in zip(SIDES, IRISES, strict=True):
            even = columns(len(template().outlines[f"{side}_upper_lid"]))
            wider = _CORNER_CM * np.linspace(-1, 1, len(even))[:, None] ** 3 * self._right
            upper, lower = (
                resample(self._points[_CURVES[f"{side}_{lid}_lid"]], even) + wider
                for lid in ("upper", "lower")
            )
            # The lower lid begins where the dark iris ends.
            offsets = np.linspace(-0.12, 0.1, 23)
            under = lower[np.linalg.norm(lower - self._points[iris], axis=1).argsort()[:4]]
            rises = gaussian_filter1d((self._strip(under, offsets) @ LUMA).mean(1), 1, order=1)
            arch = np.sqrt(np.sin(np.pi * even).clip(0))[:, None] * self._down
            found[f"{side}_upper_lid"] = upper - 0.015 * arch
            found[f"{side}_lower_lid"] = lower + offsets[rises.argmax()].clip(-0.06, 0.05) * arch
        found["under_brows"] = np.concatenate([self._under_brow(side, found) for side in (0, 1)])
        parts = np.split(self._points[LANDMARKS[:36]], [17, 27])
        return found | dict(zip(("jaw", "brows", "nose"), parts, strict=True))

    def iris(self, side: int, outlines: dict[str, Array]) -> tuple[float, float, float]:
        """The circle near the landmarks' with the darkest inside against its outside."""
        centre, rim = self._points[IRISES[side]], self._points[IRISES[side] + 1 :][:4]
        radius = np.linalg.norm(rim - centre, axis=1).mean()
        upper, lower = (outlines[f"{SIDES[side]}_{lid}_lid"] for lid in ("upper", "lower"))
        angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
        rays = np.column_stack([np.cos(angles), np.sin(angles)])
        places = centre + 0.93 * radius * rays
        top, bottom = (
            np.interp(along_chord(lid, places), along_chord(lid, lid), lid @ self._down)
            for lid in (upper, lower)
        )
        margin = 0.04 * self._cm**2
        rays = rays[(places @ self._down > top + margin) & (places @ self._down < bottom - margin)]
        if len(rays) < 4:
            return centre[0], centre[1], radius
        changes = np.mgrid[-0.15:0.15:13j, -0.12:0.12:9j, -0.2:0.05:11j].reshape(3, -1).T
        circles = np.append(centre, radius) + radius * changes
        inner, outer = (
            self._light(circles[:, None, :2] + (circles[:, 2, None, None] + step * radius) * rays)
            for step in (-0.08, 0.08)
        )
        contrast = np.log((outer + 0.05) / (inner + 0.05)).mean(1)
        penalty = ((changes - (0, 0, -0.05)) ** 2) @ (3, 8, 3)
        x, y, radius = circles[(contrast / max(contrast.max(), 0.05) - penalty).argmax()]
        return x, y, radius

    def teeth(self, outlines: dict[str, Array]) -> Array:
        """The upper teeth's biting edge, or nothing if too little of them shows."""
        fractions = np.linspace(0.04, 0.96, 93)
        upper, lower = (resample(outlines[f"{lip}_lip"], fractions) for lip in ("upper", "lower"))
        gaps, depths = (lower - upper) @ self._down / self._cm**2, np.arange(0, 1.6, 0.02)
        middle = slice(31, 62)
        # Green tells teeth from gums, tongue and lips.
        green = gaussian_filter(self._strip(upper, depths)[..., 1], 1)
        inside = depths[:, None] < gaps
        if np.median(gaps[middle]) < _TEETH_SHOW_CM:
            return np.zeros((0, 2))
        white = np.percentile(green[:, middle][inside[:, middle]], 90)
        falls = np.gradient(green, axis=0) / (white + 0.02)
        # The first fall ends the upper teeth: a later one ends the lower.
        begun = np.maximum.accumulate(green > 0.85 * np.where(inside, green, 0).max(0))
        passed = np.cumsum((-falls - 0.02).clip(0) * begun, axis=0)
        falls *= begun
        costs = (
            falls
            + 0.12 * np.roll(passed, 4, axis=0) * (depths > 0.08)[:, None]
            + (depths[:, None] > gaps + 0.02)
        )
        rows = best_path(costs, 0.006)
        shown = (green > 0.72 * white) & (np.arange(len(depths))[:, None] < rows)
        lip = self._strip(lower[middle], np.array([0.35]))[..., 1].mean()
        if np.median(shown[:, middle].sum(0)) * 0.02 < _TEETH_SHOW_CM or white < 0.85 * lip:
            return np.zeros((0, 2))
        return np.asarray(upper + gaussian_filter1d(depths[rows], 0.7)[:, None] * self._down)

    def _under_brow(self, side: int, outlines: dict[str, Array]) -> Array:
        """Where the hair ends. The landmarks run through the middle of a thick brow."""
        marks = self._points[_UNDER_BROWS[side]]
        lid = outlines[f"{SIDES[side]}_upper_lid"]
        room = np.linalg.norm(marks[:, None] - lid, axis=2).min() / self._cm
        offsets = np.linspace(0, min(0.6, 0.5 * room), 16)
        light = (self._strip(resample(marks, np.linspace(0.15, 0.85, 20)), offsets) @ LUMA).mean(1)
        # Under a deep brow it never grows lighter, and the shadow goes with the hair.
        lighter = light > 0.25 * light[0] + 0.75 * light.max()
        return np.asarray(marks + offsets[max(lighter.argmax(), 5)] * self._down)

    def _lips(self) -> dict[str, Array]:
        count = len(template().outlines["upper_lip"])
        curves = {name: self._points[marks] for name, marks in _CURVES.items() if "_lip" in name}
        corners = 0.4 * curves["upper_lip"][[0, -1]] + 0.6 * curves["upper_lip_border"][[0, -1]]
        curves["upper_lip"][[0, -1]] = curves["lower_lip"][[0, -1]] = corners
        # On a turned head, the lips' middle is not halfway between their corners.
        skew = np.mean([along_chord(curve, curve[5]) - 0.5 for curve in curves.values()]).clip(
            -0.2, 0.2
        )
        even = columns(_FINE * (count - 1) + 1)
        fine = {
            name: resample(curve, even + 4 * skew * even * (1 - even))
            for name, curve in curves.items()
        }
        taper = np.sqrt(np.sin(np.pi * even).clip(0))[:, None]
        offsets = np.linspace(-0.2, 0.2, 41)
        if self._parted:
            for name, outwards in (("upper_lip", -1), ("lower_lip", 1)):
                colours = gaussian_filter(self._strip(fine[name], outwards * offsets), (2, 1, 0))
                lip = colours[-8:].mean(0)
                unlike = np.linalg.norm(colours - lip, axis=2)
                costs = (
                    np.gradient(unlike, axis=0) / (unlike.max() + 0.02)
                    + 1.5 * offsets[:, None] ** 2
                )
                shifts = gaussian_filter1d(offsets[best_path(costs, 0.02)], 4).clip(-0.04) + 0.03
                fine[name] += outwards * shifts[:, None] * taper * self._down
        else:
            line = (fine["upper_lip"] + fine["lower_lip"]) / 2
            light = gaussian_filter(self._strip(line, offsets) @ LUMA, 1)
            costs = light / (light.mean(0) + 0.02) + 6 * offsets[:, None] ** 2
            line += gaussian_filter1d(offsets[best_path(costs, 0.03)], 2)[:, None] * self._down
            fine["upper_lip"] = fine["lower_lip"] = line
        # A border that snapping has brought too near would fold the lip over.
        for name, outwards in (("upper_lip", -1), ("lower_lip", 1)):
            border = fine[f"{name}_border"]
            border[[0, -1]] = fine[name][[0, -1]] + np.outer([-0.1, 0.1], self._right)
            thickness = outwards * (border - fine[name]) @ self._down / self._cm**2
            border += outwards * (0.25 * taper - thickness[:, None]).clip(0) * self._down
        return {name: curve[::_FINE] for name, curve in fine.items()}

    def _strip(self, curve: Array, offsets_cm: Array) -> Array:
        """The picture straightened along a curve, with a row for each offset below it."""
        return sample(self._pixels, curve + offsets_cm[:, None, None] * self._down)

    def _light(self, points: Array) -> Array:
        return np.asarray(sample(self._pixels, points) @ LUMA)
