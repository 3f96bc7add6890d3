"""The spectrum that the lip-sync model hears, in training and in use."""

import numpy as np
from numpy.typing import NDArray

from avatar.engine.speech.envelope import RATE

WINDOW = 400
BANDS = 48
_FFT = 512
_FALL = 96
_POWER_FLOOR = 1e-7  # about the rounding noise of 16-bit sound


def _window() -> NDArray[np.float32]:
    """Rises slowly and falls fast, so the newest sound counts 6 ms sooner than under a Hann."""
    rise = WINDOW - _FALL
    halves = np.hanning(2 * rise + 1)[1 : rise + 1], np.hanning(2 * _FALL + 1)[_FALL:-1]
    return np.concatenate(halves).astype(np.float32)


def _mel_edges_hz() -> NDArray[np.float64]:
    return 700 * (np.geomspace(1 + 60 / 700, 1 + 7800 / 700, BANDS + 2) - 1)


def _mel_filters() -> NDArray[np.float32]:
    edges, bins = _mel_edges_hz(), np.fft.rfftfreq(_FFT, 1 / RATE)
    bands = [np.interp(bins, edges[band : band + 3], (0, 1, 0)) for band in range(BANDS)]
    # Each bin twice: once for its real part and once for its imaginary part.
    return np.repeat(np.array(bands, np.float32).T, 2, axis=0)


BAND_CENTRES_HZ = _mel_edges_hz()[1:-1]
_TAPER = _window()
_FILTERS = _mel_filters()


def band_power(windows: NDArray[np.float32]) -> NDArray[np.float32]:
    """Power in each mel band, for rows of WINDOW samples that each end with a hop."""
    parts = np.fft.rfft(windows * _TAPER, _FFT).view(np.float32)
    parts *= parts
    power: NDArray[np.float32] = parts.dot(_FILTERS)
    return power


def compress(power: NDArray[np.float32]) -> NDArray[np.float32]:
    logarithm: NDArray[np.float32] = np.log(power + _POWER_FLOOR)
    return logarithm
