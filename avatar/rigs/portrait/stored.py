"""A fitted portrait, and the folder that stores one. The format is in docs/portraits.md."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from avatar.base.images import read_image
from avatar.base.textfiles import explain, read_toml
from avatar.errors import AvatarError
from avatar.rigs import PORTRAIT_FIT, PORTRAIT_MANIFEST
from avatar.rigs.maths import Array, from_euler
from avatar.rigs.portrait.template import template

VERSION = 1
PERSON, BACKGROUND = "person.png", "background.png"
MAX_SIDE = 2048
_MOST_FIT_BYTES = 1_000_000
_REMAKE = "Make the folder again with `avatar new`."

Coordinate = Annotated[float, Field(ge=-4 * MAX_SIDE, le=4 * MAX_SIDE)]
Point = tuple[Coordinate, Coordinate]
Height = Annotated[float, Field(ge=-5, le=10)]  # centimetres in head space
Angle = Annotated[float, Field(ge=-180, le=180)]
Iris = tuple[Coordinate, Coordinate, Annotated[float, Field(ge=0.5, le=200)]]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Settings(_Table):
    version: int
    head_motion: float = Field(default=1.0, ge=0, le=2, description="how far head and body move")
    mouth_motion: float = Field(
        default=1.0, ge=0.3, le=2, description="how far the mouth opens in speech"
    )
    expression: float = Field(default=1.0, ge=0, le=2, description="how strong expressions are")
    smile: float = Field(default=0.0, ge=-1, le=1, description="added to the resting smile")
    lip_line_mm: float = Field(
        default=0.0, ge=-4, le=4, description="raises the line where the lips part"
    )
    eyelids_mm: float = Field(
        default=0.0, ge=-2, le=2, description="raises the edge of the upper lids"
    )
    teeth_mm: float = Field(default=0.0, ge=-4, le=4, description="raises the teeth")
    teeth_brightness: float = Field(
        default=1.0, ge=0.3, le=2, description="lightens or darkens them"
    )
    own_teeth: bool = Field(default=True, description="use the picture's teeth, if it shows them")
    glasses: bool = Field(default=False, description="hold the face still where glasses lie")

    @field_validator("version")
    @classmethod
    def _known(cls, version: int) -> int:
        if version != VERSION:
            raise ValueError(
                f"this release reads version {VERSION}; upgrade avatar to read {version}"
            )
        return version


class Fit(_Table):
    """Where the face is, in the pixels of the stored pictures."""

    size: tuple[int, int]
    origin: Point  # of head space
    pixels_per_cm: float = Field(ge=2, le=200)
    head: tuple[Angle, Angle, Angle]  # yaw, pitch and roll
    expression: dict[str, Annotated[float, Field(ge=0, le=1.5)]]
    outlines: dict[str, list[Point]]
    irises: tuple[Iris, Iris]  # x, y and radius
    teeth: list[Point] = Field(default=[], max_length=200)  # the upper row's edge, if it shows
    rims: tuple[Height, Height] = (1.3, 5.0)  # of glasses: the lowest and highest

    @model_validator(mode="after")
    def _matches_the_mesh(self) -> Self:
        for name, vertices in template().outlines.items():
            if len(self.outlines.get(name, ())) != len(vertices):
                raise ValueError(f"the outline {name} needs {len(vertices)} points")
        if max(map(abs, self.head[:2])) > 60:
            raise ValueError("the head is turned too far")
        return self

    def outline(self, name: str) -> Array:
        return np.array(self.outlines[name])

    @property
    def smile(self) -> float:
        return self.expression.get("mouthSmileLeft", 0.0)

    @property
    def projection(self) -> Array:
        """From head space to the picture's pixels about `origin`, and to depth."""
        return np.asarray(self.pixels_per_cm * from_euler(*self.head) * [[1], [-1], [1]])

    def to_picture(self, points: Array, depth: Array | float) -> Array:
        """From x and y in head space, at that depth."""
        matrix = self.projection[:2]
        return np.asarray(
            points @ matrix[:, :2].T + np.multiply.outer(depth, matrix[:, 2]) + self.origin
        )

    def to_head(self, pixels: Array, depth: Array | float) -> Array:
        matrix = self.projection[:2]
        flat = pixels - self.origin - np.multiply.outer(depth, matrix[:, 2])
        return np.asarray(flat @ np.linalg.inv(matrix[:, :2]).T)


@dataclass(frozen=True, eq=False)
class Portrait:
    person: Image.Image  # RGBA
    background: Image.Image  # RGB, filled in behind the person
    fit: Fit
    settings: Settings

    def save(self, folder: Path) -> None:
        lines = [
            "# A portrait for avatar. Change a setting to correct the fit.",
            f"version = {VERSION}",
        ]
        for name, about in Settings.model_fields.items():
            if about.description:
                setting = f"{name} = {str(getattr(self.settings, name)).lower()}"
                limits = " to ".join(
                    str(getattr(m, "ge", getattr(m, "le", ""))) for m in about.metadata
                )
                lines.append(f"{setting:<24}# {about.description}{limits and f', {limits}'}")
        (folder / PORTRAIT_MANIFEST).write_text("\n".join(lines) + "\n", encoding="utf-8")
        (folder / PORTRAIT_FIT).write_text(self.fit.model_dump_json() + "\n", encoding="utf-8")
        self.person.save(folder / PERSON, compress_level=3)
        self.background.save(folder / BACKGROUND, compress_level=3)


def stored_files(folder: Path) -> list[Path]:
    files = [folder / name for name in (PORTRAIT_MANIFEST, PORTRAIT_FIT, PERSON, BACKGROUND)]
    for file in files:
        if not file.is_file():
            raise AvatarError(f"{file} is missing. {_REMAKE}")
    return files


def read_folder(folder: Path) -> Portrait:
    settings = read_toml(folder / PORTRAIT_MANIFEST, Settings)
    path = folder / PORTRAIT_FIT
    try:
        with path.open("rb") as file:
            fit = Fit.model_validate_json(file.read(_MOST_FIT_BYTES))
    except OSError as error:
        raise AvatarError(f"Cannot read {path}: {error.strerror}. {_REMAKE}") from error
    except ValidationError as error:
        raise AvatarError(f"{path} is damaged ({explain(error)}). {_REMAKE}") from error
    person, background = (read_image(folder / name, MAX_SIDE) for name in (PERSON, BACKGROUND))
    for name, image in ((PERSON, person), (BACKGROUND, background)):
        if image.size != fit.size:
            width, height = fit.size
            raise AvatarError(f"{folder / name} has changed size. Save it at {width}x{height}.")
    return Portrait(person.convert("RGBA"), background.convert("RGB"), fit, settings)
