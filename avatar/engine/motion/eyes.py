"""Blinks and gaze."""

import math
from random import Random

from avatar.engine.motion.curves import Channels, Springs, add, ease
from avatar.engine.motion.turns import Stance, TurnTaking

# Speakers blink more than listeners (Brych 2021).
_BLINKS_PER_MINUTE: dict[Stance, float] = {
    "speaking": 22, "listening": 15, "thinking": 15, "idle": 15,
}  # fmt: skip
_CLOSE_S, _SHUT_S, _OPEN_S = 0.06, 0.04, 0.13  # shut for a whole frame at 25 fps
_DOUBLE_BLINKS = 0.1

# Mean seconds of eye contact, and of looking away. Speakers look away more (Andrist 2014).
_GAZE_RHYTHM: dict[Stance, tuple[float, float]] = {
    "speaking": (4.8, 1.1), "listening": (9.0, 0.7), "thinking": (9.0, 0.7), "idle": (6.0, 1.3),
}  # fmt: skip
_HEAD_FOLLOWS = 0.3
_SHORTEST_GLANCE_S = 0.5  # a shorter one looks like a twitch


class Blinks:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._start = -1.0
        self._next = random.uniform(0.8, 2.0)

    def tick(self, now: float, turns: TurnTaking) -> None:
        if turns.agent.paused or turns.user.paused:
            self.prompt(now)
        if now >= self._next:
            self._start = now
            mean = 60 / _BLINKS_PER_MINUTE[turns.stance]
            double = self._random.random() < _DOUBLE_BLINKS
            self._next = now + (0.32 if double else 1 + self._random.gammavariate(3, mean / 3.5))

    def prompt(self, now: float) -> None:
        """Bring a blink that is nearly due forward, to a pause or a shift of gaze."""
        if now - self._start > 1.2 and self._next - now < 1.5:
            self._next = now

    def at(self, now: float) -> float:
        elapsed = now - self._start
        return ease(elapsed / _CLOSE_S) - ease((elapsed - _CLOSE_S - _SHUT_S) / _OPEN_S)


class Glances:
    """Eye contact that wanders over the other's face, and now and then looks away."""

    def __init__(self, random: Random, blinks: Blinks) -> None:
        self._random, self._blinks = random, blinks
        self._eyes, self._head = Springs(), Springs()
        self._away, self._shifted = False, 0.0
        self._centre = (0.0, 0.0)
        self._next_shift = random.uniform(3.0, 6.0)
        self._next_saccade = random.uniform(0.5, 1.5)

    def tick(self, now: float, turns: TurnTaking) -> None:
        if turns.user.began:
            self.attend(now)
        elif not self._away and turns.agent.began and self._next_shift - now < 0.8:
            self._next_shift = now  # people look away as they start a phrase
        if now >= self._next_shift:
            self._shift(now, turns.stance)
        if now >= self._next_saccade:
            self._next_saccade = now + self._random.uniform(0.6, 2.4)
            yaw, pitch = self._centre
            look = {
                "gaze_yaw": yaw + self._random.uniform(-2.0, 2.0),
                "gaze_pitch": pitch + self._random.uniform(-1.5, 1.0),
            }
            self._eyes.aim(look, now, 0.06)

    def attend(self, now: float) -> None:
        """Meet the other's eyes, and stay there for a moment."""
        if self._away:
            self._next_shift = min(self._next_shift, max(now, self._shifted + _SHORTEST_GLANCE_S))
        else:
            self._next_shift = max(self._next_shift, now + 1.6)

    def add_to(self, channels: Channels, now: float) -> None:
        add(channels, self._eyes.at(now))
        add(channels, self._head.at(now))

    def _shift(self, now: float, stance: Stance) -> None:
        self._away, self._shifted = not self._away, now
        self._next_shift = now + _GAZE_RHYTHM[stance][self._away] * self._random.uniform(0.6, 1.4)
        self._next_saccade = now
        yaw = pitch = 0.0
        if self._away:
            reach, slant = self._random.uniform(8, 14), self._random.uniform(-0.5, 0.6)
            yaw = reach * math.cos(slant) * self._random.choice((-1, 1))
            pitch = reach * math.sin(slant)
        self._centre = yaw, pitch
        self._head.aim({"yaw": yaw * _HEAD_FOLLOWS, "pitch": pitch * _HEAD_FOLLOWS}, now, 0.7)
        self._blinks.prompt(now)
