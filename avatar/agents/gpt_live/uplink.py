"""The user's sound on its way to Live, which never speaks unless that sound keeps flowing."""

import asyncio
import time
from collections.abc import Callable

import numpy as np

from avatar.agents.gpt_live.settings import RATE
from avatar.base.audio import Resampler, check_rate
from avatar.events import Samples

_PIECE = RATE // 50
_PIECE_S = _PIECE / RATE
_OVERDUE_S = 0.3  # past which the microphone is taken to be silent
_MAX_FILLED_S = 1.0  # at once, as when the machine wakes from sleep
_AHEAD_S, _BEHIND_S = 0.3, 2.0  # of real time: quiet is then left out; no more is made up
_QUIET = 0.003
_SILENCE: Samples = np.zeros(_PIECE, np.float32)


class Uplink:
    """Sends pieces of 20 ms: the microphone's as they come, and silence when none do."""

    def __init__(
        self, send: Callable[[Samples], None], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.muted = False
        self._send, self._clock = send, clock
        self._resampler = Resampler(RATE, RATE)
        self._partial = _SILENCE[:0]
        self._fed_until = self._sent_until = clock()

    def push(self, samples: Samples, rate: int) -> None:
        if rate != self._resampler.from_rate:
            check_rate(rate)
            self._resampler = Resampler(rate, RATE)
        heard = np.zeros_like(samples) if self.muted else samples
        sound = np.concatenate([self._partial, self._resampler.convert(heard)])
        whole = len(sound) - len(sound) % _PIECE
        for start in range(0, whole, _PIECE):
            self._pass(sound[start : start + _PIECE])
        self._partial = sound[whole:]
        if len(samples):
            self._fed_until = self._clock() + len(samples) / rate + _OVERDUE_S

    def fill(self) -> None:
        now = self._clock()
        self._fed_until = max(self._fed_until, now - _MAX_FILLED_S)
        while self._fed_until <= now:
            self._pass(_SILENCE)
            self._fed_until += _PIECE_S

    async def keep_flowing(self) -> None:
        while True:
            self.fill()
            await asyncio.sleep(min(_OVERDUE_S, self._fed_until - self._clock()))

    def _pass(self, piece: Samples) -> None:
        """A fast microphone, or sound whose gap was filled, would run ever further ahead."""
        now = self._clock()
        if self._sent_until < now + _AHEAD_S or piece.std() > _QUIET:
            self._sent_until = max(self._sent_until, now - _BEHIND_S) + _PIECE_S
            self._send(piece)
