"""All that a voice agent can tell a face, wherever that face is shown."""

import math
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from avatar.agents.gpt_live.wire import read_event
from avatar.base.audio import check_rate
from avatar.base.pcm import Audio, PcmDecoder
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
        """Add to a side's running transcript. The agent's words are heard from `at`."""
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
        self, expression: str | None = None, intensity: str = "medium", gesture: str = NO_GESTURE
    ) -> None:
        """Make a face or a gesture of your own choosing, now."""
        asked = {"expression": expression, "intensity": intensity, "gesture": gesture}
        choices = {question: choice for question, choice in asked.items() if choice is not None}
        for question, choice in choices.items():
            if choice not in (known := self.vocabulary.choices(question)):
                names = ", ".join(known)
                raise AvatarError(f"There is no {question} {choice!r}. Use one of: {names}.")
        self.feed(Cue(choices))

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
        self.feed(Busy(busy))

    def _decode(self, direction: Direction, audio: Audio, rate: int, channels: int) -> Sound:
        check_rate(rate)
        return Sound(direction, self._decoders[direction].decode(audio, channels), int(rate))


def check_time(at: float | None) -> float | None:
    if at is not None and not math.isfinite(at):
        raise AvatarError(f"A time is a number of seconds, not {at}.")
    return at
