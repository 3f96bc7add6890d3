"""Takes the speakers' sound back out of the microphone's."""

import numpy as np
from pywebrtc_audio import AudioProcessor

from avatar.devices.base import RATE
from avatar.events import Samples

_HISTORY = 8 * RATE
# The reference trails what was last sent to the speakers, so that it exists when it is needed,
# by less than their buffer, so that it still comes before its echo.
_TRAIL = RATE * 25 // 1000
_PATIENCE = 10  # blocks in a row out of step, before the reference is moved


class EchoCanceller:
    """`played` is called on the speaker's thread, and `cancel` on any one other."""

    def __init__(self) -> None:
        self._processor = AudioProcessor(sample_rate=RATE, echo_cancellation=True)
        self._history = np.zeros(_HISTORY, np.float32)
        self.sent = 0  # samples played so far
        self._cursor: int | None = None
        self._out_of_step = 0
        self.ran_dry = False  # set when the speakers have played a gap, which moves the echo

    def played(self, block: Samples) -> None:
        self._history[np.arange(self.sent, self.sent + len(block)) % _HISTORY] = block
        self.sent += len(block)

    def cancel(self, near: Samples, sent: int) -> Samples:
        """Clean a multiple of 10 ms, which was recorded when `sent` samples had been played."""
        wanted = sent - _TRAIL - len(near)
        # Each move makes the canceller learn the room again, so jitter alone must not cause one.
        adrift = self._cursor is not None and abs(self._cursor - wanted) > _TRAIL
        self._out_of_step = self._out_of_step + 1 if adrift else 0
        if (
            self._cursor is None
            or self.ran_dry
            or self._out_of_step > _PATIENCE
            or self._cursor + len(near) > self.sent
        ):
            self._cursor, self._out_of_step, self.ran_dry = wanted, 0, False
            # A fresh canceller is cautious while it learns. One that trusts a wrong delay is not.
            self._processor.reset()
        places = np.arange(self._cursor, self._cursor + len(near))
        far = self._history.take(places % _HISTORY)
        self._cursor += len(near)
        clean: Samples = self._processor.process(near, far)
        return clean
