"""Finding a character's folder, and reading its files within the limits."""

from pathlib import Path

from avatar.errors import AvatarError
from avatar.resources import asset

MANIFEST = "character.toml"
REST = "rest.svg"
KEYS = "keys"

MAX_FILE_MB = 2
MAX_WITH_PICTURES_MB = 30
MAX_KEYS_MB = 10
MAX_KEYS = 200
MAX_COORDINATE = 100_000


def character_names() -> list[str]:
    """The built-in characters."""
    return sorted(file.parent.name for file in asset("characters").glob(f"*/{MANIFEST}"))


def find_folder(character: str | Path) -> Path:
    """The folder of a built-in name, of a path to a folder, or of a path to its manifest."""
    built_in, path = str(character) in character_names(), Path(character).expanduser()
    folder = path.parent if path.name == MANIFEST else path
    found = (folder / MANIFEST).is_file()
    if built_in and (isinstance(character, str) or not found):
        return asset("characters") / character
    if found:
        return folder
    if path.exists():
        raise AvatarError(
            f"{character} is not a drawn character: expected a folder with a {MANIFEST}. "
            "`avatar new DIR` makes a folder to start from."
        )
    raise AvatarError(
        f"No character named {character}. Use {' or '.join(character_names())}, or give the path "
        "of a picture, of a character's folder or of a .vrm, .glb or .gltf file."
    )


def key_files(folder: Path) -> list[Path]:
    return sorted(file for file in (folder / KEYS).glob("*.svg") if not file.name.startswith("."))


def checked_files(folder: Path) -> list[Path]:
    """The manifest, the rest drawing and the keys. None leads out of the folder."""
    keys = key_files(folder)
    if len(keys) > MAX_KEYS:
        raise AvatarError(f"{folder / KEYS} has {len(keys)} keys; the limit is {MAX_KEYS}.")
    files = [folder / MANIFEST, folder / REST, *keys]
    inside = folder.resolve()
    for file in files:
        if not file.is_file():
            raise AvatarError(f"{file} is missing. `avatar new DIR` shows what a character needs.")
        # An installer may link the built-in files from its cache.
        if not file.resolve().is_relative_to(inside) and folder.parent != asset("characters"):
            raise AvatarError(f"{file} links outside {folder}. Put a copy in its place.")
    if sum(file.stat().st_size for file in keys) > MAX_KEYS_MB * 10**6:
        raise AvatarError(f"{folder / KEYS} is over {MAX_KEYS_MB} MB. Keep only moved paths in it.")
    return files
