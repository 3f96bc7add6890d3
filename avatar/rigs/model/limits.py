"""A model is untrusted input: what it may ask for, and how it is refused."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from avatar.base.textfiles import explain
from avatar.errors import AvatarError

Item = TypeVar("Item")

LIMITS = {
    "bytes of files": 500_000_000,
    "JSON objects": 400_000,
    "JSON values": 3_000_000,
    "bytes of decoded geometry": 1_500_000_000,
    "nodes": 20_000,
    "levels of nodes": 256,
    "primitives": 2_000,
    "vertices": 2_000_000,
    "triangles": 3_000_000,
    "morph target binds": 100_000,
    "expressions": 2_000,
    "pixels on a texture's side": 8_192,
    "pixels of textures": 1_000_000_000,
    "spring joints": 4_000,
    "pairs of spring joint and collider": 200_000,
    "node constraints": 1_000,
    "bones in a clip": 300,
    "keyframes": 3_000_000,
}


class ModelError(Exception):
    """Why a model cannot be used, and what to do about it."""

    def __init__(self, cause: str, remedy: str = "Export or download it again.") -> None:
        super().__init__(f"{cause}. {remedy}")


def within(limit: str, amount: int) -> None:
    if amount > LIMITS[limit]:
        raise ModelError(
            f"it has {amount:,} {limit}, and the limit is {LIMITS[limit]:,}",
            "Export a lighter version.",
        )


def pick(items: Sequence[Item], index: int, kind: str) -> Item:
    if not 0 <= index < len(items):
        raise ModelError(f"it refers to {kind} {index}, which it does not have")
    return items[index]


@contextmanager
def refusing(path: Path) -> Iterator[None]:
    """Turn faults found in the file into an error that names it."""
    try:
        yield
    except ModelError as error:
        raise AvatarError(f"Cannot use {path}: {error}") from error
    except ValidationError as error:
        fault = ModelError(f"it is not valid glTF 2.0 or VRM ({explain(error)})")
        raise AvatarError(f"Cannot use {path}: {fault}") from error
