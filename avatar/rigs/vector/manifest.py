"""character.toml: how a character's drawing is coloured, framed and jointed."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from avatar.rigs.vector.files import MAX_COORDINATE

VERSION = 1


def _known_version(version: int) -> int:
    if version != VERSION:
        raise ValueError(f"this release reads version {VERSION}; upgrade avatar to read {version}")
    return version


def _hex_colour(text: str) -> str:
    if len(text) != 7 or text[0] != "#" or text[1:].lower().strip("0123456789abcdef"):
        raise ValueError(f'write a colour as "#RRGGBB", not "{text}"')
    return text


def _apart(heights: tuple[float, float]) -> tuple[float, float]:
    if abs(heights[1] - heights[0]) < 1:
        raise ValueError("give two different heights")
    return heights


Hex = Annotated[str, AfterValidator(_hex_colour)]
Position = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Length = Annotated[float, Field(ge=1, le=MAX_COORDINATE)]
Share = Annotated[float, Field(ge=0, le=1)]
Heights = Annotated[tuple[Position, Position], AfterValidator(_apart)]
Box = tuple[Position, Position, Length, Length]  # left, top, width, height


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Swing(_Table):
    """A part that is held at the first height and moves freely at the second."""

    between: Heights
    hertz: float = Field(1.8, ge=0.2, le=10)
    damping: float = Field(0.4, ge=0.05, le=0.95)
    gravity: Share = 0.5
    reach: Length = 30


class Part(_Table):
    """How a group or a path moves. What it leaves unsaid comes from the group around it."""

    follows: Literal["head", "body", "backdrop", "left_arm", "right_arm"] = "body"
    depth: Position = 0
    round: Share = 1
    joins_body: Heights | None = None
    swing: Swing | None = None


class Head(_Table):
    centre: tuple[Position, Position]
    radius: tuple[Length, Length]
    depth: Length
    pivot: tuple[Position, Position]


class Body(_Table):
    pivot: tuple[Position, Position]


class Arms(_Table):
    """The character's left arm. The right is its mirror image about the body's pivot."""

    shoulder: tuple[Position, Position]
    elbow: tuple[Position, Position]
    chin: tuple[Position, Position]
    forearm: Length
    hand: Length
    widths: tuple[Length, Length]  # of the sleeve, at the elbow and at the cuff
    skin: tuple[Hex, Hex]  # the main tone and its shadow
    sleeve: tuple[Hex, Hex]
    cuff: Hex

    @model_validator(mode="after")
    def _elbow_hangs(self) -> Self:
        if self.elbow[1] < self.shoulder[1] + 1:
            raise ValueError("the elbow must lie below the shoulder")
        return self


class Views(_Table):
    head: Box
    bust: Box
    full: Box


class Manifest(_Table):
    version: Annotated[int, AfterValidator(_known_version)]
    description: str = ""
    background: Hex = "#FFFFFF"
    colours: dict[str, Hex] = {}
    palette: dict[str, Annotated[list[Hex], Field(min_length=1)]] = {}
    views: Views
    head: Head
    body: Body
    arms: Arms | None = None
    parts: dict[str, Part] = {}

    @model_validator(mode="after")
    def _colours_are_in_the_palette(self) -> Self:
        if unknown := sorted(self.colours.keys() - self.palette.keys()):
            known = ", ".join(self.palette) or "nothing"
            raise ValueError(f"[colours] sets {unknown[0]}, but [palette] names only {known}")
        return self
