"""Sources that keep the time of a sound card."""

from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, Self

from avatar.agents.inbox import Inbox
from avatar.devices.base import RATE
from avatar.devices.card import SoundCard
from avatar.events import CLOSING_S, Event, Sound
from avatar.realtime.capture import Capture
from avatar.sources import RealTimeSource, Source
from avatar.vocabulary import Vocabulary

_STEP_S = 0.02
_AHEAD_S = 3.0  # sound plays on while the main thread is held up, as by dragging the window
_VOICE_LEAD_S, _VOICE_TOLERANCE_S = 0.07, 0.05  # the user's own voice, ahead of the clock


class CardSource(RealTimeSource):
    """Opening it opens the card."""

    def __init__(self, card: SoundCard) -> None:
        self.card = card

    def now(self) -> float:
        self.status = self.card.status
        return self.card.now()

    def toggle_mute(self) -> None:
        self.card.toggle_mute()

    def _end_by(self, until: float) -> float | None:
        """The duration, once it is near. An end that is known says that no more sound will come."""
        return self.duration if self.duration is not None and self.duration <= until else None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._open(stack)
            self._opened = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._opened.__exit__(*error)

    def _open(self, stack: ExitStack) -> None:
        stack.enter_context(self.card)


class Playback(CardSource):
    """Any source from files, played aloud: both the user and the agent are heard."""

    def __init__(self, source: Source, card: SoundCard) -> None:
        super().__init__(card)
        self.duration, self._source = source.duration, source
        self._read_to = 0.0
        self._waiting: deque[tuple[float, Event]] = deque()

    def take(self, until: float) -> Iterator[Event]:
        self._read(until + _AHEAD_S)
        while self._waiting and self._waiting[0][0] < until:
            yield self._waiting.popleft()[1]

    def _open(self, stack: ExitStack) -> None:
        stack.enter_context(self._source)
        self._read(_AHEAD_S)
        super()._open(stack)

    def _read(self, until: float) -> None:
        """In steps, so that what carries no time of its own still reaches the face when due."""
        while self._read_to < until:
            for event in self._source.take(self._read_to + _STEP_S):
                if isinstance(event, Sound):
                    self.card.play(event)
                self._waiting.append((self._read_to, event))
            self._read_to += _STEP_S
        if self._source.ended_at is not None:
            self.ended_at = self._source.ended_at + CLOSING_S


class InboxSource(CardSource):
    """Whatever other threads give its `inbox`, and the microphone."""

    def __init__(self, card: SoundCard, vocabulary: Vocabulary | None = None) -> None:
        super().__init__(card)
        self.inbox = Inbox(card.now, card, vocabulary)

    def take(self, until: float) -> list[Event]:
        if len(heard := self.card.listen()):
            self.inbox.hear(heard, RATE)
        self.ended_at = self.inbox.ended_at
        return self.inbox.take()


class OwnVoice(CardSource):
    """The microphone as the face's own voice. Give it a card with no speaker."""

    def __init__(self, card: SoundCard, duration: float | None = None) -> None:
        super().__init__(card)
        self.duration = duration
        self._capture = Capture(_VOICE_TOLERANCE_S)

    def take(self, until: float) -> Iterator[Sound]:
        self.ended_at = self._end_by(until)
        heard = Sound("output", self.card.listen(), RATE)
        if sound := self._capture.place(heard, self.card.now() + _VOICE_LEAD_S):
            yield sound
