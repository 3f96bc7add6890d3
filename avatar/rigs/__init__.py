"""Rigs turn a pose into pixels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from avatar.errors import AvatarError
from avatar.pose import Pose
from avatar.rigs.branding.pictures import Picture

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
    background: Colour | Picture | None = None
    view: View = "bust"
    frame_budget_s: float | None = None
    logo: Picture | None = None
    name: str | None = None


class Rig(Protocol):
    def draw(self, pose: Pose) -> Pixels:
        """The picture, valid until the next call. Hair follows `pose.t`, and settles on a jump."""

    def resize(self, size: Size) -> None: ...

    def close(self) -> None: ...


class _NoRig:
    def draw(self, pose: Pose) -> Pixels:
        raise AvatarError("A face with no character has no pixels. Name one, as in Face('maya').")

    def resize(self, size: Size) -> None:
        pass

    def close(self) -> None:
        pass


def load_rig(character: str | Path | None, framing: Framing) -> Rig:
    """A built-in character by name, a folder of drawings, or a glTF or VRM file."""
    if character is None:
        return _NoRig()
    if not (framing.logo or framing.name):
        return _load_plain(character, framing)
    from avatar.rigs.branding.overlays import BrandedRig

    return BrandedRig(lambda: _load_plain(character, framing), framing)


def _load_plain(character: str | Path, framing: Framing) -> Rig:
    if Path(character).suffix.lower() in MODEL_SUFFIXES:
        from avatar.rigs.model import ModelRig

        return ModelRig(Path(character), framing)
    from avatar.rigs.vector import VectorRig

    return VectorRig(character, framing)


def check_character(character: str | Path) -> None:
    """Raise what is wrong with a character's files, with no graphics library started."""
    if Path(character).suffix.lower() in MODEL_SUFFIXES:
        from avatar.rigs.model import check

        check(Path(character))
    elif character != DEFAULT_CHARACTER:
        from avatar.rigs.vector.character import load_character

        load_character(character)
