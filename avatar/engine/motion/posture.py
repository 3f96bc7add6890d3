"""Breathing, idle sway, shifts of weight, and a listener's posture and nods."""

import math
from random import Random

from avatar.engine.motion.curves import Channels, Springs, add
from avatar.engine.motion.gestures import Movements
from avatar.engine.motion.turns import Stance, TurnTaking
from avatar.pose import sided
from avatar.vocabulary import Gesture

_BREATHS_PER_S = 0.25
_SWAY_DEGREES = {"yaw": 1.1, "pitch": 0.6, "roll": 0.7, "sway": 0.5}
_ATTENTIVE = {"lean": 0.22, "pitch": -1.0} | sided({"browOuterUp": 0.1, "mouthSmile": 0.06})
_ACKNOWLEDGE = Gesture(description="", duration_s=0.7, keys={"pitch": [0, -4.5, -0.5, -2.5, 0]})
_SHIFT_EVERY_S = (8.0, 20.0)
_WORTH_A_NOD_S = 1.0  # of the user's speech


class Posture:
    def __init__(self, random: Random, shifts: Random) -> None:
        self._random = random
        # Two waves whose periods share no multiple never visibly repeat.
        self._waves = [
            (name, degrees, math.tau * random.uniform(*hertz), random.uniform(0, math.tau))
            for name, degrees in _SWAY_DEGREES.items()
            for hertz in ((0.06, 0.11), (0.15, 0.27))
        ]
        self._head_pose = Springs()
        self._stance: Stance = "idle"
        self._nods = Movements()
        self._next_nod = 0.0
        self._shifts, self._weight = shifts, Springs()
        self._foot, self._next_shift = shifts.choice((-1, 1)), shifts.uniform(5, 10)

    def tick(self, now: float, turns: TurnTaking, gesturing: bool) -> None:
        if turns.stance != self._stance:
            self._stance = turns.stance
            tilt = {"roll": self._random.choice((-1, 1)) * self._random.uniform(2.0, 3.5)}
            self._head_pose.aim(_ATTENTIVE | tilt if turns.stance == "listening" else {}, now, 0.8)
        if now >= self._next_shift:
            self._shift_weight(now)
        talked = turns.user.last_sound - turns.floor_since
        due = talked > _WORTH_A_NOD_S and now >= self._next_nod and not gesturing
        if due and turns.user.paused and turns.floor == "input":
            self._nods.play(_ACKNOWLEDGE, now, self._random.uniform(0.8, 1.15))
            self._next_nod = now + self._random.uniform(2.5, 5.0)

    def add_to(self, channels: Channels, now: float) -> None:
        for name, degrees, speed, phase in self._waves:
            channels[name] = channels.get(name, 0.0) + degrees * math.sin(speed * now + phase)
        uneven = 0.5 * math.sin(0.31 * now)
        channels["breath"] = 0.5 - 0.5 * math.cos(math.tau * _BREATHS_PER_S * now + uneven)
        add(channels, self._head_pose.at(now))
        add(channels, self._weight.at(now))
        self._nods.add_to(channels, now)

    def _shift_weight(self, now: float) -> None:
        """Onto the other foot, or onto both. The head tips back to stay nearly upright."""
        self._next_shift = now + self._shifts.uniform(*_SHIFT_EVERY_S)
        self._foot = self._shifts.choice((-self._foot, -self._foot, 0) if self._foot else (-1, 1))
        sway = self._foot * self._shifts.uniform(0.9, 1.5)
        self._weight.aim({"sway": sway, "roll": -0.8 * sway}, now, 1.6)
