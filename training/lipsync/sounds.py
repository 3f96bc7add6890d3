"""What read speech lacks: held vowels, laughs and humming; breath and noise."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter

from avatar.engine.speech.envelope import HOP, RATE
from training.lipsync.corpus import PHONES, Clip, Sound

# Typical first three formants of a man's vowels (Peterson and Barney, 1952).
_FORMANTS_HZ = {
    "AA": (730, 1090, 2440), "AE": (660, 1720, 2410), "AH": (640, 1190, 2390),
    "EH": (530, 1840, 2480), "IY": (270, 2290, 3010), "AO": (570, 840, 2410),
    "UW": (300, 870, 2240),
}  # fmt: skip
_HELD = ("AA", "AA", "AE", "AH", "EH", "IY", "AO", "OW", "UW", "M")
_LAUGHED = ("AA", "AA", "AE", "AH", "AH", "EH", "AO")
_TRACT_ORDER = 18


def unit(sound: NDArray) -> Sound:
    return (sound / (sound.std() + 1e-9)).astype(np.float32)


def vocal(speech: list[Clip], count: int, rng: Generator) -> Iterator[Clip]:
    """Held vowels, hums, laughs and breaths, through the vocal tracts of real speakers."""
    tracts = _tracts(speech)

    def tract(phone: str) -> NDArray:
        if phone in _FORMANTS_HZ and rng.random() < 0.35:
            return _resonators(np.array(_FORMANTS_HZ[phone]) * rng.uniform(0.95, 1.2), rng)
        return tracts[phone][rng.integers(len(tracts[phone]))]

    for _ in range(count):
        parts, phones, at = [], [], 0.0
        for make in rng.choice([_held, _held, _laugh, _laugh, _breath], 3):
            phone = str(rng.choice(_HELD if make is _held else _LAUGHED))
            source, loudness = _held(phone, rng) if make is _held else make(rng)
            tilted = lfilter([1], [1, -rng.uniform(0.5, 0.97)], source)
            parts.append(unit(lfilter([1], tract(phone), tilted)) * loudness)
            if make is not _breath:
                phones.append((at, at + len(source) / RATE, phone))
            parts.append(np.zeros(int(rng.uniform(0.15, 0.7) * RATE)))
            at = sum(map(len, parts)) / RATE
        yield Clip.labelled("vocal", "", np.concatenate(parts), phones)


def _tracts(speech: list[Clip]) -> dict[str, list[NDArray]]:
    """All-pole filters fitted to the middle of long phones."""
    found: dict[str, list[NDArray]] = {phone: [] for phone in _HELD}
    for clip in speech:
        phones = clip.labels[:, 1]
        edges = np.flatnonzero(np.diff(phones)) + 1
        for start, end in pairwise(edges):
            if end - start >= 11 and (name := PHONES[phones[start]]) in found:
                middle = clip.sound[((start + end) // 2 - 2) * HOP :][: 5 * HOP].astype(float)
                piece = lfilter([1, -0.9], [1], middle) * np.hanning(len(middle))
                lags = np.correlate(piece, piece, "full")[len(piece) - 1 :][: _TRACT_ORDER + 1]
                lags[0] *= 1.0001
                found[name].append(np.r_[1, -solve_toeplitz(lags[:-1], lags[1:])])
    return found


def _resonators(formants_hz: NDArray, rng: Generator) -> NDArray:
    hz = np.r_[formants_hz * rng.normal(1, 0.04, 3), 3500, 4600][: rng.integers(2, 6)]
    poles = np.exp((2j * hz - rng.uniform(60, 160, len(hz))) * np.pi / RATE)
    return np.poly(np.r_[poles, poles.conj()]).real


def _pulses(pitch_hz: NDArray) -> Sound:
    """A band-limited pulse train."""
    phase = 2 * np.pi * np.cumsum(pitch_hz) / RATE + 0.1
    return unit(np.sin((RATE // 2 // pitch_hz.max() + 0.5) * phase) / np.sin(phase / 2) - 1)


def _seconds(low: float, high: float, rng: Generator) -> NDArray:
    return np.arange(int(rng.uniform(low, high) * RATE)) / RATE


def _wander(t: NDArray, per_second: float, rng: Generator) -> NDArray:
    return np.interp(t * per_second, np.arange(1000), rng.normal(size=1000))


def _held(phone: str, rng: Generator) -> tuple[NDArray, NDArray]:
    t, life = _seconds(0.4, 3.5, rng), rng.choice([0, 0.5, 1, 1])
    vibrato = rng.uniform(0, 0.22) ** 2 * np.sin(2 * np.pi * rng.uniform(4, 7) * t)
    drift = 0.04 * _wander(t, 1.5, rng) + 0.006 * _wander(t, 60, rng)
    melody = rng.choice([0, 0.06]) * np.round(2.5 * _wander(t, 1.5, rng) / 2) * 2
    drift += lfilter([0.003], [1, -0.997], melody)
    span = 3 if phone in ("UW", "IY", "M") else 7  # any higher, these sound like a beep
    pulses = _pulses(85 * span ** (rng.random() ** 1.3) * np.exp(life * (vibrato + drift)))
    fade = (np.minimum(t, t[::-1]) / rng.uniform(0.002, 0.06)).clip(0, 1)
    source = pulses + rng.normal(0, life * rng.uniform(0, 0.3), len(t))
    return source, fade * np.exp(0.15 * life * _wander(t, 3, rng))


def _laugh(rng: Generator) -> tuple[NDArray, NDArray]:
    rate = rng.uniform(3.8, 6.5)
    t = np.arange(int(rng.integers(3, 9) / rate * RATE)) / RATE
    cycle, duty = t * rate % 1, rng.uniform(0.4, 0.7)
    burst = np.sin(np.pi * ((cycle - 1 + duty) / duty).clip(0, 1)) ** rng.uniform(0.5, 2)
    contour = -rng.uniform(0, 0.3) * t + 0.15 * burst + 0.04 * _wander(t, 20, rng)
    pulses = _pulses(130 * 3.5 ** rng.random() * np.exp(contour))
    source = pulses * burst + rng.normal(size=len(t)) * (1.1 - burst * rng.random()) * rng.random()
    return source, (burst + rng.uniform(0.02, 0.3)) * np.exp(-rng.uniform(0, 0.8) * t)


def _breath(rng: Generator) -> tuple[NDArray, NDArray]:
    t = _seconds(0.3, 1.4, rng)
    swell = np.hanning(len(t)) ** rng.uniform(0.5, 1.5) * np.exp(0.15 * _wander(t, 10, rng))
    return rng.normal(size=len(t)), swell * 10 ** rng.uniform(-1.5, -0.4)


def noises(count: int, rng: Generator) -> Iterator[Clip]:
    for _ in range(count):
        t = _seconds(5, 7, rng)
        makers = rng.choice([_hiss, _hiss, _hiss, _mains, _tones, _knocks], rng.integers(1, 3))
        sound = sum(unit(make(t, rng)) * 10 ** rng.uniform(-1, 0) for make in makers)
        yield Clip.labelled("noise", "", sound, [])


def hisses(count: int, rng: Generator) -> Iterator[Clip]:
    """The commonest background of all: steady, and white or nearly so."""
    for _ in range(count):
        sound = lfilter([1], [1, -rng.choice([0, 0, 0.5, 0.9])], rng.normal(size=10 * RATE))
        yield Clip.labelled("hiss", "", sound, [])


def beeps(count: int, rng: Generator) -> Iterator[Clip]:
    """One or two pure tones, as from a telephone or a test signal."""
    for _ in range(count):
        t, pitches = (
            _seconds(1, 4, rng),
            100 * 20 ** rng.random() * np.array([1, rng.uniform(1.05, 2)]),
        )
        tone = np.sin(2 * np.pi * np.outer(pitches[: rng.integers(1, 3)], t)).sum(0)
        yield Clip.labelled(
            "beep", "", tone * (t * rng.uniform(0.3, 3) % 1 < rng.uniform(0.4, 2)), []
        )


def _hiss(t: NDArray, rng: Generator) -> NDArray:
    octaves = np.log2(np.fft.rfftfreq(len(t), 1 / RATE).clip(30) / 30)
    shape = rng.choice([0, 0.15, 0.6]) * _wander(octaves, 1.5, rng) - rng.uniform(0, 0.75) * octaves
    hiss = np.fft.irfft(np.fft.rfft(rng.normal(size=len(t))) * np.exp(shape), len(t))
    return hiss * np.exp(rng.choice([0, 0, 0.2, 0.6]) * _wander(t, rng.uniform(0.5, 5), rng))


def _mains(t: NDArray, rng: Generator) -> NDArray:
    hz, fall = rng.choice([50, 60, 100, 120]), rng.uniform(0.5, 2.5)
    harmonics = range(1, rng.integers(2, 30))
    return sum(rng.uniform(0.2, 1) / n**fall * np.sin(2 * np.pi * n * hz * t) for n in harmonics)


def _tones(t: NDArray, rng: Generator) -> NDArray:
    """Beeps, ring tones and the chords of a plain synthesiser."""
    notes, fall, decay = [], rng.uniform(0.8, 5), rng.choice([0, 2, 6])
    for note in np.array_split(t, rng.integers(1, 24)):
        since, chord = (
            note - note[0],
            130 * 12 ** rng.random() * 2 ** rng.random(rng.integers(1, 4)),
        )
        partials = [(hz * n, n**-fall) for hz in chord for n in range(1, 7) if hz * n < RATE / 2]
        tone = sum(gain * np.sin(2 * np.pi * hz * since) for hz, gain in partials)
        notes.append(tone * np.exp(-decay * since) * (since < since[-1] * rng.uniform(0.5, 2)))
    return np.concatenate(notes)


def _knocks(t: NDArray, rng: Generator) -> NDArray:
    hits = (rng.random(len(t)) < rng.uniform(1, 9) / RATE) * rng.random(len(t))
    return _hiss(t, rng) * lfilter([1], [1, -np.exp(-1 / (RATE * rng.uniform(0.002, 0.05)))], hits)
