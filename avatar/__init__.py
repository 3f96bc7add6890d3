"""A living face for voice agents."""

from importlib import import_module
from typing import TYPE_CHECKING

from avatar.errors import AvatarError

if TYPE_CHECKING:
    from avatar.agents.channel import Channel
    from avatar.deciders import Speech
    from avatar.desktop.app import Window
    from avatar.desktop.sketch import Panel, Sketch
    from avatar.face import Face
    from avatar.outputs import Frame
    from avatar.pose import Pose
    from avatar.sources.media import read_sound

__all__ = [
    "AvatarError",
    "Channel",
    "Face",
    "Frame",
    "Panel",
    "Pose",
    "Sketch",
    "Speech",
    "Window",
    "read_sound",
]

# Imported on first use, so that `avatar --help` loads no numpy or codec.
_MODULES = {
    "Channel": "avatar.agents.channel",
    "Face": "avatar.face",
    "Frame": "avatar.outputs",
    "Pose": "avatar.pose",
    "Speech": "avatar.deciders",
    "Window": "avatar.desktop.app",
    "Panel": "avatar.desktop.sketch",
    "Sketch": "avatar.desktop.sketch",
    "read_sound": "avatar.sources.media",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'avatar' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)
