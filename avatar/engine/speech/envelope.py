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

_WINDOW = 640  # long enough to resolve the harmonics of a deep voice
_FFT = 1024  # leaves room for the longest pitch period without wrapping round
_TAPER = np.hanning(_WINDOW).astype(np.float32)
_HERTZ = np.fft.rfftfreq(_FFT, 1 / RATE)[: _FFT // 4]
_SPEECH_BAND = np.interp(_HERTZ, (80, 250, 3000, 4000), (0, 1, 1, 0.1))
_POWER = (2 * _SPEECH_BAND / _FFT / (_TAPER @ _TAPER)).astype(np.float32)
_BAND_EDGES_HZ = (450, 750, 1200, 1900, 2700)  # enough to tell a full vowel from a reduced one
_BANDS = np.eye(6, dtype=np.float32)[np.searchsorted(_BAND_EDGES_HZ, _HERTZ)] * _POWER[:, None]
_PITCH_BAND = np.interp(_HERTZ, (60, 400, 1800, 2600), (0, 1, 1, 0)).astype(np.float32)
_LAGS = np.arange(RATE // 500, RATE // 70)
# The taper weakens long lags. Making up for only half of that keeps octave errors rare.
_TAPER_LOSS = np.sqrt(np.correlate(_TAPER, _TAPER, "full")[_WINDOW - 1 + _LAGS] / (_TAPER @ _TAPER))
_COSINES = (
    _PITCH_BAND[:, None] * np.cos(2 * np.pi * np.outer(_HERTZ, _LAGS / RATE)) / _TAPER_LOSS
).astype(np.float32)

_SILENT_POWER = 10 ** (-78 / 10)
_QUIETEST_PEAK = 10 ** (-55 / 10)
_PEAK_DECAY = 10 ** (-4 / 10 * HOP_S)  # 4 dB for each second of speech
_VOICED = 0.25  # periodicity that noise seldom reaches
_CONSONANT_HOPS = 40  # how long unvoiced sound counts as speech after a vowel
_OVER_NOISE = 4.0
_STEADY_BLOCK_HOPS, _STEADY_BLOCKS = 25, 10  # a sound that never dips in 2.5 s is background


class Voice(NamedTuple):
    level: float = 0.0  # 0..1, against the speaker's recent peak
    speaking: bool = False
    pitch: float = 0.0  # Hz, or 0 when unvoiced
    bands: Sequence[float] = (0.0,) * 6  # the power in each, low to high


SILENCE = Voice()


class Envelope:
    """Follows quiet and loud voices alike, and stays at zero in silence and steady noise."""

    def __init__(self) -> None:
        self._recent = np.zeros(_WINDOW - HOP, np.float32)
        self._noise = 0.0
        self._peak = _QUIETEST_PEAK
        self._dips = deque([0.0], maxlen=_STEADY_BLOCKS)
        self._dip = math.inf
        self._hops = 0
        self._voiced_run = 0
        self._since_vowel = _CONSONANT_HOPS

    def feed(self, hops: NDArray[np.float32]) -> list[Voice]:
        """A row for each of the (n, HOP) hops."""
        sound = np.concatenate((self._recent, hops.ravel()))
        self._recent = sound[-len(self._recent) :]
        if not sound.any():
            return [self._follow(SILENCE.bands, 0.0, 0) for _ in range(len(hops))]
        windows = np.ndarray((len(hops), _WINDOW), np.float32, sound, strides=(4 * HOP, 4))
        spectrum = np.abs(np.fft.rfft(windows * _TAPER, _FFT)[:, : len(_HERTZ)])
        # Correlating magnitudes, not powers, keeps a rumble or one formant from passing for pitch.
        correlation = (spectrum[:, None] @ _COSINES)[:, 0]  # row by row, BLAS need not repack it
        periodicity = correlation.max(1) / (spectrum @ _PITCH_BAND + 1e-12)
        bands = (spectrum * spectrum) @ _BANDS
        measures = bands.tolist(), periodicity.tolist(), correlation.argmax(1).tolist()
        return list(map(self._follow, *measures))

    def _follow(self, bands: Sequence[float], periodicity: float, period: int) -> Voice:
        power = sum(bands)
        self._hops += 1
        self._dip = min(self._dip, power)
        if self._hops % _STEADY_BLOCK_HOPS == 0:
            self._dips.append(self._dip)
            between_words = self._since_vowel >= _CONSONANT_HOPS
            noise = self._dip if between_words else min(self._noise, self._dip)
            self._noise, self._dip = max(noise, min(self._dips)), math.inf
        floor = _OVER_NOISE * self._noise + _SILENT_POWER

        voiced = periodicity > _VOICED and power > floor
        self._voiced_run = self._voiced_run + 1 if voiced else 0
        self._since_vowel = 0 if self._voiced_run >= 2 else self._since_vowel + 1
        speaking = self._since_vowel < _CONSONANT_HOPS and power > floor
        self._noise = min(self._noise, 2 * power)
        if not speaking:
            return SILENCE
        self._peak = max(power, self._peak * _PEAK_DECAY, _QUIETEST_PEAK)
        level = ((power - floor) / self._peak) ** 0.35
        return Voice(level, True, RATE / int(_LAGS[period]) if voiced else 0.0, bands)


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
