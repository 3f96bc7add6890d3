"""The person and the background at a frame's size, carried on beyond the picture's edges."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from avatar.rigs import Framing, Size
from avatar.rigs.branding.pictures import background_pixels
from avatar.rigs.maths import Array, smoothstep
from avatar.rigs.portrait.camera import Box, aim
from avatar.rigs.portrait.character import Character
from avatar.rigs.portrait.imaging import fill, mix, sample, to_bytes
from avatar.rigs.portrait.stored import Fit

# Centimetres
_SLACK = 3  # beyond the frame, from where the person may move in
_MIRRORED, _FADE = 1.2, 2.2
_SHOULDER = 21  # from the middle

_OVERSAMPLING = 1.3  # keeps a texture equally sharp wherever between pixels it moves
_LARGEST_TEXTURE = 2048


class Layers(NamedTuple):
    view: Box
    person: Array  # premultiplied
    person_box: Box
    background: Image.Image
    pixels_per_cm: float  # on screen


def frame_layers(character: Character, framing: Framing) -> Layers:
    fit, size = character.portrait.fit, framing.size
    view = aim(character.portrait, framing.view, size)
    if framing.background:
        background = Image.fromarray(background_pixels(framing.background, size))
    else:
        background = _background(character.portrait.background, fit, view, size).convert("RGBA")
    zoom = size[0] / view.width
    return Layers(
        view,
        *_person(character.textures.person, fit, view, zoom),
        background,
        fit.pixels_per_cm * zoom,
    )


def _person(person: Image.Image, fit: Fit, view: Box, zoom: float) -> tuple[Array, Box]:
    """The part that can come into view, and where it lies."""
    cm = fit.pixels_per_cm
    low = np.subtract(view[:2], _SLACK * cm).clip(0).round()
    high = np.minimum(np.add(view[:2], view[2:]) + _SLACK * cm, fit.size).round()
    scale = min(_OVERSAMPLING * zoom, 2, _LARGEST_TEXTURE / (high - low).max())
    width, height = (max(round(side * scale), 2) for side in high - low)
    texels = np.asarray(
        person.convert("RGBa").resize((width, height), Image.Resampling.LANCZOS, (*low, *high))
    )
    steps, per_cm = (high - low) / (width, height), cm * scale

    # Where the picture cuts the person off, their reflection is what moves into view.
    margin, (middle, chin) = round(_MIRRORED * per_cm), (fit.outline("jaw")[8] - low) / steps
    texels = np.pad(texels, ((margin, margin), (0, 0), (0, 0)), "symmetric")
    left, right = (
        _continued(half, reach / per_cm, (chin + margin) / per_cm, per_cm)
        if shown
        else half[:, :margin]
        for half, reach, shown in (
            (texels, middle, view.left < -0.01),
            (texels[:, ::-1], width - middle, view.left + view.width > fit.size[0] + 0.01),
        )
    )
    texels = np.hstack([left[:, ::-1], texels, right])
    if view.top < -0.01:
        texels[: 2 * margin] = (
            texels[: 2 * margin] * smoothstep(0, 2 * margin, np.arange(2 * margin))[:, None, None]
        )
    return np.ascontiguousarray(texels), Box(
        *(low - (left.shape[1], margin) * steps), *(texels.shape[1::-1] * steps)
    )


def _continued(texels: Array, reach: float, chin: float, per_cm: float) -> Array:
    """What lies beyond column 0, going outwards: hair falls away at once, and a shoulder slopes.

    That column is `reach` centimetres from the person's middle, and the chin `chin` from the top.
    """
    span = max(_SHOULDER - reach, 2.5)
    out, down = np.arange(0, span + 3, 1 / per_cm), np.arange(len(texels))[:, None] / per_cm
    layers = []
    for drop, top in (
        (2.5 * out + 2 * out**2, 0),
        (0.4 * out + np.exp(out - span + 1) - np.exp(1 - span), chin - 5),
    ):
        sources = np.stack(np.broadcast_arrays(0.6 * np.tanh(out / 1.5), down - drop), axis=-1)
        shown = (
            smoothstep(top, top + 1, sources[..., 1:])
            * (1 - smoothstep(span + 2, span + 2.8, out))[:, None]
        )
        layers.append(sample(texels, sources * per_cm + 0.5) * shown)
    hair, shoulder = layers
    # Stretched detail would show as streaks, so the shoulder fades to one colour.
    plain = shoulder[..., 3:] * shoulder.sum((0, 1)) / (shoulder[..., 3].sum() + 1e-6)
    shoulder = mix(shoulder, plain, 0.85 * smoothstep(0, 3, out)[:, None])
    return to_bytes(hair + shoulder * (1 - hair[..., 3:]))


def _background(picture: Image.Image, fit: Fit, view: Box, size: Size) -> Image.Image:
    """Beyond the picture's edges, its colours blur on."""
    (left, top, wide, tall), fades = view, []
    for axis, limit in enumerate(fit.size):
        start, length = view[axis], view[axis + 2]
        places = np.linspace(start, start + length, size[axis])
        inside = np.minimum(
            places if start < -0.01 else np.inf,
            limit - places if start + length > limit + 0.01 else np.inf,
        )
        fades.append(smoothstep(0, _FADE * fit.pixels_per_cm, inside + 0 * places))
    if min(map(min, fades)) == 1:
        box = np.clip([left, top, left + wide, top + tall], 0, picture.size * 2)
        return picture.resize(size, Image.Resampling.LANCZOS, tuple(box))
    scale, placed = size[0] / wide, Image.new("RGBA", size)
    scaled = picture.resize((math.ceil(picture.width * scale), math.ceil(picture.height * scale)))
    placed.paste(scaled, (round(-left * scale), round(-top * scale)))
    coarse = np.asarray(placed.reduce(max(min(size) // 12, 1)), np.float32) / 255
    blurred = Image.fromarray(to_bytes(fill(coarse[..., :3], coarse[..., 3]))).resize(size)
    return Image.composite(
        placed.convert("RGB"), blurred, Image.fromarray(to_bytes(np.outer(*fades[::-1])))
    )
