"""The trained network: sound in, the probabilities of each viseme around the present out.

It steps every second hop. Two LSTM layers follow a dense layer over the last four spectra.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from avatar.engine.speech.envelope import HOP
from avatar.engine.speech.features import BANDS, WINDOW, band_power, compress
from avatar.pose import VISEMES
from avatar.resources import asset

Floats = NDArray[np.float32]

STEP_HOPS = 2
CONTEXT_HOPS = 4
# The hops that one step predicts, counted from the newest. The last few are forecasts.
OFFSETS = range(-9, 3)
WEIGHTS = "lipsync/visemes-v1.npz"


@cache
def _weights() -> list[Floats]:
    """Each matrix's last row is its bias."""
    with np.load(asset(WEIGHTS)) as file:
        return [file[name].astype(np.float32) for name in ("dense", "lower", "upper", "heads")]


class _Lstm:
    def __init__(self, weights: Floats) -> None:
        size = weights.shape[1] // 4
        self._weights = weights
        self._state = np.zeros(len(weights), np.float32)
        self._state[-1] = 1
        self.input = self._state[: -size - 1]
        self.output = self._state[-size - 1 : -1]
        self.output_and_one = self._state[-size - 1 :]
        self._cell = np.zeros(size, np.float32)
        self._gates = np.zeros(4 * size, np.float32)
        self._sigmoids = self._gates[: 3 * size]
        gates = self._gates.reshape(4, size)
        self._input_gate, self._forget_gate, self._output_gate, self._cell_gate = gates

    def step(self) -> None:
        # One tanh serves all four gates: sigmoid(x) = (1 + tanh(x / 2)) / 2, and the stored
        # weights hold the inner half.
        np.tanh(self._state.dot(self._weights, self._gates), self._gates)
        self._sigmoids += _ONE
        self._sigmoids *= _HALF
        self._cell *= self._forget_gate
        self._cell_gate *= self._input_gate
        self._cell += self._cell_gate
        np.tanh(self._cell, self.output)
        self.output *= self._output_gate


# Arrays, since numpy spends longer converting a Python number than working on so few values.
_ZERO, _HALF, _ONE = (np.array(value, np.float32) for value in (0, 0.5, 1))
_ROW_SUM = np.ones((len(VISEMES), len(VISEMES)), np.float32)


class VisemeNetwork:
    """One stream's state. All streams share the weights."""

    def __init__(self) -> None:
        self._dense, lower, upper, self._heads = _weights()
        self._lower, self._upper = _Lstm(lower), _Lstm(upper)
        self._sound = np.zeros(WINDOW + (STEP_HOPS - 1) * HOP, np.float32)
        self._windows = np.lib.stride_tricks.sliding_window_view(self._sound, WINDOW)[::HOP]
        self._context = compress(np.zeros(CONTEXT_HOPS * BANDS + 1, np.float32))
        self._context[-1] = 1

    def step(self, samples: Floats) -> Floats:
        """From the next STEP_HOPS hops of sound, viseme probabilities for each of OFFSETS."""
        fresh = STEP_HOPS * BANDS
        self._sound[: -len(samples)] = self._sound[len(samples) :]
        self._sound[-len(samples) :] = samples
        self._context[: -fresh - 1] = self._context[fresh:-1]
        self._context[-fresh - 1 : -1] = compress(band_power(self._windows)).ravel()

        np.maximum(self._context.dot(self._dense), _ZERO, out=self._lower.input)
        self._lower.step()
        self._upper.input[:] = self._lower.output
        self._upper.step()
        odds: Floats = np.exp(self._upper.output_and_one.dot(self._heads)).reshape(len(OFFSETS), -1)
        odds /= odds.dot(_ROW_SUM)
        return odds
