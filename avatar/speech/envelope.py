"""Loudness, voice activity and pitch of a stream of sound, every 10 ms."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avatar.pose import VISEMES

RATE = 16_000
HOP = 160
HOP_S = HOP / RATE

_WINDOW = 512
_FFT = 768  # leaves room for the longest pitch period without wrapping round
_TAPER = np.hanning(_WINDOW).astype(np.float32)
_HERTZ = np.fft.rfftfreq(_FFT, 1 / RATE)[: _FFT // 4]
_BAND = np.interp(_HERTZ, (80, 250, 3000, 4000), (0, 1, 1, 0.3)).astype(np.float32)
_POWER = (2 * _BAND**2 / _FFT / np.sum(_TAPER**2)).astype(np.float32)
_PERIODS = np.arange(RATE // 500, RATE // 70, 2) / RATE
_COSINES = (_BAND[:, None] * np.cos(2 * np.pi * np.outer(_HERTZ, _PERIODS))).astype(np.float32)

_SILENT_POWER = 10 ** (-72 / 10)
_QUIETEST_PEAK = 10 ** (-55 / 10)
_PEAK_DECAY = 10 ** (-4 / 10 * HOP_S)  # 4 dB for each second of speech
_VOICED = 0.3  # periodicity that noise seldom reaches
_CONSONANT_HOPS = 25  # how long unvoiced sound counts as speech after a vowel
_OVER_NOISE = 2.5
_STEADY_BLOCK_HOPS, _STEADY_BLOCKS = 25, 10  # a sound that never dips in 2.5 s is background


class Voice(NamedTuple):
    level: float = 0.0  # 0..1, against the speaker's recent peak
    speaking: bool = False
    pitch: float = 0.0  # Hz, or 0 when unvoiced


SILENCE = Voice()


class Envelope:
    """Follows quiet and loud voices alike, and stays at zero in silence and steady noise."""

    def __init__(self) -> None:
        self._recent = np.zeros(_WINDOW - HOP, np.float32)
        self._noise = 0.0
        self._peak = _QUIETEST_PEAK
        self._dips = deque([0.0], maxlen=_STEADY_BLOCKS)
        self._steady = 0.0
        self._dip = math.inf
        self._hops = 0
        self._voiced_run = 0
        self._since_vowel = _CONSONANT_HOPS

    def feed(self, hops: NDArray[np.float32]) -> list[Voice]:
        """A row for each of the (n, HOP) hops."""
        sound = np.concatenate((self._recent, hops.ravel()))
        self._recent = sound[-len(self._recent) :]
        if not sound.any():
            return [self._follow(0.0, 0.0, 0) for _ in range(len(hops))]
        windows = np.ndarray((len(hops), _WINDOW), np.float32, sound, strides=(4 * HOP, 4))
        spectrum = np.abs(np.fft.rfft(windows * _TAPER, _FFT)[:, : len(_HERTZ)])
        # Correlating magnitudes, not powers, keeps a rumble or one formant from passing for pitch.
        correlation = spectrum @ _COSINES
        periodicity = correlation.max(1) / (spectrum @ _BAND + 1e-12)
        power = (spectrum * spectrum) @ _POWER
        measures = power.tolist(), periodicity.tolist(), correlation.argmax(1).tolist()
        return list(map(self._follow, *measures))

    def _follow(self, power: float, periodicity: float, period: int) -> Voice:
        self._hops += 1
        self._dip = min(self._dip, power)
        if self._hops % _STEADY_BLOCK_HOPS == 0:
            self._dips.append(self._dip)
            self._steady, self._dip = min(self._dips), math.inf
        floor = _OVER_NOISE * max(self._noise, self._steady) + _SILENT_POWER

        voiced = periodicity > _VOICED and power > floor
        self._voiced_run = self._voiced_run + 1 if voiced else 0
        self._since_vowel = 0 if self._voiced_run >= 2 else self._since_vowel + 1
        speaking = self._since_vowel < _CONSONANT_HOPS and power > floor
        if power < self._noise or self._since_vowel >= _CONSONANT_HOPS:
            self._noise += 0.04 * (power - self._noise)
        if not speaking:
            return SILENCE
        self._peak = max(power, self._peak * _PEAK_DECAY, _QUIETEST_PEAK)
        level = ((power - floor) / self._peak) ** 0.35
        return Voice(level, True, float(1 / _PERIODS[period]) if voiced else 0.0)


class EnvelopeMouth:
    """A jaw that opens with loudness alone."""

    _WAIT_HOPS = 1  # with the window and the smoothing, leaves the mouth about 25 ms ahead
    _OPENING, _CLOSING = 0.45, 0.35

    def __init__(self) -> None:
        self._levels = deque([0.0] * self._WAIT_HOPS)
        self._open = 0.0

    def shapes(self, hops: NDArray[np.float32], voice: Sequence[Voice]) -> NDArray[np.float32]:
        opening = []
        for row in voice:
            self._levels.append(max(0.0, row.level - 0.1) / 0.9)
            gap = self._levels.popleft() - self._open
            self._open += gap * (self._OPENING if gap > 0 else self._CLOSING)
            opening.append(self._open)
        rows = np.zeros((len(voice), len(VISEMES)), np.float32)
        rows[:, VISEMES.index("aa")] = opening
        rows[:, 0] = 1 - rows.sum(1)
        return rows
