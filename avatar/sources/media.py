"""The sound of an audio or video file, as one side of a conversation."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from av.stream import Disposition

from avatar.base.audio import SoundQueue
from avatar.base.pcm import PcmDecoder
from avatar.errors import AvatarError
from avatar.events import Direction, Samples, Sound
from avatar.sources.headers import fault
from avatar.sources.track import Track

log = logging.getLogger(__name__)

MAX_TRACKS = 64
_UNSTATED = (None, "", "und")


class Media:
    """Mono sound, read once, a second at a time. All channels and tracks are mixed.

    A `track` or `channel`, counted from 1, is the agent's alone, and the rest is the user's.
    """

    def __init__(
        self,
        path: Path,
        direction: Direction = "output",
        *,
        track: int | None = None,
        channel: int | None = None,
    ) -> None:
        self.path, self._direction = path, direction
        first = Track(path)
        if len(first.streams) > MAX_TRACKS:
            raise AvatarError(f"{path} has over {MAX_TRACKS} sound tracks. Export it with fewer.")
        tracks = [first, *(Track(path, index) for index in range(1, len(first.streams)))]
        self.duration = max((t.duration for t in tracks if t.duration), default=None)
        self._channel, self._divided = channel, None
        if track is None and channel is None:
            self._tracks = _in_one_language(tracks)
            return
        if track is None and len(tracks) > 1:
            raise AvatarError(f"{path} has {len(tracks)} tracks. Name the agent's track as well.")
        _check_number(path, "track", track, len(tracks))
        agent = tracks[(track or 1) - 1]
        _check_number(path, "channel", channel, agent.stream.channels)
        self._divided = agent if channel else None
        others = [t for t in tracks if t is not agent or channel]
        self._tracks = [agent] if direction == "output" else others

    def __iter__(self) -> Iterator[Sound]:
        tracks, sound = [self._mono(track) for track in self._tracks], None
        for sound in tracks[0] if len(tracks) == 1 else _mixed(tracks):
            yield sound
        if sound is None and tracks:
            raise fault(self.path, "holds no sound")

    def _mono(self, track: Track) -> Iterator[Sound]:
        at, decoder = 0.0, PcmDecoder()
        for block, rate in track:
            if track is self._divided:
                is_agent = np.arange(1, block.shape[1] + 1) == self._channel
                block = block * (is_agent if self._direction == "output" else ~is_agent)
            yield Sound(self._direction, decoder.decode(block, block.shape[1]), rate, at)
            at += len(block) / rate


def read_sound(
    path: str | Path, *, track: int | None = None, channel: int | None = None
) -> tuple[Samples, int]:
    """The mono samples of any audio or video file, and their rate: `face.speak(*read_sound(p))`.

    With a `track` or `channel`, counted from 1, only that one is read.
    """
    sounds = list(_mixed([iter(Media(Path(path), track=track, channel=channel))]))
    return np.concatenate([sound.samples for sound in sounds]), sounds[0].rate


def _check_number(path: Path, kind: str, number: int | None, count: int) -> None:
    if number is not None and not 1 <= number <= count:
        raise AvatarError(f"{path} has no {kind} {number}. It has {count}, counted from 1.")


def _in_one_language(tracks: list[Track]) -> list[Track]:
    """A dubbed track takes the place of the first, while a microphone's adds to it."""
    by_default = sorted(tracks, key=lambda t: Disposition.default not in t.stream.disposition)
    languages = {t: t.stream.language for t in by_default if t.stream.language not in _UNSTATED}
    first = next(iter(languages.values()), None)
    kept = [track for track in tracks if languages.get(track, first) == first]
    if len(tracks) > 1:
        used = "They are mixed" if kept == tracks else f"Those in {first!r} are used"
        log.info(
            "%s has %d sound tracks. %s; --agent-track picks one.",
            *(tracks[0].path, len(tracks), used),
        )
    return kept


def _mixed(tracks: Sequence[Iterator[Sound]]) -> Iterator[Sound]:
    """At the highest rate that any of them starts with, until the longest ends."""
    upcoming = [next(track, None) for track in tracks]
    if not (firsts := [sound for sound in upcoming if sound]):
        return
    rate = max(sound.rate for sound in firsts)
    queues, decoder = [SoundQueue(rate) for _ in tracks], PcmDecoder()
    for second in itertools.count():
        for index, queue in enumerate(queues):
            # A second more than is read, since a resampler holds its last samples back.
            while (sound := upcoming[index]) and queue.end < second + 2:
                queue.add(sound.samples, sound.rate, queue.end)
                upcoming[index] = next(tracks[index], None)
        count = min(rate, round(max(queue.end for queue in queues) * rate) - second * rate)
        if count <= 0:
            return
        block = np.stack([queue.read(count) for queue in queues], 1)
        yield Sound(firsts[0].direction, decoder.decode(block, len(queues)), rate, second)
