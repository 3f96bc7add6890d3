"""A portrait made ready to move, once for all the rigs in a process."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from avatar.errors import AvatarError
from avatar.rigs import PORTRAIT_MANIFEST
from avatar.rigs.portrait.fitting import fit
from avatar.rigs.portrait.mesh import Mesh
from avatar.rigs.portrait.stored import Portrait, read_folder, stored_files
from avatar.rigs.portrait.textures import Textures

_LOCK = threading.Lock()  # callers that come together wait for one fit


class Character(NamedTuple):
    portrait: Portrait
    mesh: Mesh
    textures: Textures


def load_character(path: Path) -> Character:
    """From a picture, a stored folder or its manifest. It is read again when a file changes."""
    path = (path.parent if path.name == PORTRAIT_MANIFEST else path).expanduser()
    try:
        stats = [
            (file.absolute(), file.stat())
            for file in (stored_files(path) if path.is_dir() else [path])
        ]
    except OSError as error:
        raise AvatarError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    with _LOCK:
        return _load(path, tuple((file, stat.st_mtime_ns, stat.st_size) for file, stat in stats))


@lru_cache(maxsize=4)
def _load(path: Path, _stamps: object) -> Character:
    portrait = read_folder(path) if path.is_dir() else fit(path)
    mesh = Mesh(portrait.fit, portrait.settings)
    return Character(portrait, mesh, Textures(portrait, mesh))
