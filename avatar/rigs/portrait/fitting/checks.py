"""Faces that would not make a believable avatar, and what to tell their user."""

from pathlib import Path

import numpy as np

from avatar.errors import AvatarError
from avatar.rigs.maths import Array
from avatar.rigs.portrait.fitting.faces import around, eye_distance
from avatar.rigs.portrait.fitting.head import LANDMARKS
from avatar.rigs.portrait.fitting.networks import LANDMARK_SIDE, Networks, Pyramid, Square
from avatar.rigs.portrait.fitting.outlines import EYE_DISTANCE_CM
from avatar.rigs.portrait.imaging import LUMA, blur, pixel_centres, sample

FEWEST_PIXELS, ENOUGH_PIXELS = 32, 70  # between the eyes
MOST_TURN_DEGREES, BEST_TURN_DEGREES = 35, 23

_NOSE = 5
_LIPS = [13, 14, 82, 312, 87, 317, 0, 17, 61, 291]
_LIDS = [159, 386], [145, 374]
_SHUT_CM = 0.28  # narrow, smiling eyes measure 0.4
_LEAST_FOLLOWING = 0.3  # masks score under 0.2, a bearded grin 0.4, and most mouths 0.8
_LEAST_DETAIL = 0.19  # a face of the fewest pixels has 0.25


def check_face(
    path: Path, networks: Networks, picture: Pyramid, points: Array, turn: float
) -> list[str]:
    """Raises if the face cannot be used, and returns notices if it will look poor."""
    pixels = eye_distance(points)
    if turn > MOST_TURN_DEGREES:
        raise AvatarError(
            f"The face in {path} is turned too far from the camera, by about {turn:.0f}°. "
            "Use a picture taken from the front, within about 20°."
        )
    larger = f"Use a larger or closer picture, with {ENOUGH_PIXELS} or more."
    if pixels < FEWEST_PIXELS:
        raise AvatarError(
            f"The face in {path} is too small: {pixels:.0f} pixels between the eyes. {larger}"
        )
    features = points[LANDMARKS[27:], :2]
    if (features < 0).any() or (features > picture.size).any():
        raise AvatarError(
            f"The edge of {path} cuts through the face. Use a picture of the whole head."
        )
    if _detail(picture, points) < _LEAST_DETAIL:
        raise AvatarError(
            f"The face in {path} is too blurred. Use a sharper picture: enlarging a small one "
            "adds no detail."
        )
    if _following(networks, picture, points) < _LEAST_FOLLOWING:
        raise AvatarError(
            f"The mouth in {path} seems to be covered. Use a picture that shows both lips."
        )
    openings = np.linalg.norm(points[_LIDS[0], :2] - points[_LIDS[1], :2], axis=1)
    if openings.min() / pixels * EYE_DISTANCE_CM < _SHUT_CM:
        raise AvatarError(f"An eye in {path} seems to be shut. Use a picture with both open.")
    notices = []
    if pixels < ENOUGH_PIXELS:
        notices.append(
            f"The face in {path.name} will look soft: it has {pixels:.0f} pixels between the "
            f"eyes. {larger}"
        )
    if turn > BEST_TURN_DEGREES:
        notices.append(
            f"The face in {path.name} is turned by {turn:.0f}°. One within 20° moves better."
        )
    return notices


def _detail(picture: Pyramid, points: Array) -> float:
    """The face's contrast at a millimetre, against its contrast at four."""
    (x, y, _), side = points[_NOSE], 10 * eye_distance(points) / EYE_DISTANCE_CM
    light = picture.cut(Square(x, y, side, around(points).angle), 100) @ LUMA
    fine, coarse = (abs(blur(light, mm) - blur(light, 2 * mm)).mean() for mm in (0.7, 2.8))
    return float(fine / (coarse + 1e-9))


def _following(networks: Networks, picture: Pyramid, points: Array) -> float:
    """How far the lips' landmarks follow when the pixels round them are nudged, from 0 to 1.

    The model places a hidden mouth by the rest of the face, so its landmarks stay behind.
    """
    square = around(points)
    pixels = picture.cut(square, LANDMARK_SIDE)
    cm = eye_distance(points) / EYE_DISTANCE_CM / square.side
    places = pixel_centres(LANDMARK_SIDE, LANDMARK_SIDE) / LANDMARK_SIDE
    middle = networks.landmarks_in(pixels)[0][_LIPS, :2].mean(0)
    near = ((2.6 - np.linalg.norm((places - middle) / (2 * cm, cm), axis=2)) / 1.4).clip(0, 1)
    product = 1.0
    for nudge in cm * np.array([[0, 0.3], [0.5, 0]]):
        forth, back = (
            networks.landmarks_in(sample(pixels, (places - way * near[..., None]) * LANDMARK_SIDE))[
                0
            ]
            for way in (nudge, -nudge)
        )
        product *= max((forth - back)[_LIPS, :2].mean(0) @ nudge / (2 * nudge @ nudge), 0)
    return float(np.sqrt(product))
