"""Makes the README's animation of a portrait beside Maya, from the picture that it is given."""

import sys
from contextlib import closing
from itertools import takewhile
from pathlib import Path

import numpy as np
from PIL import Image

from avatar import Face
from avatar.rigs import Framing, load_rig
from avatar.sources.demo import demo
from avatar.stage import frames

SIZE, FPS, SECONDS = (320, 320), 20, 9.8


def pictures(picture):
    portrait = load_rig(picture, Framing(SIZE))
    with closing(portrait), Face(size=SIZE, fps=FPS) as face, demo() as source:
        for frame in takewhile(lambda frame: frame.t < SECONDS, frames(source, face)):
            yield Image.fromarray(np.hstack([portrait.draw(frame.pose), frame.pixels])[..., :3])


if __name__ == "__main__":
    first, *rest = pictures(sys.argv[1])
    path = Path(__file__).parent.parent / "docs" / "images" / "portrait.webp"
    first.save(path, save_all=True, append_images=rest, duration=1000 // FPS, quality=68)
