"""A smooth clock that follows a sound device's."""

from collections import deque

_WINDOW_S = 0.5  # longer than any device's pause between two requests for sound
_SETTLING_S = 0.1
_MAX_SLEW = 0.5


class DeviceClock:
    """Runs by the wall clock, steered to what the device reports. It never stops or goes back.

    A busy machine delivers a report late but never early, so the most advanced of the recent
    reports is the true one.
    """

    def __init__(self, wall: float, position: float) -> None:
        self._wall = wall
        self._offset = self._target = position - wall
        self._reports: deque[tuple[float, float]] = deque()  # by time, with falling offsets

    def report(self, wall: float, position: float) -> None:
        self.read(wall)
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

    def read(self, wall: float) -> float:
        elapsed = max(0.0, wall - self._wall)
        step = (self._target - self._offset) * min(1.0, elapsed / _SETTLING_S)
        self._offset += max(-_MAX_SLEW * elapsed, min(step, _MAX_SLEW * elapsed))
        self._wall += elapsed
        return self._wall + self._offset
