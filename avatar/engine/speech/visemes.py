"""Lip shapes from sound alone: a small recurrent network, and the rules of articulation."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from avatar.engine.speech.articulation import REST, Articulator
from avatar.engine.speech.envelope import HOP, Voice
from avatar.engine.speech.network import STEP_HOPS, Floats, VisemeNetwork

_STEP = STEP_HOPS * HOP
_SILENT_ENERGY = _STEP * 10 ** (-86 / 10)  # dither, or a codec's idle output
# After this much silence the network sleeps, and keeps what it has learnt of the voice.
_AWAKE_STEPS = 12
# The envelope's newest level is ahead of the hop that is on screen.
_LEVEL_DELAY_HOPS = 3


class VisemeMouth:
    """Works in whole steps of the network, so how the hops are batched changes nothing."""

    def __init__(self) -> None:
        self._network = VisemeNetwork()
        self._articulator = Articulator()
        self._pending: Floats = np.zeros(0, np.float32)
        self._levels = deque([0.5] * _LEVEL_DELAY_HOPS, maxlen=STEP_HOPS + _LEVEL_DELAY_HOPS)
        self._rows = [REST] * (STEP_HOPS - 1)
        self._silent_steps = _AWAKE_STEPS

    def shapes(self, hops: Floats, voice: Sequence[Voice]) -> Floats:
        sound = hops.ravel()
        waiting = len(self._pending) // HOP
        if waiting:
            sound = np.concatenate((self._pending, sound))
        start = 0
        for count, row in enumerate(voice, waiting + 1):
            # The envelope takes a long note for background, and a whisper for noise.
            self._levels.append(row.level if row.speaking else self._levels[-1])
            if count % STEP_HOPS == 0:
                self._rows += self._step(sound[start : start + _STEP])
                start += _STEP
        self._pending = sound[start:].copy()
        rows, self._rows = self._rows[: len(hops)], self._rows[len(hops) :]
        return np.array(rows, np.float32).reshape(len(hops), len(REST))

    def _step(self, samples: Floats) -> list[Floats]:
        if samples.dot(samples) > _SILENT_ENERGY:
            self._silent_steps = 0
        elif self._silent_steps < _AWAKE_STEPS:
            self._silent_steps += 1
        else:
            self._articulator.rest()
            return [REST] * STEP_HOPS
        levels = list(self._levels)[:STEP_HOPS]
        return self._articulator.step(self._network.step(samples), levels)
