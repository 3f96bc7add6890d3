"""Movements that play once: decided gestures, and the small ones that go with talk."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from avatar.engine.motion.curves import Channels, add, ease, interpolate
from avatar.pose import Clip
from avatar.vocabulary import Gesture, Vocabulary

_REPEAT_AFTER_S = 2.5  # results come several times a second, and say the same
_CROSSFADE_S = 0.4
_EDGE_S = 0.06  # so that keys which do not start or end at zero still do not snap


@dataclass(slots=True)
class _Playing:
    gesture: Gesture
    start: float
    size: float
    replaced: float = math.inf


def moves_arms(gesture: Gesture) -> bool:
    return any(gesture.arms) or bool(gesture.clip)


def gesture_channels(gesture: Gesture, phase: float) -> Channels:
    return {name: interpolate(keys, phase) for name, keys in gesture.keys.items()}


class Movements:
    """Plays one movement at a time; a new one fades the last out."""

    def __init__(self) -> None:
        self._playing: list[_Playing] = []
        self.until = 0.0

    def play(self, gesture: Gesture, now: float, size: float) -> None:
        self.fade_out(now)
        self._playing.append(_Playing(gesture, now, size))
        self.until = now + gesture.duration_s

    def fade_out(self, now: float) -> None:
        self._playing = [p for p in self._playing if p.start < now < p.replaced + _CROSSFADE_S]
        for playing in self._playing:
            playing.replaced = min(playing.replaced, now)
        self.until = min(self.until, now)

    def add_to(self, channels: Channels, now: float) -> None:
        for playing, elapsed, weight in self._weighted(now, _EDGE_S):
            moved = gesture_channels(playing.gesture, elapsed / playing.gesture.duration_s)
            add(channels, moved, weight * playing.size)

    def _weighted(self, now: float, edge_s: float) -> Iterator[tuple[_Playing, float, float]]:
        """Each movement under way, the seconds into it, and how far it has faded in or out."""
        for playing in self._playing:
            elapsed, duration = now - playing.start, playing.gesture.duration_s
            if 0 < elapsed < duration:
                weight = ease(min(elapsed, duration - elapsed) / edge_s)
                yield playing, elapsed, weight * (1 - ease((now - playing.replaced) / _CROSSFADE_S))


class Gestures(Movements):
    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self._gestures = vocabulary.gestures
        self._played_at: dict[str, float] = {}
        self._name: str | None = None

    def is_repeat(self, name: str, now: float) -> bool:
        wait = max(_REPEAT_AFTER_S, self._gestures[name].duration_s)
        return now < self._played_at.get(name, -math.inf) + wait

    def start(self, name: str, size: float, now: float) -> None:
        self._played_at[name], self._name = now, name
        self.play(self._gestures[name], now, size)

    def interrupt(self, now: float) -> None:
        """A gesture of the hands ends as they come down. A nod may finish."""
        if self._name and moves_arms(self._gestures[self._name]):
            self.fade_out(now)

    def clips(self, now: float) -> tuple[Clip, ...]:
        return tuple(
            Clip(playing.gesture.clip, elapsed, weight)
            for playing, elapsed, weight in self._weighted(now, _CROSSFADE_S)
            if playing.gesture.clip and weight
        )

    def playing(self, now: float) -> str | None:
        return self._name if now < self.until else None
