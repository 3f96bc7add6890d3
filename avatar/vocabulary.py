"""The expressions, intensities and gestures that the face knows, and the questions about them."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from avatar.base.textfiles import read_toml
from avatar.errors import AvatarError
from avatar.events import Direction
from avatar.pose import BLENDSHAPES, Arm, sided
from avatar.resources import asset

NEUTRAL = "neutral"
NO_GESTURE = "none"
POSE_CHANNELS = ("yaw", "pitch", "roll", "gaze_yaw", "gaze_pitch", "lean", "shrug", "sway")
MAX_CHOICES = 255  # the Decisions API's limit

# Every word of a call is billed for these again, so they are as short as stays clear.
_SUBJECTS = {"input": "on hearing the user's", "output": "while saying its"}
_OFFERED = {"input": "always", "output": "speaking"}
QUESTIONS = {
    "expression": "facial expression",
    "intensity": "strength of feeling",
    "gesture": "gesture",
}


def _only(known: tuple[str, ...]) -> AfterValidator:
    def check(table: Mapping[str, Any]) -> dict[str, Any]:
        spelled_out = sided(table)
        for name in spelled_out:
            if name not in known:
                raise ValueError(f"{name!r} is none of {', '.join(known)}")
        return spelled_out

    return AfterValidator(check)


_Weight = Annotated[float, Field(ge=0, le=1)]
_Amount = Annotated[float, Field(ge=-90, le=90)]
_Seconds = Annotated[float, Field(ge=0.05, le=60)]


_FINGERS = ("thumb", "index", "middle", "ring", "little")
_ARM_LIMITS = (
    dict.fromkeys(("out", "up", "forward"), (-1.5, 1.5))
    | dict.fromkeys(("pitch", "yaw", "twist"), (-180, 180))
    | dict.fromkeys((*_FINGERS, "curl", "spread", "chin"), (0, 1))
)


def _check_arm(keys: dict[str, list[float]]) -> dict[str, list[float]]:
    """Keys for every channel of an Arm, in its order. `curl` stands for the unnamed fingers."""
    for name, values in keys.items():
        low, high = _ARM_LIMITS[name]
        if not all(low <= value <= high for value in values):
            raise ValueError(f"{name} must lie between {low} and {high}")
    curled = dict.fromkeys(_FINGERS, keys["curl"]) if "curl" in keys else {}
    return {name: (curled | keys).get(name, [rest]) for name, rest in Arm()._asdict().items()}


_Keys = Annotated[
    list[float], Field(min_length=1), BeforeValidator(lambda v: v if isinstance(v, list) else [v])
]
ArmKeys = Annotated[dict[str, _Keys], _only(tuple(_ARM_LIMITS)), AfterValidator(_check_arm)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Intensity(_Table):
    description: str = ""
    weight: _Weight


class Expression(_Table):
    description: str = ""
    onset_s: _Seconds = 0.3
    hold_s: _Seconds = 3.5
    shapes: Annotated[dict[str, _Weight], _only(BLENDSHAPES)] = {}
    pose: Annotated[dict[str, _Amount], _only(POSE_CHANNELS)] = {}


class Gesture(_Table):
    description: str = ""
    duration_s: _Seconds = 1.0
    keys: Annotated[
        dict[str, Annotated[list[_Amount], Field(min_length=2)]], _only(POSE_CHANNELS + BLENDSHAPES)
    ] = {}
    left_arm: ArmKeys | None = None
    right_arm: ArmKeys | None = None
    both_arms: ArmKeys | None = None
    clip: str | None = None
    offered: Literal["always", "speaking", "never"] = "always"  # as a choice, to deciders

    @property
    def arms(self) -> tuple[ArmKeys | None, ArmKeys | None]:
        return self.left_arm or self.both_arms, self.right_arm or self.both_arms


class Vocabulary(_Table):
    version: Literal[1] = 1
    intensities: dict[str, Intensity] = {}
    expressions: dict[str, Expression] = {}
    gestures: dict[str, Gesture] = {}

    @staticmethod
    def load(path: str | Path | None = None) -> "Vocabulary":
        """The built-in vocabulary, with the entries of `path` added or replaced."""
        if path is None:
            return _built_in()
        added = read_toml(Path(path), Vocabulary)
        for name, gesture in added.gestures.items():
            if gesture.clip is not None:
                named = os.path.expanduser(gesture.clip.replace("\\", "/"))  # noqa: PTH111
                clip = Path(path).absolute().parent / named
                added.gestures[name] = gesture.model_copy(update={"clip": str(clip)})
        tables = {
            table: getattr(_built_in(), table) | getattr(added, table)
            for table in ("intensities", "expressions", "gestures")
        }
        if max(map(len, tables.values())) > MAX_CHOICES:
            raise AvatarError(f"{path} makes over {MAX_CHOICES} choices of a kind. Remove some.")
        return added.model_copy(update=tables)

    def choices(self, question: str) -> Mapping[str, Expression | Intensity | Gesture]:
        if question == "expression":
            return self.expressions
        return self.intensities if question == "intensity" else self.gestures

    def questions(self, direction: Direction) -> list[dict[str, Any]]:
        """The three questions about a direction's transcript, as the Decisions API takes them."""
        return [
            {
                "type": "choice",
                "name": name,
                "instructions": f"Assistant's {question} {_SUBJECTS[direction]} last words?",
                "choices": [
                    {"value": value} | ({"description": e.description} if e.description else {})
                    for value, e in self.choices(name).items()
                    if not isinstance(e, Gesture) or e.offered in ("always", _OFFERED[direction])
                ],
            }
            for name, question in QUESTIONS.items()
        ]


@cache
def _built_in() -> Vocabulary:
    return read_toml(asset("vocabulary.toml"), Vocabulary)
