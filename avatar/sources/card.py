"""Sources that keep the time of a sound card."""

from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Self

from avatar.devices.card import SoundCard
from avatar.events import Event, Sound
from avatar.sources import RealTimeSource, Source

CLOSING_S = 0.3  # after the last sound, for the mouth to shut and the speakers to empty

_STEP_S = 0.02
_AHEAD_S = 3.0  # sound plays on while the main thread is held up, as by dragging the window
# How far ahead of the clock the user's own voice is kept: least, at first, most.
_VOICE_LEAD_S = (0.02, 0.07, 0.16)


class CardSource(RealTimeSource):
    """Opening it opens the card."""

    def __init__(self, card: SoundCard) -> None:
        self.card = card

    def now(self) -> float:
        self.status = self.card.status
        return self.card.now()

    def toggle_mute(self) -> None:
        self.card.toggle_mute()

    def __enter__(self) -> Self:
        self.card.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self.card.__exit__()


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

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self._source)
            self._read(_AHEAD_S)
            stack.enter_context(self.card)
            self._open = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._open.close()

    def _read(self, until: float) -> None:
        """In steps, so that what carries no time of its own still reaches the face when due."""
        while self._read_to < until:
            for happening in self._source.take(self._read_to + _STEP_S):
                placed = self.card.play(happening) if isinstance(happening, Sound) else happening
                self._waiting.append((self._read_to, placed))
            self._read_to += _STEP_S
        if self._source.ended_at is not None:
            self.ended_at = self._source.ended_at + CLOSING_S


class OwnVoice(CardSource):
    """The microphone as the face's own voice. Give it a card with no speaker."""

    def __init__(self, card: SoundCard, duration: float | None = None) -> None:
        super().__init__(card)
        self.duration = self.ended_at = duration
        self._end = 0.0

    def take(self, until: float) -> Iterator[Sound]:
        least, first, most = _VOICE_LEAD_S
        sounds, now = self.card.listen(), self.card.now()
        length = sum(sound.seconds for sound in sounds)
        # After a slow frame several blocks come at once, so it is their end that is judged.
        if sounds and not least < self._end + length - now < most:
            self._end = max(0.0, now + first - length)
        for sound in sounds:
            yield Sound("output", sound.samples, sound.rate, self._end)
            self._end += sound.seconds
