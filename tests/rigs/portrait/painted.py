"""A portrait painted in flat colours on the template's own outlines, which needs no face model."""

import numpy as np
from PIL import Image, ImageDraw

from avatar.pose import sided
from avatar.rigs.portrait.stored import Fit, Portrait, Settings
from avatar.rigs.portrait.template import template

SIZE, CM, ORIGIN = (480, 480), 16, (240, 270)
COLOURS = {
    "skin": (200, 150, 120),
    "lips": (190, 60, 110),
    "white": (225, 230, 240),
    "iris": (20, 60, 150),
    "catchlight": (255, 255, 200),
    "brows": (60, 40, 0),
    "rims": (110, 0, 130),
    "shirt": (0, 110, 120),
    "wall": (40, 180, 60),
    "stripe": (230, 220, 0),
}
MOUTH, LEFT_EYE, RIGHT_EYE = (-4, -6.5, 4, -1.5), (1.5, 2.6, 5, 4.4), (-5, 2.6, -1.5, 4.4)


def place(points):
    return np.asarray(points, float)[..., :2] * (CM, -CM) + ORIGIN


def within(pixels, box):
    """The part of a picture in a box of head space: left, bottom, right and top."""
    (left, bottom), (right, top) = place(np.reshape(box, (2, 2))).astype(int)
    return pixels[top:bottom, left:right]


def coloured(pixels, name, tolerance=30):
    return (abs(pixels[..., :3] - COLOURS[name]) < tolerance).all(-1)


def centre(pixels, name):
    return np.argwhere(coloured(pixels, name)).mean(0)[::-1]


def paint(pictured=None, teeth=None, **settings):
    """`teeth` is the colour of those that an open mouth shows."""
    mesh, expression = template(), sided(pictured or {})
    points = place(mesh.points + np.tensordot(mesh.weights(expression), mesh.shapes, 1)[:, :3])
    outlines = {name: points[vertices] for name, vertices in mesh.outlines.items()}
    person = Image.new("RGBA", SIZE)
    draw = ImageDraw.Draw(person)

    def box(left, bottom, right, top):
        return place([[left, top], [right, bottom]]).ravel().tolist()

    def between(one, other, colour, part=slice(None)):
        corners = np.vstack([outlines[one][part], outlines[other][part][::-1]]) - 0.5
        draw.polygon(corners.ravel().tolist(), colour)

    draw.rectangle(box(-16, -14, 16, -10), COLOURS["shirt"])
    draw.rectangle(box(-5, -10, 5, 0), COLOURS["skin"])
    draw.ellipse(box(-8, -8, 8, 14), COLOURS["skin"])
    between("upper_lip_border", "lower_lip_border", COLOURS["lips"])
    if teeth:
        between("upper_lip", "lower_lip", (40, 10, 10))
        outlines["teeth"] = outlines["upper_lip"] * 0.35 + outlines["lower_lip"] * 0.65
        between("upper_lip", "teeth", teeth)
    for side, x, half in (("right", -3.2, slice(5)), ("left", 3.2, slice(5, 10))):
        between("brows", "under_brows", COLOURS["brows"], half)
        between(f"{side}_upper_lid", f"{side}_lower_lid", COLOURS["white"])
        draw.ellipse(box(x - 0.4, 3.1, x + 0.4, 3.9), COLOURS["iris"])
        draw.rectangle(box(x - 0.1, 3.5, x + 0.05, 3.65), COLOURS["catchlight"])
        if "glasses" in settings:
            draw.rectangle(box(x - 2.4, 1.3, x + 2.4, 5), outline=COLOURS["rims"], width=3)
    background = Image.new("RGB", SIZE, COLOURS["wall"])
    ImageDraw.Draw(background).rectangle(box(-11, 0, -10.5, 14), COLOURS["stripe"])
    fit = Fit(
        size=SIZE,
        origin=ORIGIN,
        pixels_per_cm=CM,
        head=(0, 0, 0),
        expression=expression,
        teeth=outlines.pop("teeth", np.zeros((0, 2))).tolist(),
        outlines={name: curve.tolist() for name, curve in outlines.items()},
        irises=[(*place([x, 3.5]), 0.42 * CM) for x in (-3.2, 3.2)],
    )
    return Portrait(person, background, fit, Settings(version=1, **settings))
