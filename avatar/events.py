"""What happens in a conversation, placed in seconds on the timeline of the sound being heard.

An event's `at` is when it arrives, or for sound when it is heard. None means as soon as can be.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Direction = Literal["input", "output"]  # the user, the agent
DIRECTIONS: tuple[Direction, Direction] = ("input", "output")

Samples = NDArray[np.float32]  # mono, -1..1

# How long before it is heard the agent's sound must be known, for the mouth to be on time.
LOOKAHEAD_S = 0.08
CLOSING_S = 0.2  # after the last sound, for the mouth to shut
MAX_TEXT = 10_000  # characters of a transcript delta that are read

_own_ids = itertools.count()


@dataclass(frozen=True, slots=True)
class Sound:
    direction: Direction
    samples: Samples
    rate: int
    at: float | None = None

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    """Any event but sound. `raw` is the form that it came in, which only a recording reads."""

    at: float | None = None
    raw: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Transcript(Message):
    """A transcript delta, heard from `start` to `end` if those are known.

    Its `decisions` are the face's own to make, are "expected" from the agent, or were "given"
    beforehand. `upcoming` is the rest of its sentence, where that is known.
    """

    direction: Direction
    text: str
    id: str | None = None
    start: float | None = None
    end: float | None = None
    decisions: Literal["own", "expected", "given"] = "own"
    upcoming: str | None = None

    def named(self) -> Self:
        """With an id, if the face is to decide about it."""
        is_unnamed = self.id is None and self.decisions == "own"
        return replace(self, id=f"own_{next(_own_ids)}") if is_unnamed else self


class Answer(NamedTuple):
    choice: str | None = None
    score: float | None = None
    probabilities: Mapping[str, float] = {}


@dataclass(frozen=True, slots=True)
class Decision(Message):
    """Answers by question, about the transcript up to the delta `source_id`."""

    direction: Direction
    source_id: str
    answers: Mapping[str, Answer]
    by_app: bool = False  # its own function decided


@dataclass(frozen=True, slots=True)
class DecisionFailure(Message):
    """The agent failed to make one decision or, if `final`, will make no more."""

    final: bool = False


@dataclass(frozen=True, slots=True)
class Cue(Message):
    """An expression or gesture that the app has chosen: a choice for each question.

    It shows from `start`, for `hold_s`. If it `is_tag`, it came in the agent's text.
    """

    choices: Mapping[str, str]
    start: float | None = None
    hold_s: float | None = None
    is_tag: bool = False


@dataclass(frozen=True, slots=True)
class Flush(Message):
    """The agent's queued sound is all there is for now."""


@dataclass(frozen=True, slots=True)
class Interruption(Message):
    """The agent is cut off: its unheard sound, and reactions to its unheard words, are dropped."""


@dataclass(frozen=True, slots=True)
class Busy(Message):
    """The agent starts or stops working on something, and looks thoughtful meanwhile."""

    busy: bool


Event = Sound | Message
