"""A living face for voice agents."""

from importlib import import_module
from typing import TYPE_CHECKING

from avatar.errors import AvatarError

if TYPE_CHECKING:
    from avatar.face import Face
    from avatar.outputs import Frame
    from avatar.pose import Pose

__all__ = ["AvatarError", "Face", "Frame", "Pose"]

# Imported on first use, so that `avatar --help` loads no numpy or codec.
_HOMES = {"Face": "avatar.face", "Frame": "avatar.outputs", "Pose": "avatar.pose"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'avatar' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
