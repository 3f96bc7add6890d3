"""Events on their way from a live agent to a face, given their times as they arrive."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import Protocol

import numpy as np

from avatar.agents.controls import Controls
from avatar.base.audio import Blocks
from avatar.base.pcm import Audio
from avatar.events import (
    CLOSING_S,
    LOOKAHEAD_S,
    Busy,
    Event,
    Flush,
    Interruption,
    Sound,
    Transcript,
)
from avatar.realtime.capture import BLOCK_S, Capture
from avatar.realtime.playout import Playout
from avatar.realtime.spreader import Spreader
from avatar.vocabulary import Vocabulary

MAX_WAITING = 50_000  # events that nobody has taken

_KEPT_BLOCKS = 500  # ten seconds of the user, for a listener that falls behind
_LONGEST_FRAME_S = 1.0


class Sink(Protocol):
    """Plays the agent's sound, whatever the frames are doing. It is fed `lead_s` ahead."""

    lead_s: float

    def play(self, sound: Sound) -> None: ...

    def clear(self) -> None: ...


class Inbox(Controls):
    """Safe on any thread. With no `sink`, the frames carry the sound."""

    def __init__(
        self,
        clock: Callable[[], float],
        sink: Sink | None = None,
        vocabulary: Vocabulary | None = None,
    ) -> None:
        super().__init__(vocabulary or Vocabulary.load(), real_time=True)
        self.now, self._sink = clock, sink
        self.playout, self._capture = Playout(), Capture()
        self._spreader = Spreader(real_time=True)  # here, so that a recording has the words' times
        self.ended_at: float | None = None
        self.muted_by: set[str] = set()  # the user's sound is silence while anyone has muted it
        self._listeners: list[Blocks] = []
        self._waiting: deque[Event] = deque(maxlen=MAX_WAITING)
        self._frame_s = self._active_at = 0.0
        self._busy = False
        self._lock = threading.RLock()

    @property
    def speaking(self) -> bool:
        """Whether some of the agent's sound is yet to be heard."""
        return self.playout.voiced_until > self.now()

    @property
    def quiet_s(self) -> float:
        """How long nobody has said a word, with the agent not busy."""
        spoken = max(self._active_at, self.playout.voiced_until)
        return 0.0 if self._busy else max(0.0, self.now() - spoken)

    def feed(self, event: Event) -> float:
        with self._lock:
            now = self.now()
            match event:
                case Sound("output"):
                    placed = self.playout.place_live(event, now, self._lead_s())
                    self._play(placed)
                    return placed.at or 0.0
                case Sound():
                    self._hear(event, now)
                    return now
                case Transcript():
                    self._active_at, event = now, event.named()
                case Busy(busy):
                    self._active_at, self._busy = now, busy
                case Interruption():
                    self.playout.clear(now)
                    if self._sink:
                        self._sink.clear()
            if not self._spreader.takes(event, now):
                self._waiting.append(event)
            return now

    def stream(self, audio: Audio, rate: int, position: float | None = None) -> None:
        """As `speak`, for sound that never stops: delay is taken back out of its silences."""
        sound = self._decode("output", audio, rate, 1)
        with self._lock:
            for placed in self.playout.place_stream(sound, self.now(), self._lead_s(), position):
                self._play(placed)

    def take(self, until: float | None = None) -> list[Event]:
        """All that is new for the face, whose next frame reaches as far as `until`."""
        if until is not None:
            # A frame takes its sound with it, so new sound must start a whole frame ahead.
            self._frame_s = min(until - self.now() - LOOKAHEAD_S, _LONGEST_FRAME_S)
        with self._lock:
            self._waiting.extend(words.named() for words in self._spreader.due(self.now()))
        return _joined(self._waiting.popleft() for _ in range(len(self._waiting)))

    def finish(self) -> None:
        """End once the queued sound has been heard."""
        if self.ended_at is None:
            with self._lock:
                self._spreader.takes(Flush(), self.now())
            self.ended_at = max(self.now(), self.playout.end) + CLOSING_S

    def add_listener(self, rate: int, on_sound: Callable[[], object] = lambda: None) -> Blocks:
        """The user's sound from now on, as blocks of PCM16."""
        blocks = Blocks(rate, BLOCK_S, _KEPT_BLOCKS, on_sound)
        with self._lock:
            self._listeners.append(blocks)
        return blocks

    def remove_listener(self, blocks: Blocks) -> None:
        with self._lock:
            self._listeners.remove(blocks)

    def fill(self) -> float:
        """Keep the listeners' sound flowing. Returns how long until that is next needed."""
        with self._lock:
            now = self.now()
            if seconds := self._capture.fill(now):
                for blocks in self._listeners:
                    blocks.add_silence(seconds)
            return self._capture.due - now

    def _lead_s(self) -> float:
        return max(self._sink.lead_s if self._sink else 0.0, self._frame_s)

    def _play(self, sound: Sound) -> None:
        if self._sink:
            self._sink.play(sound)
        self._spreader.takes(sound, self.now())
        self._waiting.append(sound)

    def _hear(self, sound: Sound, now: float) -> None:
        if self.muted_by:
            sound = Sound("input", sound.samples * 0, sound.rate)
        if placed := self._capture.place(sound, now):
            self._waiting.append(placed)
            for blocks in self._listeners:
                blocks.add(placed.samples, placed.rate)


def _joined(events: Iterable[Event]) -> list[Event]:
    """The user's short pieces in fewer, since a piece costs the face the same at any length."""
    joined: list[Event] = []
    for event in events:
        match joined[-1:], event:
            case [Sound("input", at=float(start)) as last], Sound("input", samples, rate, at) if (
                rate == last.rate and at == start + last.seconds and last.seconds < 2 * BLOCK_S
            ):
                joined[-1] = Sound("input", np.concatenate((last.samples, samples)), rate, start)
            case _:
                joined.append(event)
    return joined
