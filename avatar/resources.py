"""Files that ship with the package."""

from importlib.resources import files
from pathlib import Path


def asset(name: str) -> Path:
    return Path(str(files("avatar.assets") / name))


def shader(name: str) -> Path:
    return Path(str(files("avatar.shaders") / name))
