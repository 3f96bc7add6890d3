"""Makes the picture at the top of docs/characters.md."""

from pathlib import Path

import numpy as np
from PIL import Image

from avatar.engine.motion.stills import still
from avatar.rigs import Framing, load_rig
from avatar.vocabulary import Vocabulary

EXPRESSIONS = ("neutral", "happy", "sad", "surprised", "thinking")


def row(character):
    rig, vocabulary = load_rig(character, Framing((240, 280))), Vocabulary.load()
    poses = (still(vocabulary, expression=name) for name in EXPRESSIONS)
    return np.hstack([rig.draw(pose)[..., :3].copy() for pose in poses])


if __name__ == "__main__":
    path = Path(__file__).parent.parent / "docs" / "images" / "characters.png"
    Image.fromarray(np.vstack([row("maya"), row("theo")])).save(path, optimize=True)
