"""Values that move smoothly. Each is a closed form of time, so frame rate changes nothing."""

import math
from collections.abc import Mapping, Sequence

# Blend shapes and pose channels by name. Every layer of motion adds into the same one.
Channels = dict[str, float]

_SETTLING = 4.74  # a critically damped spring covers 95% of the way in this many time constants


def add(channels: Channels, amounts: Mapping[str, float], weight: float = 1.0) -> None:
    for name, amount in amounts.items():
        channels[name] = channels.get(name, 0.0) + amount * weight


def ease(x: float) -> float:
    """Smoothstep: from 0 to 1, at rest at either end."""
    return 0.0 if x <= 0 else 1.0 if x >= 1 else x * x * (3 - 2 * x)


def interpolate(keys: Sequence[float], progress: float) -> float:
    """A smooth path through evenly spaced keys, which never overshoots one and ends at rest."""
    if not (last := len(keys) - 1):
        return keys[0]
    place = min(max(progress, 0.0), 1.0) * last
    index = min(int(place), last - 1)
    part = place - index

    def slope(at: int) -> float:
        if at in (0, last):
            return 0.0
        before, after = keys[at] - keys[at - 1], keys[at + 1] - keys[at]
        return 2 * before * after / (before + after) if before * after > 0 else 0.0

    bend = part * (1 - part) * (slope(index) * (1 - part) - slope(index + 1) * part)
    return keys[index] + (keys[index + 1] - keys[index]) * ease(part) + bend


class Spring:
    """Follows a target, critically damped. A new target changes neither place nor speed."""

    __slots__ = ("_offset", "_rate", "_since", "_slope", "target")

    def __init__(self) -> None:
        self.target = self._offset = self._slope = self._since = 0.0
        self._rate = 1.0

    def aim(self, target: float, now: float, seconds: float) -> None:
        if target == self.target:
            return
        elapsed = now - self._since
        decay = math.exp(-self._rate * elapsed)
        offset = (self._offset + self._slope * elapsed) * decay
        speed = self._slope * decay - self._rate * offset
        self._offset = self.target + offset - target
        self._rate = _SETTLING / seconds
        self._slope = speed + self._rate * self._offset
        self.target, self._since = target, now

    def at(self, now: float) -> float:
        elapsed = now - self._since
        offset = (self._offset + self._slope * elapsed) * math.exp(-self._rate * elapsed)
        return self.target + offset


class Springs:
    """A spring for each name that is away from zero."""

    def __init__(self) -> None:
        self._springs: dict[str, Spring] = {}

    def aim(self, targets: Mapping[str, float], now: float, seconds: float) -> None:
        """Names that are left out return to zero."""
        self._springs |= {name: Spring() for name in targets if name not in self._springs}
        for name, spring in list(self._springs.items()):
            spring.aim(targets.get(name, 0.0), now, seconds)
            if not spring.target and abs(spring.at(now)) + abs(spring.at(now + 0.05)) < 1e-6:
                del self._springs[name]

    def at(self, now: float) -> Channels:
        return {name: spring.at(now) for name, spring in self._springs.items()}
