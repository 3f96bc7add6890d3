"""How full a worker is, as a share of one core."""

from collections import deque
from collections.abc import Sequence
from statistics import median

SAMPLES = 3  # the middle one counts, so that one hiccup turns nobody away
_LATE_SHARE = 0.1
_MARGIN = 1.25  # a trial runs with warm caches, and a call does not


class Load:
    """Each call is expected to cost what its character did in a trial. What the worker really
    uses, for agents or for the app around it, corrects the total.
    """

    def __init__(self) -> None:
        self._errors = deque([0.0] * SAMPLES, maxlen=SAMPLES)
        self._late = deque([0.0] * SAMPLES, maxlen=SAMPLES)

    def sample(self, used: float, expected: float, late_share: float) -> None:
        """About once a second: the CPU used, and that expected for the frames that were due."""
        self._errors.append(used - expected)
        self._late.append(late_share)

    def estimate(self, measured: Sequence[float], new: Sequence[float]) -> float:
        """From the costs of calls that the samples cover, and of those too new for that.

        New ones count at once, with as much extra as the others take, so that a burst of callers
        cannot overfill a worker. Late frames mean that it is full: the core may be shared.
        """
        error = median(self._errors)
        extra = max(0.0, error) / len(measured) if measured else 0.0
        load = max(0.0, sum(measured) + error) + sum(_MARGIN * cost + extra for cost in new)
        return max(load, 1.0) if median(self._late) > _LATE_SHARE else load
