"""The interface between sound and mouth."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from avatar.engine.speech.envelope import Voice

# A row is shown this many hops before the end of the hop that produced it. With rounding to the
# nearest row and the resampler's delay, that stays within events.LOOKAHEAD_S.
DELAY_HOPS = 7


class LipSync(Protocol):
    def shapes(self, hops: NDArray[np.float32], voice: Sequence[Voice]) -> NDArray[np.float32]:
        """A row of viseme weights, summing to 1, for each next hop of sound and its envelope.

        `hops` is (n, 160) at 16 kHz. The row for hop k is shown at (k + 1 - DELAY_HOPS) * 10 ms.
        """
