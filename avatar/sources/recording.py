"""Recordings of calls: a folder that is whole at every moment, so a kill loses only its end.

`recording.json` holds the version. `input.wav` and `output.wav` are the user and the agent on one
timeline, and `events.jsonl` is an events file.
"""

import json
import logging
import wave
from bisect import insort
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from operator import itemgetter
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from avatar.agents.gpt_live.wire import number, read_event, write_event
from avatar.base.audio import SoundQueue, to_pcm16
from avatar.base.textfiles import explain, read_text
from avatar.errors import AvatarError
from avatar.events import (
    DIRECTIONS,
    Cue,
    Decision,
    Direction,
    Event,
    Interruption,
    Message,
    Sound,
    Transcript,
)
from avatar.realtime.decider import APP
from avatar.sources.media import Media
from avatar.sources.script import Script

log = logging.getLogger(__name__)

RATE = 24_000
MAX_HOURS = 24  # a WAV file holds 4 GB

_MANIFEST, _EVENTS = "recording.json", "events.jsonl"
_FILES = (_MANIFEST, _EVENTS, "input.wav", "output.wav")
_BEHIND_S = 0.3  # sound is stored once no more can come for its place
_STEP_S = 0.1


class _Manifest(BaseModel):
    version: Literal[1]
    decider: Literal["live", "local", "api", "both", "none", "app"]


class Recorder:
    """Open it with `with`. A write that fails ends the recording, not the call."""

    def __init__(self, folder: Path, decider: str = "live") -> None:
        self._folder, self._decider = folder, decider
        self._sound = {direction: SoundQueue(RATE) for direction in DIRECTIONS}
        self._files = ExitStack()
        self._stored_to = self._now = 0.0
        self._unheard: list[tuple[float, Message]] = []  # by time; an interruption drops them
        self._empty = True
        self._fault: AvatarError | None = None
        with suppress(OSError):  # made now for the outputs that go in it; opening reports a fault
            folder.mkdir(parents=True, exist_ok=True)

    def write(self, events: Iterable[Event], now: float) -> None:
        if self._fault:
            return
        self._now, at = now, {"at_ms": round(now * 1000)}
        try:
            lines = filter(None, map(write_event, self._sort(events, now)))
            self._events.writelines(json.dumps({**line, **at}) + "\n" for line in lines)
            self._events.flush()
            if now > MAX_HOURS * 3600:
                self._stop(f"it has reached the limit of {MAX_HOURS} hours")
            elif now - _BEHIND_S >= self._stored_to + _STEP_S:
                self._store(now - _BEHIND_S)
        except OSError as error:
            self._stop(f"{error.strerror}. Free some space")

    def __enter__(self) -> Self:
        folder = self._folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for name in _FILES:
                if (folder / name).exists() or any(folder.glob(f".{name}.*.part")):
                    raise AvatarError(f"{folder / name} is taken. Record to a new folder.")
            self._events = self._files.enter_context((folder / _EVENTS).open("w", encoding="utf-8"))
            self._waves = {side: self._open_wave(folder / f"{side}.wav") for side in DIRECTIONS}
            self._store(1 / RATE)
            self._write_manifest()
        except OSError as error:
            with suppress(OSError):
                self._files.close()
            raise AvatarError(
                f"Cannot record to {folder}: {error.strerror}. Choose another folder."
            ) from error
        return self

    def __exit__(self, failure: object, *error: object) -> None:
        try:
            with self._files:
                if not self._fault:
                    self._store(self._now)
        except OSError as fault:
            self._stop(f"{fault.strerror}. Free some space")
        if failure and self._empty:  # so that the same command can be run again
            for name in _FILES:
                (self._folder / name).unlink(missing_ok=True)
        if self._fault and not failure:
            raise self._fault

    def _sort(self, events: Iterable[Event], now: float) -> Iterator[Message]:
        """Queue the sound, and give what is due for the events file."""
        for event in events:
            match event:
                case Sound(direction, samples, rate, at):
                    self._empty = False
                    self._sound[direction].add(samples, rate, now if at is None else at)
                case Transcript("output", start=start, decisions="own") | Cue(start=start):
                    insort(self._unheard, (start or now, event), key=itemgetter(0))
                case Decision(source_id=source_id, by_app=True):
                    if self._decider != APP:  # the face was given a function, and the call was not
                        self._decider = APP
                        self._write_manifest()
                    insort(self._unheard, (self._heard_at(source_id), event), key=itemgetter(0))
                case Interruption():
                    self._store(now, ["output"])
                    self._sound["output"].clear()
                    yield from self._due(now)
                    self._unheard.clear()
                case _:
                    yield event
        yield from self._due(now)

    def _due(self, now: float) -> Iterator[Message]:
        while self._unheard and self._unheard[0][0] <= now:
            yield self._unheard.pop(0)[1]

    def _heard_at(self, delta_id: str) -> float:
        times = (t for t, e in self._unheard if isinstance(e, Transcript) and e.id == delta_id)
        return next(times, self._now)

    def _write_manifest(self) -> None:
        manifest = json.dumps({"version": 1, "decider": self._decider})
        (self._folder / _MANIFEST).write_text(manifest + "\n", encoding="utf-8")

    def _open_wave(self, path: Path) -> wave.Wave_write:
        file = self._files.enter_context(path.open("wb"))
        writer = self._files.enter_context(wave.Wave_write(file))
        writer.setparams((1, 2, RATE, 0, "NONE", ""))
        return writer

    def _store(self, until: float, sides: Iterable[Direction] = DIRECTIONS) -> None:
        """`writeframes` writes the sound and then corrects the header, so the header never lies."""
        for side in sides:
            queue = self._sound[side]
            count = max(0, round(until * RATE) - queue.position)
            self._waves[side].writeframes(to_pcm16(queue.read(count)).tobytes())
        self._stored_to = self._sound["input"].position / RATE

    def _stop(self, cause: str) -> None:
        if not self._fault:
            self._fault = AvatarError(
                f"The recording in {self._folder} stops at {self._stored_to:.1f} s: {cause}."
            )
            log.warning("%s", self._fault)


class Recording(Script):
    """A recording played back. `decider` is the one that the call used."""

    def __init__(self, folder: Path, events: Iterable[Iterable[Message]] = ()) -> None:
        manifest = folder / _MANIFEST
        if not manifest.is_file():
            raise AvatarError(
                f"{folder} is not a recording: it has no {_MANIFEST}. "
                "Make one with `avatar live --record`."
            )
        try:
            self.decider = _Manifest.model_validate_json(read_text(manifest)).decider
        except ValidationError as error:
            raise AvatarError(
                f"{manifest} is damaged, or from a newer version of avatar ({explain(error)})."
            ) from error
        tracks = [Media(folder / f"{side}.wav", side) for side in DIRECTIONS]
        super().__init__(tracks, [_events(folder / _EVENTS), *events])
        self.duration = tracks[-1].duration


def _events(path: Path) -> Iterator[Message]:
    """Read as they are due, since they are in order. A kill may have cut the last one short."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for line_number, line in enumerate(file, 1):
                event = None
                with suppress(ValueError, RecursionError):
                    event = json.loads(line)
                if isinstance(event, dict) and (at_ms := number(event.get("at_ms"))) is not None:
                    yield read_event(event, at_ms / 1000, live=True)
                elif line.strip():
                    log.warning("Skipped line %d of %s: it is cut or damaged.", line_number, path)
    except OSError as error:
        raise AvatarError(f"Cannot read {path}: {error.strerror}. Copy it again.") from error
