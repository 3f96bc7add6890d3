"""The public face of the package: an engine, a rig and a decider, a frame at a time."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
from pydantic import BaseModel

from avatar.base.audio import SoundQueue, check_rate
from avatar.base.pcm import Audio, PcmDecoder
from avatar.base.picture import as_colour, check_size, frame_rate
from avatar.deciders import DeciderName, open_decider
from avatar.engine.engine import Engine
from avatar.engine.reactions.answers import interpret
from avatar.engine.reactions.wire import Answer, delta_event
from avatar.engine.speech.track import DEFAULT_LIPSYNC
from avatar.errors import AvatarError
from avatar.events import (
    DIRECTIONS,
    LOOKAHEAD_S,
    Busy,
    Direction,
    Event,
    Interruption,
    LiveEvent,
    Sound,
)
from avatar.outputs import Frame
from avatar.outputs.files import FileOutput
from avatar.pose import Pose
from avatar.rigs import DEFAULT_CHARACTER, Framing, Pixels, Size, View, load_rig
from avatar.vocabulary import NO_GESTURE, Vocabulary

# Live, the user's sound arrives after its frame has gone, so frames carry it a little late.
_USER_JITTER_S, _MAX_USER_DELAY_S = 0.1, 0.5
_QUIET = 0.01
CLOSING_S = 0.2  # after the last sound, for the mouth to shut


class Face:
    """One character in one conversation. Use it from one thread at a time."""

    def __init__(
        self,
        character: str | Path | None = DEFAULT_CHARACTER,
        *,
        size: Size = (720, 720),
        fps: float | Fraction = 30,
        rate: int = 48_000,
        background: str | tuple[int, ...] | None = None,
        view: View = "bust",
        decider: DeciderName | None = None,
        lipsync: str = DEFAULT_LIPSYNC,
        vocabulary: str | Path | None = None,
        seed: int = 0,
        calm: bool = False,
        real_time: bool = False,
    ) -> None:
        check_size(size)
        check_rate(rate)
        if view not in get_args(View):
            raise AvatarError(f"There is no view {view!r}. Use {', '.join(get_args(View))}.")
        self.size, self.fps, self.rate = size, frame_rate(fps), rate
        self.vocabulary = Vocabulary.load(vocabulary)
        self._period = float(1 / self.fps)
        self._engine = Engine(self.vocabulary, lipsync=lipsync, seed=seed, calm=calm)
        colour = None if background is None else as_colour(background)
        budget = self._period if real_time else None
        self._rig = load_rig(character, Framing(size, colour, view, budget))
        # Left to choose: Live's events bring their own decisions, and plain text needs them made.
        self._for_events, self._for_text = decider or "live", decider or "local"
        self._deciders = {
            name: open_decider(name, self.vocabulary, real_time=real_time)
            for name in dict.fromkeys((self._for_events, self._for_text))
        }
        self._decoders = {direction: PcmDecoder() for direction in DIRECTIONS}
        self._audio = {direction: SoundQueue(rate) for direction in DIRECTIONS}
        self._real_time, self._user_delay = real_time, 0.0
        self._delta_ids = itertools.count()
        self._index = 0
        self._drawn: tuple[Pose, Pixels] | None = None

    @property
    def next_time(self) -> float:
        """The time of the next frame."""
        return self._index * self._period

    @property
    def speaks_until(self) -> float:
        """The time at which the agent's queued sound ends."""
        return self._audio["output"].end

    def speak(self, audio: Audio, rate: int, channels: int = 1) -> float:
        """Queue the agent's sound, and return the time from which it is heard."""
        return self._queue(Sound("output", self._decoders["output"].decode(audio, channels), rate))

    def hear(self, audio: Audio, rate: int, channels: int = 1) -> None:
        """Give the user's sound, which the face listens to."""
        samples = self._decoders["input"].decode(audio, channels)
        # After a stall, or from a microphone whose clock is fast, it would listen late ever after.
        backlog = self._engine.tracks["input"].end - self.next_time
        in_a_pause = backlog > _USER_JITTER_S and not (np.abs(samples) > _QUIET).any()
        if not (self._real_time and (in_a_pause or backlog >= _MAX_USER_DELAY_S)):
            self._queue(Sound("input", samples, rate))

    def transcript(
        self, text: str, direction: Direction = "output", at: float | None = None
    ) -> None:
        """Add to a side's running transcript. The agent's words are heard from `at`."""
        if direction not in DIRECTIONS:
            raise AvatarError(f"A direction is 'input' or 'output', not {direction!r}.")
        _check_time(at)
        if at is None and direction == "output":
            at = max(self.next_time, self.speaks_until)
        delta = delta_event(direction, f"face_{next(self._delta_ids)}", text, at)
        self._deliver(self._deciders[self._for_text].route(LiveEvent(delta, self._engine.now)))

    def event(self, payload: Mapping[str, Any] | BaseModel) -> None:
        """Give any GPT-Live server event, as parsed JSON or as the OpenAI SDK's object."""
        if isinstance(payload, str | bytes):
            raise AvatarError("An event must be parsed first. Give json.loads(text).")
        if isinstance(payload, BaseModel):
            payload = payload.model_dump(by_alias=True, warnings=False)
        self.feed(LiveEvent(payload))

    def show(
        self, expression: str | None = None, intensity: str = "medium", gesture: str = NO_GESTURE
    ) -> None:
        """Make a face or a gesture of your own choosing, now."""
        asked = {"expression": expression, "intensity": intensity, "gesture": gesture}
        reaction = interpret({q: Answer(choice) for q, choice in asked.items()}, self.vocabulary)
        for question, choice in asked.items():
            if choice is not None and question not in reaction:
                known = ", ".join(self.vocabulary.choices(question))
                raise AvatarError(f"There is no {question} {choice!r}. Use one of: {known}.")
        self._engine.react(reaction)

    def flush(self) -> None:
        """Say that the agent's sound ends here for now, so that the mouth closes right on time."""
        self._engine.tracks["output"].flush()
        self._decoders["output"].reset()

    def interrupt(self) -> None:
        """Drop the agent's unheard sound, and the reactions to its unheard words."""
        self.feed(Interruption())

    def think(self, busy: bool = True) -> None:
        """Look thoughtful whenever silent, until `think(False)`."""
        self.feed(Busy(busy))

    def feed(self, happening: Event) -> None:
        match happening:
            case Sound():
                self._queue(happening)
            case LiveEvent():
                self._deliver(self._deciders[self._for_events].route(happening))
            case _:
                if isinstance(happening, Interruption):
                    self._audio["output"].clear()
                    self._decoders["output"].reset()
                self._engine.feed(happening)

    def frame(self, at: float | None = None) -> Frame:
        """The next frame; or, skipping any that are late, the one that is due at time `at`."""
        _check_time(at)
        index = max(self._index, 0 if at is None else math.floor(at / self._period + 1e-6))
        for decider in self._deciders.values():
            self._deliver(decider.ready())
        pose = self._engine.pose(index * self.fps.denominator / self.fps.numerator)
        self._index = index + 1
        count = round(self.next_time * self.rate) - self._audio["output"].position
        agent, user = self._audio["output"].read(count), self._audio["input"].read(count)
        return Frame(index, pose, agent, user, self.rate, self._engine.take_notes(), self._draw)

    def frames(self) -> Iterator[Frame]:
        """Frames until the queued sound has played and the mouth has shut."""
        self.flush()
        while self.next_time < max(queue.end for queue in self._audio.values()) + CLOSING_S:
            yield self.frame()

    def animate(
        self, chunks: Iterable[Audio] | bytes, rate: int, channels: int = 1
    ) -> Iterator[Frame]:
        """Frames for a stream of the agent's sound, each as soon as its sound has come."""
        self._decoders["output"].reset()
        for chunk in (
            [chunks] if isinstance(chunks, (bytes, bytearray, memoryview, np.ndarray)) else chunks
        ):
            self.speak(chunk, rate, channels)
            while self.next_time + self._period + LOOKAHEAD_S <= self.speaks_until:
                yield self.frame()
        yield from self.frames()

    def file(self, path: str | Path) -> FileOutput:
        """A video or curves file for this face's frames. Open it with `with`."""
        return FileOutput(path, self.fps, self._real_time)

    def resize(self, size: Size) -> None:
        check_size(size)
        self.size, self._drawn = size, None
        self._rig.resize(size)

    def close(self) -> None:
        for decider in self._deciders.values():
            decider.close()
        self._rig.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _deliver(self, events: Iterable[LiveEvent]) -> None:
        for event in events:
            self._engine.feed(event)

    def _queue(self, sound: Sound) -> float:
        audio = self._audio[sound.direction]
        handed_out = audio.position / self.rate
        at = sound.at
        if at is None:
            at = self._engine.tracks[sound.direction].free_from
            if sound.direction == "output":
                at = max(at, handed_out)
        self._engine.feed(replace(sound, at=at))
        if len(sound.samples):
            delay = 0.0
            if sound.direction == "input":
                if at + self._user_delay < handed_out:
                    self._user_delay = min(handed_out - at + _USER_JITTER_S, _MAX_USER_DELAY_S)
                delay = self._user_delay
            audio.add(sound.samples, sound.rate, at + delay)
        return at

    def _draw(self, pose: Pose) -> Pixels:
        if self._drawn is None or self._drawn[0] is not pose:
            self._drawn = pose, self._rig.draw(pose)
        return self._drawn[1]


def _check_time(at: float | None) -> None:
    if at is not None and not math.isfinite(at):
        raise AvatarError(f"A time is a number of seconds, not {at}.")
