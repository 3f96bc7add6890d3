"""How far one signal runs ahead of another."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from avatar.events import Samples

_STEP_S, _REACH_S, _WINDOW_S = 0.001, 0.25, 0.02


class Signal(NamedTuple):
    times: NDArray[Any]
    values: NDArray[Any]


def held(starts: NDArray[Any], values: NDArray[Any]) -> Signal:
    """Values that each last until the next starts, as frames do on a screen."""
    return Signal(np.repeat(starts, 2)[1:], np.repeat(values, 2)[:-1])


def loudness(samples: Samples, rate: int, start: float = 0.0) -> Signal:
    hop = round(rate * _WINDOW_S / 4)
    power = np.square(samples[: len(samples) // hop * hop]).reshape(-1, hop).mean(1)
    level = np.convolve(power, np.ones(5) / 5, "same") ** 0.25
    return Signal(start + (np.arange(len(level)) + 0.5) * hop / rate, level)


def lead_s(signal: Signal, reference: Signal) -> float:
    """The shift at which they are most alike: positive if `signal` comes first."""
    times = np.arange(signal.times[0], signal.times[-1], _STEP_S)
    values = np.interp(times, *signal)
    shifts = np.arange(-_REACH_S, _REACH_S, _STEP_S)
    likeness = [np.corrcoef(values, np.interp(times + shift, *reference))[0, 1] for shift in shifts]
    return float(shifts[np.argmax(likeness)])
