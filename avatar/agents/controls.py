"""All that a voice agent can tell a face, wherever that face is shown."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from pydantic import BaseModel

from avatar.agents.gpt_live.wire import read_event
from avatar.base.audio import check_rate
from avatar.base.pcm import Audio, PcmDecoder
from avatar.engine.reactions.answers import TONE, check_choices
from avatar.errors import AvatarError
from avatar.events import (
    DIRECTIONS,
    MAX_TEXT,
    Busy,
    Cue,
    Direction,
    Event,
    Flush,
    Interruption,
    Sound,
    Transcript,
)
from avatar.vocabulary import NO_GESTURE, Vocabulary

_FOR_GOOD_S = 1e9  # JSON has no infinity


class Controls:
    """Each verb checks its arguments, and gives `feed` an event."""

    def __init__(self, vocabulary: Vocabulary, *, real_time: bool) -> None:
        self.vocabulary, self.real_time = vocabulary, real_time
        self._decoders = {direction: PcmDecoder() for direction in DIRECTIONS}

    def feed(self, event: Event) -> float:
        """Take any event, and return the time from which it takes effect."""
        raise NotImplementedError

    def speak(self, audio: Audio, rate: int, channels: int = 1) -> float:
        """Queue the agent's sound, and return the time from which it is heard."""
        return self.feed(self._decode("output", audio, rate, channels))

    def hear(self, audio: Audio, rate: int, channels: int = 1) -> None:
        """Give the user's sound, which the face listens to."""
        self.feed(self._decode("input", audio, rate, channels))

    def transcript(
        self, text: str, direction: Direction = "output", at: float | None = None
    ) -> None:
        """Add words to a side's transcript. The agent's are spread over their sound, from `at`."""
        if not isinstance(text, str):
            raise AvatarError(f"A transcript is text, not {type(text).__name__}. Give a string.")
        if direction not in DIRECTIONS:
            raise AvatarError(f"A direction is 'input' or 'output', not {direction!r}.")
        self.feed(Transcript(direction, text[:MAX_TEXT], start=check_time(at)))

    def event(self, payload: Mapping[str, Any] | BaseModel) -> None:
        """Give any GPT-Live server event, as parsed JSON or as the OpenAI SDK's object."""
        if isinstance(payload, str | bytes):
            raise AvatarError("An event must be parsed first. Give json.loads(text).")
        if isinstance(payload, BaseModel):
            payload = payload.model_dump(by_alias=True, warnings=False)
        self.feed(read_event(payload, live=self.real_time))

    def show(
        self,
        expression: str | None = None,
        intensity: str = "medium",
        gesture: str = NO_GESTURE,
        *,
        at: float | None = None,
        hold_s: float | None = None,
        tone: str | None = None,
    ) -> None:
        """Make a face or a gesture of your own choosing, which no decider changes for `hold_s`."""
        asked = {"expression": expression, "intensity": intensity, "gesture": gesture, TONE: tone}
        choices = {question: choice for question, choice in asked.items() if choice is not None}
        check_choices(choices, self.vocabulary)
        if hold_s is not None and not (_is_number(hold_s) and hold_s >= 0):
            raise AvatarError(f"hold_s is a number of seconds, not {hold_s!r}.")
        hold_s = None if hold_s is None else float(min(hold_s, _FOR_GOOD_S))
        self.feed(Cue(choices, check_time(at), hold_s))

    def flush(self) -> None:
        """Say that the agent's sound ends here for now, so that the mouth closes right on time."""
        self._decoders["output"].reset()
        self.feed(Flush())

    def interrupt(self) -> None:
        """Drop the agent's unheard sound, and the reactions to its unheard words."""
        self._decoders["output"].reset()
        self.feed(Interruption())

    def think(self, busy: bool = True) -> None:
        """Look thoughtful whenever silent, until `think(False)`."""
        self.feed(Busy(bool(busy)))

    def _decode(self, direction: Direction, audio: Audio, rate: int, channels: int) -> Sound:
        check_rate(rate)
        return Sound(direction, self._decoders[direction].decode(audio, channels), int(rate))


def check_time(at: float | None) -> float | None:
    if at is not None and not (_is_number(at) and math.isfinite(at)):
        raise AvatarError(f"A time is a number of seconds, not {at!r}.")
    return None if at is None else float(at)


def _is_number(value: object) -> bool:
    return isinstance(value, Real)
