"""From a picture file to a fitted portrait."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from avatar.base.images import read_image
from avatar.errors import AvatarError
from avatar.rigs.maths import Array
from avatar.rigs.portrait.fitting.checks import check_face
from avatar.rigs.portrait.fitting.faces import (
    IRISES,
    around,
    eye_distance,
    find_faces,
    steady_landmarks,
)
from avatar.rigs.portrait.fitting.glasses import find_glasses
from avatar.rigs.portrait.fitting.head import HeadFit, fit_head
from avatar.rigs.portrait.fitting.matte import cut_out, layers
from avatar.rigs.portrait.fitting.networks import Networks, Pyramid
from avatar.rigs.portrait.fitting.outlines import EYE_DISTANCE_CM, Tracer, lips_parted
from avatar.rigs.portrait.stored import MAX_SIDE, VERSION, Fit, Portrait, Settings

_SEARCHED_SIDE = 1400
_KEPT_CM = np.array([[-44, -24], [44, 52]])  # about the eyes: down to the waist
_MOST_PIXELS, _MOST_PIXELS_PER_CM = 1_800_000, 42
_CUT_OUT = 0.85  # if this share of what is opaque is the person, a picture's alpha is their outline
_BACKDROP = (214, 219, 226)  # behind a picture that has none


def fit_picture(path: Path, networks: Networks) -> tuple[Portrait, list[str]]:
    """The portrait, and what its user should be told."""
    image = read_image(path, _SEARCHED_SIDE)
    faces = find_faces(networks, Pyramid(_opaque(image)))
    # A picture that has lost its EXIF may lie on its side.
    if turn := 90 * round(around(faces[0]).angle / (math.pi / 2)) if faces else 0:
        image = image.rotate(turn, expand=True)
        faces = find_faces(networks, Pyramid(_opaque(image)))
    if not faces:
        raise AvatarError(
            f"No face was found in {path}. Use a picture of a person who faces the camera, "
            "with the face large and uncovered."
        )
    notices = [f"{path.name} has {len(faces)} faces. Using the largest."] if faces[1:] else []
    image, (points, *others) = _crop(path, turn, image, np.array(faces))
    picture = _opaque(image)
    pyramid, pixels = Pyramid(picture), np.asarray(picture)
    points = steady_landmarks(networks, pyramid, points)
    head = fit_head(points, lips_parted(points))
    notices += check_face(path, networks, pyramid, points, math.hypot(*head.angles[:2]))
    fit = _measure(pixels, points, head)
    glasses, rims = find_glasses(pixels, fit)
    fit = fit.model_copy(update={"rims": tuple(_listed(rims))})
    separate = _separate(image, picture, cut_out(networks, picture, fit, others), fit)
    return Portrait(*separate, fit, Settings(version=VERSION, glasses=glasses)), notices


def _separate(
    image: Image.Image, picture: Image.Image, alpha: Array, fit: Fit
) -> tuple[Image.Image, Image.Image]:
    """The person and the background. `picture` is `image` made opaque."""
    if image.mode == "RGB":
        return layers(picture, alpha, fit.pixels_per_cm)
    given = np.asarray(image.getchannel("A"))
    if (alpha * given).sum() > _CUT_OUT * given.sum():
        # What lay under its clear pixels is dropped: the user may think it gone.
        return image.convert("RGBa").convert("RGBA"), Image.new("RGB", image.size, _BACKDROP)
    return layers(picture, alpha * given / 255, fit.pixels_per_cm)  # a round crop, say


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode == "RGB":
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, _BACKDROP), image).convert("RGB")


def _crop(path: Path, turn: int, image: Image.Image, faces: Array) -> tuple[Image.Image, Array]:
    """The part round the first face, at a size worth keeping; and all landmarks in its pixels."""
    cm = eye_distance(faces[0]) / EYE_DISTANCE_CM
    box = (faces[0, list(IRISES), :2].mean(0) + cm * _KEPT_CM).clip(0, image.size)
    span = box[1] - box[0]
    wanted = min(
        math.sqrt(_MOST_PIXELS / span.prod()), _MOST_PIXELS_PER_CM / cm, MAX_SIDE / span.max()
    )
    zoom, longer = 1.0, max(image.size)
    if wanted > 1.15 and longer >= _SEARCHED_SIDE:  # the file may have more pixels than were read
        image = read_image(path, round(longer * wanted / 1.15))
        image = image.rotate(turn, expand=True) if turn else image
        zoom = max(image.size) / longer
    left, top, right, bottom = (box * zoom).clip(0, image.size).astype(int).ravel().tolist()
    scale = min(wanted / zoom, 1)
    size = int((right - left) * scale), int((bottom - top) * scale)
    image = image.resize(size, Image.Resampling.LANCZOS, (left, top, right, bottom))
    return image, (faces * zoom - (left, top, 0)) * scale


def _measure(pixels: Array, points: Array, head: HeadFit) -> Fit:
    tracer = Tracer(pixels, points)
    outlines = tracer.outlines()
    return Fit(
        size=(pixels.shape[1], pixels.shape[0]),
        origin=_listed(head.origin),
        pixels_per_cm=round(head.pixels_per_cm, 3),
        head=_listed(head.angles),
        expression=head.expression,
        outlines={name: _listed(curve) for name, curve in outlines.items()},
        irises=_listed([tracer.iris(side, outlines) for side in (0, 1)]),
        teeth=_listed(tracer.teeth(outlines)),
    )


def _listed(values: Any) -> Any:
    return np.round(values, 2).tolist()
