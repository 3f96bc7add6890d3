"""Finding a character's folder, and reading its files within the limits."""

from pathlib import Path

from avatar.errors import AvatarError
from avatar.resources import asset

MANIFEST = "character.toml"
REST = "rest.svg"
KEYS = "keys"

MAX_FILE_BYTES = 2_000_000
MAX_FOLDER_BYTES = 20_000_000
MAX_KEYS = 200
MAX_COORDINATE = 100_000


def character_names() -> list[str]:
    """The built-in characters."""
    return sorted(file.parent.name for file in asset("characters").glob(f"*/{MANIFEST}"))


def find_folder(character: str | Path) -> Path:
    """The folder of a built-in name, of a path to a folder, or of a path to its manifest."""
    if isinstance(character, str) and character in character_names():
        return asset("characters") / character
    path = Path(character).expanduser()
    folder = path.parent if path.name == MANIFEST else path
    if (folder / MANIFEST).is_file():
        return folder
    if str(character) in character_names():
        return asset("characters") / character
    if path.exists():
        raise AvatarError(
            f"{character} is not a character: expected a folder with a {MANIFEST}, or a .vrm, "
            ".glb or .gltf file. `avatar new DIR` makes a folder to start from."
        )
    raise AvatarError(
        f"No character named {character}. Use {' or '.join(character_names())}, or give the path "
        "of a character's folder or of a .vrm, .glb or .gltf file."
    )


def key_files(folder: Path) -> list[Path]:
    return sorted(file for file in (folder / KEYS).glob("*.svg") if not file.name.startswith("."))


def checked_files(folder: Path) -> list[Path]:
    """Every file that makes the character. None leads out of the folder or is too large."""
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
        if file.stat().st_size > MAX_FILE_BYTES:
            raise AvatarError(
                f"{file} is over {MAX_FILE_BYTES // 10**6} MB. Remove embedded pictures from it."
            )
    if sum(file.stat().st_size for file in files) > MAX_FOLDER_BYTES:
        raise AvatarError(
            f"{folder} is over {MAX_FOLDER_BYTES // 10**6} MB. Keep only moved paths in its keys."
        )
    return files


def read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise AvatarError(f"{file} is not UTF-8 text. Save it again as UTF-8.") from error
    except OSError as error:
        raise AvatarError(f"Cannot read {file}: {error.strerror}.") from error
