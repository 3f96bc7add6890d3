"""Rigs turn a pose into pixels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from avatar.pose import Pose

Pixels = NDArray[np.uint8]  # (height, width, 4) RGBA, C-contiguous, straight alpha
Size = tuple[int, int]  # width, height
Colour = tuple[int, int, int, int]
View = Literal["head", "bust", "full"]

DEFAULT_CHARACTER = "maya"
MODEL_SUFFIXES = (".vrm", ".glb", ".gltf")


@dataclass(frozen=True, slots=True)
class Framing:
    """How a character is shown. A `background` of None is the character's own.

    In real time `frame_budget_s` is the time between frames, and a rig may lower its quality to
    keep within it.
    """

    size: Size = (720, 720)
    background: Colour | None = None
    view: View = "bust"
    frame_budget_s: float | None = None


class Rig(Protocol):
    def draw(self, pose: Pose) -> Pixels:
        """The picture, valid until the next call. Hair follows `pose.t`, and settles on a jump."""

    def resize(self, size: Size) -> None: ...

    def close(self) -> None: ...


def load_rig(character: str | Path, framing: Framing) -> Rig:
    """A built-in character by name, a folder of drawings, or a glTF or VRM file."""
    if Path(character).suffix.lower() in MODEL_SUFFIXES:
        from avatar.rigs.model import ModelRig

        return ModelRig(Path(character), framing)
    from avatar.rigs.vector import VectorRig

    return VectorRig(character, framing)
