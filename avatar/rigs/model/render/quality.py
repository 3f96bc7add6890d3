"""Lowers the quality before frames are dropped, and raises it again when there is time."""

from collections import deque
from statistics import median
from typing import NamedTuple

from avatar.rigs import Size


class Quality(NamedTuple):
    scale: float
    antialiased: bool = True  # with smooth edges and outlines


_LEVELS = (Quality(1.0), Quality(0.75), Quality(0.55), Quality(0.5, antialiased=False))
_SMALL = 320 * 320  # pixels: up to here a mouth's line is thinner than one, so four are drawn
_LOWER_ABOVE = 0.8  # of the budget: the rest is for the sound and the outputs
_RAISE_BELOW = 0.4  # a level costs up to twice the one below it
_SMOOTH_FRAME_S = 1 / 30
_WINDOW_FRAMES = 7  # a median of these ignores a shader's compilation or a hiccup


class AdaptiveQuality:
    def __init__(self, budget_s: float | None, size: Size) -> None:
        self._levels = (Quality(2.0), *_LEVELS) if size[0] * size[1] <= _SMALL else _LEVELS
        self._budget_s = budget_s
        self._level = 0
        self._recent: deque[float] = deque(maxlen=_WINDOW_FRAMES)
        self._fast_frames = 0
        self._raise_after = 60

    @property
    def quality(self) -> Quality:
        return self._levels[self._level]

    def record(self, seconds: float) -> None:
        self._recent.append(seconds)
        if self._budget_s is None or len(self._recent) < _WINDOW_FRAMES:
            return
        level, cost_s = self._level, median(self._recent)
        fast = level > 0 and cost_s < _RAISE_BELOW * self._allowed_s(level - 1, self._budget_s)
        self._fast_frames = self._fast_frames + 1 if fast else 0
        if cost_s > _LOWER_ABOVE * self._allowed_s(level, self._budget_s):
            self._level = min(level + 1, len(self._levels) - 1)
        elif self._fast_frames > self._raise_after:
            self._level, self._fast_frames = level - 1, 0
            self._raise_after = min(2 * self._raise_after, 2000)  # so that it does not flicker
        if self._level != level:
            self._recent.clear()

    def _allowed_s(self, level: int, budget_s: float) -> float:
        """A blurred picture is too high a price for more than 30 frames a second."""
        return max(budget_s, _SMOOTH_FRAME_S) if self._levels[level].scale < 1 else budget_s
