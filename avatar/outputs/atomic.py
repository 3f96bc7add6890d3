"""Files that appear whole or not at all."""

import itertools
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from avatar.errors import AvatarError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into a message."""
    try:
        yield
    except OSError as error:
        raise AvatarError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check that its folder exists, can be written and has room."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` only if the block ends without an error."""
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    with writing(path):
        if target.exists() and not target.is_file():
            raise AvatarError(f"{path} is not a plain file. Choose another name for the output.")
        scratch.touch(target.stat().st_mode if target.exists() else 0o666, exist_ok=False)
    try:
        yield scratch
        with writing(path):
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())
            scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def unused_name(path: Path) -> Path:
    """For a file that the user did not name, and which so must replace none of theirs."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not os.path.lexists(name))
