"""Reading the text files that users write, with errors that say what to fix."""

import io
import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from avatar.errors import AvatarError
from avatar.resources import asset

Model = TypeVar("Model", bound=BaseModel)

_MB = 1_000_000


def read_text(path: Path, limit_mb: int = 1) -> str:
    """The text in whatever encoding it was saved, with each line end as a newline."""
    try:
        with path.open("rb") as file:
            data = file.read(limit_mb * _MB + 1)
    except OSError as error:
        raise AvatarError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(data) > limit_mb * _MB:
        raise AvatarError(f"{path} is over the limit of {limit_mb} MB. Is it the right file?")
    # The package's own files need no detector, which spares every start 50 ms.
    encoding = "utf-8" if path.is_relative_to(asset("")) else _encoding(data)
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except UnicodeError as error:
        raise AvatarError(f"{path} is not text. Check the path, or save it as UTF-8.") from error


def _encoding(data: bytes) -> str:
    from chardet import EncodingEra, detect

    found = detect(data, encoding_era=EncodingEra.MODERN_WEB, max_bytes=len(data) + 1)
    return found["encoding"] or "utf-8"


def read_toml(path: Path, model: type[Model]) -> Model:
    try:
        return model.model_validate(tomllib.loads(read_text(path)))
    except ValidationError as error:
        raise AvatarError(f"Correct {path}: {explain(error)}") from error
    except (ValueError, RecursionError) as error:
        raise AvatarError(f"{path} is not valid TOML: {error}. Correct it and retry.") from error


def explain(error: ValidationError) -> str:
    """The first few faults, by place. Values are left out, since one could be a secret."""
    return "; ".join(
        ".".join(map(str, fault["loc"])) + ": " + fault["msg"] if fault["loc"] else fault["msg"]
        for fault in error.errors()[:3]
    )
