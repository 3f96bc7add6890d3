"""Lowers the quality before frames are dropped, and raises it again when there is time."""

from collections import deque
from statistics import median
from typing import NamedTuple

from avatar.rigs import Size


class Quality(NamedTuple):
    scale: float
    polished: bool = True  # with smooth edges and outlines


_LEVELS = (Quality(1.0), Quality(0.75), Quality(0.55), Quality(0.5, polished=False))
_SMALL = 320 * 320  # pixels: up to here a mouth's line is thinner than one, so four are drawn
_TIGHT = 0.8  # of the budget: the rest is for the sound and the outputs
_ROOMY = 0.4  # a level costs up to twice the one below it
_FLUID_S = 1 / 30
_FRAMES_JUDGED = 7  # a median of these ignores a shader's compilation or a hiccup


class Governor:
    def __init__(self, budget_s: float | None, size: Size) -> None:
        self._levels = (Quality(2.0), *_LEVELS) if size[0] * size[1] <= _SMALL else _LEVELS
        self._budget_s = budget_s
        self._level = 0
        self._recent: deque[float] = deque(maxlen=_FRAMES_JUDGED)
        self._roomy_frames = 0
        self._patience = 60

    @property
    def quality(self) -> Quality:
        return self._levels[self._level]

    def record(self, seconds: float) -> None:
        self._recent.append(seconds)
        if self._budget_s is None or len(self._recent) < _FRAMES_JUDGED:
            return
        level, cost_s = self._level, median(self._recent)
        roomy = level > 0 and cost_s < _ROOMY * self._allowed_s(level - 1, self._budget_s)
        self._roomy_frames = self._roomy_frames + 1 if roomy else 0
        if cost_s > _TIGHT * self._allowed_s(level, self._budget_s):
            self._level = min(level + 1, len(self._levels) - 1)
        elif self._roomy_frames > self._patience:
            self._level, self._roomy_frames = level - 1, 0
            self._patience = min(2 * self._patience, 2000)  # so that it does not flicker
        if self._level != level:
            self._recent.clear()

    def _allowed_s(self, level: int, budget_s: float) -> float:
        """A blurred picture is too high a price for more than 30 frames a second."""
        return max(budget_s, _FLUID_S) if self._levels[level].scale < 1 else budget_s
