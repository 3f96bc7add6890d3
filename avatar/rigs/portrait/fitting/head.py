"""The head's pose and the picture's own expression, from landmarks."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear
from scipy.spatial.transform import Rotation

from avatar.pose import sided
from avatar.rigs.maths import Array
from avatar.rigs.portrait.template import template

# MediaPipe's landmarks at the usual 68 places: jaw, brows, nose, eyes, outer and inner lips.
LANDMARKS = np.array([
    127, 234, 93, 132, 58, 136, 149, 148, 152, 377, 378, 365, 288, 361, 323, 454, 356,
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300, 168, 197, 5, 4, 98, 97, 2, 326, 327,
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,
    61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87,
])  # fmt: skip
_TRUST = np.repeat([0.25, 0.4, 0.7, 1.0, 1.0], [17, 10, 9, 12, 20])
_DEPTH_TRUST = 0.3
_TILT = 0.12  # the landmarks' depths put a level face's brow further forward than the scans do
_IDENTITY_RIDGE = 0.22
_CLOSED_RIDGES = {"mouthSmile": 0.35}
# People part their lips for a picture, and seldom their jaws. Shutting one would shorten the face.
_PARTED_RIDGES = _CLOSED_RIDGES | {"jawOpen": 3.5, "mouthUpperUp": 0.35, "mouthLowerDown": 0.6}


class HeadFit(NamedTuple):
    origin: Array
    pixels_per_cm: float
    angles: tuple[float, float, float]
    expression: dict[str, float]


def fit_head(points: Array, parted: bool) -> HeadFit:
    """Alternates a rigid alignment with a bounded ridge regression of identity and expression."""
    mesh, seen = template(), points[LANDMARKS] * (1, -1, -1)
    seen[:, 2] -= _TILT * seen[:, 1]
    names = _PARTED_RIDGES if parted else _CLOSED_RIDGES
    expressions = [
        np.tensordot(mesh.weights(sided({name: 1})), mesh.landmark_shapes, 1) for name in names
    ]
    modes = np.concatenate([expressions, mesh.landmark_identity])
    is_expression = np.arange(len(modes)) < len(names)
    ridge = np.diag([*names.values(), *[_IDENTITY_RIDGE] * len(mesh.landmark_identity)])
    bounds = np.where(is_expression, 0, -3), np.where(is_expression, 1.2, 3)
    trust, weights = _TRUST[:, None] * (1, 1, _DEPTH_TRUST), np.zeros(len(modes))
    for _ in range(5):
        rotation, scale, origin = _align(mesh.landmarks + np.tensordot(weights, modes, 1), seen)
        matrix = rotation.as_matrix().T
        design = (modes @ matrix * trust).reshape(len(modes), -1).T
        wanted = (((seen - origin) / scale - mesh.landmarks @ matrix) * trust).ravel()
        weights = lsq_linear(
            np.vstack([design, ridge]), np.pad(wanted, (0, len(modes))), bounds, "bvls"
        ).x
    yaw, pitch, roll = rotation.as_euler("YXZ", degrees=True)
    expression = sided(dict(zip(names, weights.clip(0).round(3).tolist(), strict=False)))
    return HeadFit(origin[:2] * (1, -1), scale, (yaw, -pitch, -roll), expression)


def _align(model: Array, seen: Array) -> tuple[Rotation, float, Array]:
    shares = _TRUST**2 / (_TRUST**2).sum()
    ours, theirs = model - shares @ model, seen - shares @ seen
    rotation = Rotation.align_vectors(theirs, ours, shares)[0]
    turned = rotation.apply(ours)[:, :2]
    scale = float(shares @ (turned * theirs[:, :2]).sum(1) / (shares @ (turned**2).sum(1)))
    return rotation, scale, shares @ seen - scale * rotation.apply(shares @ model)
