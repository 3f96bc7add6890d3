"""Random tunes and sung notes, played on a General MIDI sound font."""

import subprocess
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import mido
import numpy as np
from numpy.random import Generator

from avatar.engine.speech.envelope import RATE
from training.lipsync.corpus import Clip, Sound, decode

Event = tuple[float, mido.Message]

_CLIP_S = 6
_SUNG_PROGRAMS = (52, 53, 54, 85, 91)
_SUNG_VOWELS = {52: "AA", 53: "UW"}
_DRUM_CHANNEL = 9


def tunes(count: int, soundfont: Path, scratch: Path, rng: Generator) -> Iterator[Clip]:
    events = [event for index in range(count) for event in _tune(_CLIP_S * index, _CLIP_S, rng)]
    for sound in _play(events, count, soundfont, scratch):
        yield Clip.labelled("music", "", sound, [])


def songs(count: int, soundfont: Path, scratch: Path, rng: Generator) -> Iterator[Clip]:
    """The font's recorded singers. Without them, any real held note passes for an instrument."""
    events, phones = [], []
    for start in range(0, count * _CLIP_S, _CLIP_S):
        program = int(rng.choice([52, 52, 53]))
        events.append((start, mido.Message("program_change", program=program)))
        times = np.linspace(0.2, _CLIP_S - 1.5, rng.integers(2, 8))
        pitch = rng.integers(48, 76 if _SUNG_VOWELS[program] == "AA" else 59)
        for begin, end in pairwise(start + times):
            on = mido.Message("note_on", note=int(pitch + rng.integers(-4, 5)), velocity=100)
            events += [(begin, on), (end - 0.01, on.copy(velocity=0))]
        phones.append([(times[0] + 0.02, times[-1], _SUNG_VOWELS[program])])
    for sound, spans in zip(_play(events, count, soundfont, scratch), phones, strict=True):
        release = np.interp(np.arange(len(sound)) / RATE - spans[0][1], (-0.03, 0.05), (1, 0))
        yield Clip.labelled("sung", "", sound * release, spans)


def _play(events: list[Event], count: int, soundfont: Path, scratch: Path) -> Sound:
    track, tick = mido.MidiTrack(), 0
    ending = count * _CLIP_S + 1, mido.Message("note_off")
    for seconds, message in sorted([*events, ending], key=lambda event: event[0]):
        track.append(message.copy(time=round(seconds * 960) - tick))  # 120 bpm, 480 ticks a beat
        tick = round(seconds * 960)
    score, wav = scratch / "music.mid", scratch / "music.wav"
    mido.MidiFile(tracks=[track]).save(score)
    subprocess.run(["fluidsynth", "-niq", "-r", "22050", "-F", wav, soundfont, score], check=True)
    return decode(wav)[: count * _CLIP_S * RATE].reshape(count, -1)


def _tune(start: float, length: float, rng: Generator) -> Iterator[Event]:
    beat, key = rng.uniform(0.3, 0.8), rng.integers(12)
    scale = [note for note in range(24, 108) if (note - key) % 12 in (0, 2, 4, 5, 7, 9, 11)]
    drums = [_DRUM_CHANNEL] * (rng.random() < 0.5)
    for channel in [*range(rng.integers(2, 5)), *drums]:
        program = int(rng.choice(np.setdiff1d(np.arange(112), _SUNG_PROGRAMS)))
        if channel != _DRUM_CHANNEL:
            yield start, mido.Message("program_change", channel=channel, program=program)
        at, degree, voices = 0.0, rng.integers(8, 34), rng.choice([1, 1, 2, 3])
        while at < length:
            held = min(beat * rng.choice([0.25, 0.5, 0.5, 1, 1, 2]), length - at + 1e-3)
            degree = np.clip(degree + rng.integers(-3, 4), 4, 40)
            notes = scale[degree::2][:voices]
            if channel == _DRUM_CHANNEL:
                notes = rng.choice([36, 36, 38, 38, 39, 42, 42, 45, 46, 49, 51], voices).tolist()
            for note in notes:
                on = mido.Message("note_on", channel=channel, note=note)
                yield start + at, on.copy(velocity=int(rng.integers(60, 120)))
                yield start + at + 0.95 * held, on.copy(velocity=0)
            at += held
