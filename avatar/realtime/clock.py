"""A conversation's time, which follows its sound."""

from collections import deque
from collections.abc import Callable

_WINDOW_S = 0.5  # longer than any device's pause between two requests for sound
_SETTLING_S = 0.1
_MAX_SLEW = 0.5


class Clock:
    """Runs by `wall` from `position`, starting when it is first read, and is steered by reports.

    A busy machine delivers a report late but never early, so the most advanced of the recent
    reports is the true one.
    """

    def __init__(self, wall: Callable[[], float], position: float = 0.0) -> None:
        self._wall = wall
        self._read_at: float | None = None
        self._offset = self._target = position  # from the wall, once it has started
        self._reports: deque[tuple[float, float]] = deque()  # by time, with falling offsets
        self._held_s = 0.0

    def now(self) -> float:
        """Only `hold` makes it stop or go back."""
        return self._advance() + self._offset - self._held_s

    def report(self, position: float) -> None:
        """Steer smoothly towards a sound device, which is now at this position."""
        wall = self._advance()
        offset = position - wall
        while self._reports and self._reports[-1][1] <= offset:
            self._reports.pop()
        self._reports.append((wall, offset))
        while self._reports[0][0] < wall - _WINDOW_S:
            self._reports.popleft()
        self._target = self._reports[0][1]

    def forget(self) -> None:
        """The device has paused, so its earlier reports no longer hold."""
        self._reports.clear()

    def hold(self, position: float) -> None:
        """Wait for sound that has only got as far as this, until `release`."""
        self._held_s = max(0.0, self._held_s + self.now() - position)

    def release(self) -> None:
        self._held_s = 0.0

    def _advance(self) -> float:
        wall = self._wall()
        if self._read_at is None:
            self._read_at = wall
            self._offset = self._target = self._offset - wall
        elapsed = max(0.0, wall - self._read_at)
        step = (self._target - self._offset) * min(1.0, elapsed / _SETTLING_S)
        self._offset += max(-_MAX_SLEW * elapsed, min(step, _MAX_SLEW * elapsed))
        self._read_at += elapsed
        return self._read_at
