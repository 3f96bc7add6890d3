"""A tiny character for tests, 100 units square, and ways to look at a picture."""

import numpy as np

from avatar.pose import Pose
from avatar.rigs import Framing
from avatar.rigs.vector import VectorRig

RED, BLUE, WHITE = (255, 0, 0), (0, 0, 255), (255, 255, 255)

MANIFEST = """\
version = 1

[views]
head = [0, 0, 100, 100]
bust = [0, 0, 100, 100]
full = [0, 0, 100, 100]

[head]
centre = [50, 50]
radius = [40, 40]
depth = 20
pivot = [50, 90]

[body]
pivot = [50, 100]
"""
MOUTH = '<path id="mouth" fill="#ff0000" d="M30,60 L70,60 L70,64 L30,64 Z"/>'
OPEN = '<path id="mouth" d="M30,60 L70,60 L70,84 L30,84 Z"/>'


def svg(body):
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'viewBox="0 0 100 100">\n{body}\n</svg>\n'
    )


def sketch(folder, rest=MOUTH, keys=None, manifest=MANIFEST):
    (folder / "keys").mkdir(parents=True, exist_ok=True)
    (folder / "character.toml").write_text(manifest)
    (folder / "rest.svg").write_text(svg(rest))
    for name, body in ({"jawOpen": OPEN} if keys is None else keys).items():
        (folder / f"keys/{name}.svg").write_text(svg(body))
    return folder


def picture(character, size=(100, 100), background=None, view="bust", **pose):
    return VectorRig(character, Framing(size, background, view)).draw(Pose(**pose))


def painted(pixels, colour, within=12):
    return np.abs(pixels[..., :3].astype(int) - colour).max(axis=-1) <= within


def box(pixels, colour=RED):
    """Left, top, right and bottom of a colour."""
    rows, columns = np.nonzero(painted(pixels, colour))
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def differing(one, other):
    """How many pixels plainly differ."""
    return int((np.abs(one.astype(int) - other).max(axis=-1) > 40).sum())
