"""Finds syllables in the envelope, and rates how likely each is to be stressed.

A small network sees loudness, pitch and spectrum before a vowel starts, and what is known after.
"""

from collections import deque
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from avatar.engine.speech.envelope import HOP_S, SILENCE, Voice
from avatar.engine.speech.network import Floats
from avatar.resources import asset

WEIGHTS = "lipsync/stress-v1.npz"
BEFORE_HOPS, AFTER_HOPS = 40, 14
_RISES_TO, _FALLS_TO = 0.7, 0.5  # the levels that start a vowel and end it
_ENVELOPE_LAG_S = 0.02
_DECIDE_BY_S = 0.2  # before the vowel, which leaves a hand the time for a stroke


class Syllable(NamedTuple):
    t: float  # when its vowel starts
    stress: float  # the share of the speaker's recent syllables that seemed less stressed


class VowelOnsets:
    def __init__(self) -> None:
        self._in_vowel = False

    def starts(self, voice: Voice) -> bool:
        was, self._in_vowel = (
            self._in_vowel,
            voice.level > (_FALLS_TO if self._in_vowel else _RISES_TO),
        )
        return self._in_vowel and not was


def features(voices: Sequence[Voice]) -> Floats:
    """From BEFORE_HOPS that end at an onset, and up to AFTER_HOPS more."""
    level, _, hertz, bands = map(np.array, zip(*voices[1::2], strict=True))
    voiced = hertz > 0
    usual = np.sort(hertz[voiced])[voiced.sum() // 2] if voiced.any() else 1.0
    pitch = (12 / 5 * np.log2(np.where(voiced, hertz / usual, 1))).clip(-1, 1)
    shares = np.sqrt(bands / (bands.sum(1, keepdims=True) + 1e-20))
    rows = np.zeros(((BEFORE_HOPS + AFTER_HOPS) // 2, 4 + shares.shape[1]), np.float32)
    rows[: len(level)] = np.column_stack([level, pitch, voiced, np.ones(len(level)), shares])
    return rows.ravel()


@cache
def _weights() -> list[Floats]:
    """Each matrix's last row is its bias."""
    with np.load(asset(WEIGHTS)) as file:
        return [file[name].astype(np.float32) for name in ("hidden", "output")]


class Syllables:
    def __init__(self) -> None:
        self._recent = deque([SILENCE] * BEFORE_HOPS, BEFORE_HOPS)
        self._onsets = VowelOnsets()
        self._waiting: deque[tuple[float, list[Voice]]] = deque()
        self._logits = deque([-2.0, -1.0, -0.5, 0.0, 0.0, 0.5, 1.0, 1.5], maxlen=60)

    def hear(self, voice: Voice, t: float) -> None:
        """Take the hop that ends at `t`."""
        self._recent.append(voice)
        for _, voices in self._waiting:
            voices.append(voice)
        if self._onsets.starts(voice):
            self._waiting.append((t - _ENVELOPE_LAG_S, list(self._recent)))

    def due(self, now: float) -> Syllable | None:
        """The next syllable, once enough of it is known or it cannot wait."""
        if not self._waiting:
            return None
        t, voices = self._waiting[0]
        if len(voices) < BEFORE_HOPS + AFTER_HOPS and t - now > _DECIDE_BY_S + HOP_S / 2:
            return None
        self._waiting.popleft()
        hidden, output = _weights()
        inner = features(voices[: BEFORE_HOPS + AFTER_HOPS]).dot(hidden[:-1]) + hidden[-1]
        logit = float(np.maximum(inner, 0).dot(output[:-1]) + output[-1])
        self._logits.append(logit)
        return Syllable(t, sum(each < logit for each in self._logits) / len(self._logits))
