"""Finding the rims of glasses: a sharp line round each eye, and another across the nose."""

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from avatar.rigs.maths import Array
from avatar.rigs.portrait.fitting.outlines import best_path
from avatar.rigs.portrait.imaging import LUMA
from avatar.rigs.portrait.stored import Fit
from avatar.rigs.portrait.tiles import Plane

_DEPTH_CM = 10.8
_USUAL_CM = np.array([2.45, 1.75])  # half a lens's width and height
_LEAST_RIM, _LEAST_BRIDGE = 0.04, 0.08  # wrinkles can match either, but seldom both
_DARK_LENS = 0.35


def find_glasses(pixels: Array, fit: Fit) -> tuple[bool, tuple[float, float]]:
    """Whether there are any, and the heights of their lower and upper rims if so."""
    plane = Plane(pixels, fit, _DEPTH_CM)
    eyes = plane.place(np.array(fit.irises)[:, :2])
    rims, contrasts = zip(
        *(_rim(plane, eye + np.array([0.1 * np.sign(eye[0]), -0.3])) for eye in eyes), strict=True
    )
    x, y = eyes.mean(0)
    nose = plane.colours(x + np.linspace(-0.45, 0.45, 12), y + np.arange(-0.8, 1.6, 0.03)[:, None])
    bridge = np.median(_sharpness(nose), axis=1).max()
    if _dark_lenses(plane, eyes):
        return True, (y - 3.2, y + 2.2)
    found = np.mean(contrasts) > _LEAST_RIM and bridge > _LEAST_BRIDGE
    heights = np.concatenate(rims)[:, 1]
    return bool(found), (heights.min(), np.percentile(heights, 96))


def _dark_lenses(plane: Plane, eyes: Array) -> bool:
    """Just under both eyes, it is far darker than on the cheeks."""
    x = eyes[:, 0, None, None] + np.linspace(-1, 1, 9)
    lenses, cheeks = (
        np.median(plane.colours(x, eyes[:, 1, None, None] - drops[:, None]) @ LUMA, (1, 2))
        for drops in (np.linspace(0.9, 1.6, 6), np.linspace(3.8, 4.8, 6))
    )
    return bool(lenses.max() < _DARK_LENS * cheeks.max())


def _rim(plane: Plane, centre: Array) -> tuple[Array, float]:
    """The likeliest outline, and its contrast on the cheek, where a bare face has little."""
    angles, sizes = np.linspace(0, 2 * np.pi, 72, endpoint=False), np.arange(0.68, 1.5, 0.015)
    rays = _USUAL_CM * np.column_stack([np.cos(angles), np.sin(angles)])
    lines = _sharpness(plane.colours(*(centre + sizes[:, None, None] * rays).transpose(2, 0, 1)))
    costs = -np.sqrt(lines) + 0.25 * (sizes[:, None] - 1.05) ** 2
    rows = best_path(np.tile(costs, 3), 0.012)[len(angles) : -len(angles)]
    contrast = np.percentile(lines[rows, range(len(angles))][np.sin(angles) < -0.4], 30)
    return centre + gaussian_filter1d(sizes[rows], 1, mode="wrap")[:, None] * rays, float(contrast)


def _sharpness(colours: Array) -> Array:
    """How strong a thin line or an edge is at each row."""
    light = np.log(colours @ LUMA + 0.08)
    return np.asarray(
        gaussian_filter1d(
            abs(gaussian_filter(light, (1, 0.5)) - gaussian_filter(light, (5, 0.5))), 1.5, axis=0
        )
    )
