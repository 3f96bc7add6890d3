"""Endless training streams: clips from the bank, at a new pace, colour, level and noise each time.

This half of the augmentation works on spectra, which costs a tenth of what the model does.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from avatar.engine.speech.features import BAND_CENTRES_HZ, BANDS, compress
from avatar.pose import VISEMES

Bank = dict[str, list[tuple[NDArray, NDArray]]]

CHUNK_HOPS = 128
# Each kind's share of the training time.
_SHARES = {
    "readers": 0.32, "few_readers": 0.27, "learners": 0.17, "piper": 0.07, "espeak": 0.035,
    "vocal": 0.05, "sung": 0.012, "music": 0.045, "noise": 0.03, "beep": 0.01,
}  # fmt: skip
_NOISES = (0.35, 0.35, 0.15, 0.15)
_SPOKEN = ("readers", "few_readers", "learners", "piper")
_FIRST_VOWEL = VISEMES.index("aa")
_BAND = np.arange(BANDS)
_RIPPLES = np.cos(np.pi * np.outer(np.arange(1, 7), _BAND + 0.5) / BANDS) / np.c_[1:7] ** 0.7


def stream(bank: Bank, rng: Generator) -> Iterator[tuple[NDArray, NDArray, bool]]:
    """Chunks of features and labels, and whether the model starts afresh on each."""
    mean_hops = [np.mean([len(labels) for _, labels in bank[kind]]) for kind in _SHARES]
    chances = np.array(list(_SHARES.values())) / mean_hops
    while True:
        kind = rng.choice(list(_SHARES), p=chances / chances.sum())
        features, labels = _scene(bank, kind, rng)
        for start in range(0, len(labels), CHUNK_HOPS):
            chunk = slice(start, start + CHUNK_HOPS)
            yield features[chunk], labels[chunk], start == 0 and rng.random() < 0.4


def _scene(bank: Bank, kind: str, rng: Generator) -> tuple[NDArray, NDArray]:
    spectrum, labels = bank[kind][rng.integers(len(bank[kind]))]
    at = np.arange(len(labels))
    if kind in _SPOKEN and rng.random() < 0.15:
        at = _drawled(labels, rng)
    elif labels.any() and rng.random() < 0.25:  # joined in the middle of a word
        at = at[rng.integers(len(at) // 3) :]
    if kind in _SPOKEN and rng.random() < 0.5:
        at = at[_shuffled(labels[at], rng)]
    at = at[_pace(len(at), rng)]
    spectrum, labels = spectrum[at].astype(np.float32), labels[at]
    power = np.exp(spectrum @ _warp(rng) + _colour(rng))
    if labels.any() and rng.random() < 0.12:  # a noise gate, or a synthetic voice's dead pauses
        power[np.convolve(labels[:, 0] > 0, np.ones(5), "same") == 0] *= rng.choice([0, 1e-3])

    lead_in = rng.integers(60) * (rng.random() < 0.4)
    hops = max(1, round((lead_in + len(power)) / CHUNK_HOPS + 0.1)) * CHUNK_HOPS
    power, labels = (np.pad(x, ((lead_in, CHUNK_HOPS), (0, 0)))[:hops] for x in (power, labels))
    if rng.random() < 0.45:
        power += _background(bank, hops, rng) * 10 ** (-rng.uniform(8, 32) / 10)
    if rng.random() < 0.12:
        power *= _band_limit(rng)
    features = compress(power * 10 ** (rng.uniform(-54, -12) / 10))
    return _masked(features, rng), labels


def _drawled(labels: NDArray, rng: Generator) -> NDArray:
    """The hops of an excerpt in which one real vowel is held, by swinging to and fro inside it."""
    edges = np.flatnonzero(np.diff(labels[:, 0])) + 1
    long_vowels = np.flatnonzero((np.diff(edges) >= 13) & (labels[edges[:-1], 0] >= _FIRST_VOWEL))
    if not len(long_vowels):
        return np.arange(len(labels))
    start, end = edges[rng.choice(long_vowels) :][:2]
    middle = (start + end) // 2
    swing = np.sin(np.cumsum(rng.uniform(0, rng.uniform(0.2, 0.9), rng.integers(30, 200))))
    held = middle + (swing * rng.uniform(1, 3.5)).round().astype(int)
    before = np.arange(max(0, start - rng.choice([0, 150])), middle)
    return np.r_[before, held, middle : min(len(labels), end + rng.choice([0, 150]))]


def _shuffled(labels: NDArray, rng: Generator) -> NDArray:
    """Cut where the same phone recurs, and reordered, so that sentences cannot be memorised."""
    phones = labels[:, 1]
    edges = np.flatnonzero(np.diff(phones)) + 1
    middles = (edges[:-1] + edges[1:]) // 2
    pieces, at, left = [np.arange(0)], 0, len(labels)
    while len(later := middles[middles > at + 25]) and left > 0:
        cut = later[rng.integers(min(6, len(later)))]
        pieces.append(np.arange(at, cut))
        at, left = rng.choice(middles[phones[middles] == phones[cut]]), left - (cut - at)
    return np.concatenate([*pieces, np.arange(at, len(labels))])[: len(labels)]


def _pace(hops: int, rng: Generator) -> NDArray:
    if rng.random() < 0.3:
        return np.arange(hops)
    speeds = np.exp(rng.normal(0.03, 0.1) + rng.normal(0, 0.15, hops // 20 + 2))
    at = np.cumsum(np.repeat(speeds, 40))
    return at[at < hops - 1].round().astype(int)


def _warp(rng: Generator) -> NDArray:
    """Moves the formants a little, each on its own, as another vocal tract would."""
    shift = np.interp(_BAND, np.linspace(0, BANDS - 1, 6), rng.normal(0, 0.6, 6))
    source = (_BAND + shift * (rng.random() < 0.7)).clip(0, BANDS - 1)
    return (1 - np.abs(_BAND[:, None] - source)).clip(0).astype(np.float32)


def _colour(rng: Generator) -> NDArray:
    return (rng.normal(0, 0.9, len(_RIPPLES)) @ _RIPPLES).astype(np.float32)


def _background(bank: Bank, hops: int, rng: Generator) -> NDArray:
    kind, layers = (("hiss", 1), ("noise", 1), ("music", 1), ("readers", 7))[
        rng.choice(4, p=_NOISES)
    ]
    power = np.zeros((hops, BANDS), np.float32)
    for index in rng.integers(len(bank[kind]), size=layers):
        spectrum = bank[kind][index][0]
        at = np.arange(hops) + rng.integers(len(spectrum))
        power += np.exp(spectrum.take(at, axis=0, mode="wrap"), dtype=np.float32)
    return power / layers


def _band_limit(rng: Generator) -> NDArray:
    low, high = rng.uniform(50, 350), rng.choice([3400, 3800, 3800, 5500, 7000])
    gain = 1 / (1 + (low / BAND_CENTRES_HZ) ** 6) / (1 + (BAND_CENTRES_HZ / high) ** 50)
    return (gain + 10 ** rng.uniform(-9, -4)).astype(np.float32)


def _masked(features: NDArray, rng: Generator) -> NDArray:
    """Bridges a few bands here and there, so that no single cue is relied on."""
    for start in range(0, len(features), CHUNK_HOPS // 2):
        if rng.random() < 0.5:
            width = rng.integers(3, 10)
            low = rng.integers(BANDS - width)
            block = features[start : start + CHUNK_HOPS // 2, low : low + width]
            block[:] = (block[:, :1] + block[:, -1:]) / 2
    return features
