"""Files that appear whole or not at all."""

import itertools
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from avatar.errors import AvatarError


def cannot_write(path: Path, error: OSError) -> AvatarError:
    return AvatarError(
        f"Cannot write {path}: {error.strerror or error}. "
        "Check that its folder exists, can be written and has room."
    )


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise cannot_write(path, error) from error


class PartFile:
    """A hidden file beside `path`, to write until it may take that name."""

    def __init__(self, path: Path) -> None:
        self.target = target = Path(os.path.realpath(path))
        self.path = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
        with writing(path):
            if target.exists() and not target.is_file():
                raise AvatarError(f"{path} is not a plain file. Choose another name to write.")
            self.path.touch(target.stat().st_mode if target.exists() else 0o666, exist_ok=False)

    def rename(self) -> None:
        self.path = self.path.replace(self.target)

    def commit(self) -> None:
        with self.path.open("r+b") as file:
            os.fsync(file.fileno())
        self.rename()

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)

    @contextmanager
    def removed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.remove()
            raise


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` only if the block ends without an error."""
    part = PartFile(path)
    with part.removed_on_error():
        yield part.path
        with writing(path):
            part.commit()


def unused_name(path: Path) -> Path:
    """For a file that the user did not name, and which so must replace none of theirs."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not os.path.lexists(name))
