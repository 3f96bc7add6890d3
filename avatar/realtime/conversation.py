"""One conversation: events go in, and each step gives a pose with its sound."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from avatar.base.audio import SoundQueue
from avatar.engine.engine import Engine
from avatar.engine.reactions.reconciler import Note
from avatar.events import (
    DIRECTIONS,
    Decision,
    Event,
    Interruption,
    Message,
    Samples,
    Sound,
    Transcript,
)
from avatar.pose import Pose
from avatar.realtime.capture import Capture
from avatar.realtime.decider import Decider
from avatar.realtime.playout import Playout
from avatar.realtime.spreader import Spreader
from avatar.realtime.tags import Tags

# Live, the user's sound arrives after its frame has gone, so frames carry it a little late.
_USER_JITTER_S, _MAX_USER_DELAY_S = 0.1, 0.5


class Step(NamedTuple):
    number: int
    pose: Pose
    audio: Samples
    user_audio: Samples
    rate: int
    notes: tuple[Note, ...]


class Conversation:
    def __init__(
        self, engine: Engine, decider: Decider, fps: Fraction, rate: int, *, real_time: bool
    ) -> None:
        self._engine, self._decider, self._fps, self._rate = engine, decider, fps, rate
        self._period = float(1 / fps)
        self._playout, self._capture = Playout(), Capture() if real_time else None
        self._audio = {direction: SoundQueue(rate) for direction in DIRECTIONS}
        self._user_delay = 0.0
        self._spreader, self._tags = Spreader(real_time=real_time), Tags(engine.vocabulary)
        self.on_app_decision: Callable[[Decision], None] = lambda _: None
        self._index = 0

    @property
    def next_time(self) -> float:
        return self._index * self._period

    @property
    def speaks_until(self) -> float:
        return self._playout.end

    @property
    def sounds_until(self) -> float:
        return max(queue.end for queue in self._audio.values())

    def feed(self, event: Event) -> float:
        """Returns the time from which it takes effect."""
        if isinstance(event, Sound):
            return self._speak(event) if event.direction == "output" else self._hear(event)
        if isinstance(event, Interruption):
            self._tags.clear()
            self._audio["output"].clear()
            self._playout.clear(self._audio["output"].end)
        if not self._spreader.takes(event, self.next_time):
            self._route(event)
        return self.next_time

    def step(self, now: float) -> Step:
        """The frame that is due at `now`, or else the next. Skipped frames lose no sound."""
        index = max(self._index, math.floor(now / self._period + 1e-6))
        t = index * self._fps.denominator / self._fps.numerator
        for words in self._spreader.due(t):
            self._route(words)
        for decision in self._decider.ready(t):
            self._pass_on(decision)
        pose = self._engine.pose(t)
        self._index = index + 1
        count = round(self.next_time * self._rate) - self._audio["output"].position
        agent, user = self._audio["output"].read(count), self._audio["input"].read(count)
        return Step(index, pose, agent, user, self._rate, self._engine.take_notes())

    def _route(self, event: Message) -> None:
        if isinstance(event, Transcript):
            event = self._complete(event)
        for routed in self._decider.route(event):
            self._pass_on(routed)

    def _pass_on(self, event: Message) -> None:
        self._engine.feed(event)
        if isinstance(event, Decision) and event.by_app:
            self.on_app_decision(event)

    def _complete(self, words: Transcript) -> Transcript:
        words = words.named()
        if words.at is None:
            words = replace(words, at=self._engine.now)
        if words.direction == "output":
            start = self._playout.end if words.start is None else words.start
            cues, words = self._tags.read(words, start)
            for cue in cues:
                self._engine.feed(cue)
        return words

    def _speak(self, sound: Sound) -> float:
        audio = self._audio["output"]
        earliest = max(self._engine.tracks["output"].analysed_until, audio.position / self._rate)
        sound = self._playout.place(sound, earliest)
        assert sound.at is not None
        self._engine.feed(sound)
        self._spreader.takes(sound, self.next_time)
        if len(sound.samples):
            audio.add(sound.samples, sound.rate, sound.at)
        return sound.at

    def _hear(self, sound: Sound) -> float:
        track, audio = self._engine.tracks["input"], self._audio["input"]
        if sound.at is None and self._capture:
            if not (placed := self._capture.place(sound, self.next_time, track.analysed_until)):
                return self.next_time
            sound = placed
        at = max(track.end, track.analysed_until) if sound.at is None else sound.at
        self._engine.feed(Sound("input", sound.samples, sound.rate, at))
        if len(sound.samples):
            late_s = audio.position / self._rate - at
            if late_s > self._user_delay:
                self._user_delay = min(late_s + _USER_JITTER_S, _MAX_USER_DELAY_S)
            audio.add(sound.samples, sound.rate, at + self._user_delay)
        return at
