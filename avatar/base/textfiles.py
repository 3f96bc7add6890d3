"""Reading the text files that users write, with errors that say what to fix."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from avatar.errors import AvatarError

Model = TypeVar("Model", bound=BaseModel)

_MB = 1_000_000


def read_text(path: Path, limit_mb: int = 1) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limit_mb * _MB + 1)
    except OSError as error:
        raise AvatarError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise AvatarError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    if len(text) > limit_mb * _MB:
        raise AvatarError(f"{path} is over the limit of {limit_mb} MB. Is it the right file?")
    return text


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
