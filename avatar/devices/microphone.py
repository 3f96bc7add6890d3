"""The microphone's sound on its way from the device's thread, with the echo taken out."""

from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from avatar.devices.base import RATE
from avatar.events import Samples

if TYPE_CHECKING:
    from avatar.devices.echo import EchoCanceller

BLOCK = RATE // 50
_KEPT_BLOCKS = 200  # Live rejects a burst of over 5 s
_NOTHING: Samples = np.zeros(0, np.float32)


class MicrophoneBuffer:
    """`push` is called on the microphone's thread, and `take` on any one other."""

    def __init__(self, echo: "EchoCanceller | None") -> None:
        self._echo = echo
        self._blocks: deque[tuple[Samples, int]] = deque(maxlen=_KEPT_BLOCKS)
        self._partial = _NOTHING

    def push(self, samples: Samples, muted: bool) -> None:
        """Muting is settled here, so that what was said while muted is never sent afterwards."""
        samples = np.concatenate([self._partial, np.zeros_like(samples) if muted else samples])
        whole = len(samples) - len(samples) % BLOCK
        self._partial = samples[whole:]
        sent = (self._echo.sent if self._echo else 0) - len(samples)
        for start in range(0, whole, BLOCK):
            self._blocks.append((samples[start : start + BLOCK], sent + start + BLOCK))

    def take(self) -> Samples:
        blocks = [_NOTHING]
        while self._blocks:
            block, sent = self._blocks.popleft()
            clean = self._echo.cancel(block, sent) if self._echo else block
            blocks.append(clean if block.any() else block)
        return np.concatenate(blocks)
