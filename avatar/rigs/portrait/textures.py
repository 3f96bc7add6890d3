"""All that is painted for a portrait before it moves."""

import numpy as np
from PIL import Image

from avatar.rigs.maths import Array, smoothstep
from avatar.rigs.portrait.deformer import EYE_DEPTH, TEETH_DEPTH
from avatar.rigs.portrait.eyes import eye_layers
from avatar.rigs.portrait.imaging import blur, fill, mix, pixel_centres, to_bytes
from avatar.rigs.portrait.mesh import Mesh
from avatar.rigs.portrait.mouth import mouth_layers
from avatar.rigs.portrait.relighting import brow_shadows, smile_lines
from avatar.rigs.portrait.stored import Portrait
from avatar.rigs.portrait.template import template
from avatar.rigs.portrait.tiles import TEXELS_PER_CM, Plane, height

_TEETH_BELOW_LIPS_CM = 0.3


class Textures:
    def __init__(self, portrait: Portrait, mesh: Mesh) -> None:
        fit, pixels, outlines = portrait.fit, np.array(portrait.person), template().outlines
        self._pixels_per_cm = fit.pixels_per_cm
        self.eyes = [
            eye_layers(Plane(pixels, fit, EYE_DEPTH), mesh.pixels[eye.edges], iris)
            for eye, iris in zip(mesh.eyes, fit.irises, strict=True)
        ]
        plane, lips = Plane(pixels, fit, TEETH_DEPTH), mesh.pixels[mesh.mouth.edges]
        border = mesh.pixels[outlines["lower_lip_border"]]
        white = max((eye.lit_white for eye in self.eyes), key=np.sum)
        self.mouth = mouth_layers(plane, lips, border, white, portrait.settings)
        middle = mesh.rest[mesh.mouth.upper[len(mesh.mouth.upper) // 2]]
        drop = _TEETH_BELOW_LIPS_CM - portrait.settings.teeth_mm / 10
        self.teeth_origin = plane.place(fit.to_picture(middle[:2], middle[2])) - (0, drop)
        self.gain_maps = [make(portrait.person, fit) for make in (smile_lines, brow_shadows)]
        self.person = portrait.person
        if mesh.parted:
            _paint_out_mouth(plane, lips)
            self.person = Image.fromarray(pixels)

    def mouth_atlas(self, shown_pixels_per_cm: float) -> Array:
        painted = 0.5 / min(shown_pixels_per_cm, 0.8 * self._pixels_per_cm)
        return _atlas(list(self.mouth[:4]), [painted] * 4)

    def eye_atlas(self, side: int, shown_pixels_per_cm: float) -> Array:
        eye, pictured = self.eyes[side], 0.3 / shown_pixels_per_cm
        painted = 0.4 / min(shown_pixels_per_cm, self._pixels_per_cm)
        layers = [eye.white, eye.iris, eye.catchlight, eye.lid, eye.lashes]
        return _atlas(layers, [pictured] * 4 + [painted])


def _atlas(layers: list[Array], blurs_cm: list[float]) -> Array:
    """Layers one above another, no sharper than the picture or the screen."""
    layers = [blur(layer, cm * TEXELS_PER_CM) for layer, cm in zip(layers, blurs_cm, strict=True)]
    padded = [np.pad(layer, ((0, 0), (0, 0), (0, 4 - layer.shape[2]))) for layer in layers]
    return np.concatenate(padded).astype(np.float32)


def _paint_out_mouth(plane: Plane, lips: Array) -> None:
    """Cover the picture's open mouth with its lips' colour, or teeth would line them once shut."""
    low = np.maximum(lips.min((0, 1)) - 0.5 * plane.fit.pixels_per_cm, 0).astype(int)
    high = (lips.max((0, 1)) + 0.5 * plane.fit.pixels_per_cm).astype(int)
    patch = plane.pixels[low[1] : high[1], low[0] : high[0], :3]
    if not patch.size:
        return
    x, y = plane.place(pixel_centres(*patch.shape[:2]) + low).transpose(2, 0, 1)
    upper, lower = plane.place(lips)
    inside = np.minimum.reduce(
        [height(upper, x) - y, y - height(lower, x), x - upper[0, 0], upper[-1, 0] - x]
    )
    pixel = 1 / plane.fit.pixels_per_cm
    colours = fill(patch / 255, smoothstep(0.02, 0.05, -inside - 0.8 * pixel))
    patch[:] = to_bytes(
        mix(colours, colours**1.2 * 0.9, smoothstep(-0.07, 0.03, inside)[..., None])
    )
