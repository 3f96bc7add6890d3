"""What happens in a conversation, placed in seconds on the timeline of the sound being heard."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Direction = Literal["input", "output"]  # the user, the agent
DIRECTIONS: tuple[Direction, Direction] = ("input", "output")

Samples = NDArray[np.float32]  # mono, -1..1

# How long before it is heard the agent's sound must be known, for the mouth to be on time.
LOOKAHEAD_S = 0.08


@dataclass(frozen=True, slots=True)
class Sound:
    """Audio that is heard from `at`, or as soon as the sound before it has played."""

    direction: Direction
    samples: Samples
    rate: int
    at: float | None = None

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


@dataclass(frozen=True, slots=True)
class LiveEvent:
    """A Live server event that arrives at `at`, or at once.

    A transcript delta's `start_ms` and `end_ms` say when its words are heard, on this timeline.
    """

    payload: Mapping[str, Any]
    at: float | None = None


@dataclass(frozen=True, slots=True)
class Interruption:
    """The agent is cut off: its unheard sound, and reactions to its unheard words, are dropped."""


@dataclass(frozen=True, slots=True)
class Busy:
    """The agent starts or stops working on something, and looks thoughtful meanwhile."""

    busy: bool


Event = Sound | LiveEvent | Interruption | Busy
