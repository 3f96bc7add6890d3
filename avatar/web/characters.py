"""The characters that visitors choose from. They choose by number, and never name a file."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import Image

from avatar.agents.gpt_live.settings import RATE
from avatar.face import Face
from avatar.integrations.tracks import check_face


class Cast:
    """Making it draws each character once, so that a bad one is found before any visitor is."""

    def __init__(self, characters: list[str | Path], options: Mapping[str, Any]) -> None:
        self._characters = characters
        self._options = {"rate": RATE, "real_time": True, **options}
        self.cards = [self._card(index) for index in range(len(characters))]

    def face(self, index: int) -> Face:
        face = Face(self._characters[index], **self._options)
        check_face(face)  # draws it once, which an event loop should not wait for
        return face

    def _card(self, index: int) -> dict[str, object]:
        with self.face(index) as face:
            pixels = face.frame().pixels
        red, green, blue, _ = pixels[0, 0]
        picture = io.BytesIO()
        Image.fromarray(pixels).convert("RGB").save(picture, "WEBP", quality=88)
        path = Path(self._characters[index]).absolute()
        name = (path.parent if path.suffix == ".toml" else path).stem.replace("_", " ")
        return {
            "name": name[:1].upper() + name[1:],
            "colour": f"#{red:02x}{green:02x}{blue:02x}",
            "picture": "data:image/webp;base64," + base64.b64encode(picture.getvalue()).decode(),
        }
