"""How full a worker is, as a share of one core."""

from collections import deque
from statistics import median

_SAMPLES = 3  # the middle one counts, so that one hiccup turns nobody away
_LATE_SHARE = 0.1


class Load:
    """Each call is expected to cost what its character did in a trial. That counts from the
    moment it is admitted, so a burst of callers cannot overfill a worker. What the worker really
    uses, for agents or for the app around it, corrects the total.
    """

    def __init__(self) -> None:
        self._errors = deque([0.0] * _SAMPLES, maxlen=_SAMPLES)
        self._late = deque([0.0] * _SAMPLES, maxlen=_SAMPLES)

    def sample(self, used: float, expected: float, late_share: float) -> None:
        """About once a second: the CPU used, and that expected for the frames that were due."""
        self._errors.append(used - expected)
        self._late.append(late_share)

    def estimate(self, expected: float) -> float:
        """Late frames mean a full worker whatever its CPU time says: the core may be shared."""
        load = max(0.0, expected + median(self._errors))
        return max(load, 1.0) if median(self._late) > _LATE_SHARE else load
