"""The microphone's sound as an unbroken run of blocks on the timeline."""

from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from avatar.devices.base import RATE
from avatar.events import Samples, Sound

if TYPE_CHECKING:
    from avatar.devices.echo import EchoCanceller

BLOCK = RATE // 50
_BLOCK_S = BLOCK / RATE
_KEPT_BLOCKS = 200  # Live rejects a burst of over 5 s
_OVERDUE_S = 0.2  # past which a microphone is taken to be silent
_ADRIFT_S = 0.1
_SILENCE: Samples = np.zeros(BLOCK, np.float32)


class Capture:
    """`push` is called on the microphone's thread, and `take` on any one other."""

    def __init__(self, echo: "EchoCanceller | None", overdue_s: float = _OVERDUE_S) -> None:
        self._echo, self._overdue_s = echo, overdue_s
        self._blocks: deque[tuple[Samples, float, int]] = deque(maxlen=_KEPT_BLOCKS)
        self._partial: Samples = _SILENCE[:0]
        self._end = 0.0

    def push(self, samples: Samples, until: float, muted: bool) -> None:
        """Muting is settled here, so that what was said while muted is never sent afterwards."""
        samples = np.concatenate([self._partial, np.zeros_like(samples) if muted else samples])
        whole = len(samples) - len(samples) % BLOCK
        self._partial = samples[whole:]
        sent = self._echo.sent if self._echo else 0
        for start in range(0, whole, BLOCK):
            behind = len(samples) - start
            block = samples[start : start + BLOCK]
            self._blocks.append((block, until - behind / RATE, sent - behind + BLOCK))

    def take(self, now: float) -> list[Sound]:
        sounds = []
        while self._blocks:
            block, at, sent = self._blocks.popleft()
            clean = self._echo.cancel(block, sent) if self._echo else block
            # The microphone keeps its own time, which is followed only when it has strayed.
            if abs(at - self._end) > _ADRIFT_S:
                self._end = max(0.0, at)
            sounds.append(self._place(clean if block.any() else block))
        if not sounds:
            self._end = max(self._end, now - _KEPT_BLOCKS * _BLOCK_S)
            while self._end + _BLOCK_S + self._overdue_s <= now:
                sounds.append(self._place(_SILENCE))
        return sounds

    def _place(self, block: Samples) -> Sound:
        self._end += _BLOCK_S
        return Sound("input", block, RATE, self._end - _BLOCK_S)
