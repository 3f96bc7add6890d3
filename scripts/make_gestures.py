"""Makes the picture at the top of docs/gestures.md."""

from pathlib import Path

import numpy as np
from PIL import Image

from avatar.engine.motion.stills import still
from avatar.rigs import Framing, load_rig
from avatar.vocabulary import Vocabulary

ROWS = {
    "maya": ("wave", "point_right", "count_three", "hand_on_heart"),
    "theo": ("open_palms", "thumbs_up", "shrug", "hand_to_chin"),
}


def picture(character, gesture):
    pose = still(Vocabulary.load(), gesture=gesture, phase=0.5)
    return load_rig(character, Framing((280, 280))).draw(pose)[..., :3].copy()


if __name__ == "__main__":
    rows = [np.hstack([picture(name, each) for each in row]) for name, row in ROWS.items()]
    path = Path(__file__).parent.parent / "docs" / "images" / "gestures.png"
    Image.fromarray(np.vstack(rows)).save(path, optimize=True)
