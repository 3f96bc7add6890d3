"""What the hands do: named gestures, and beats on the stressed syllables of the agent's speech.

Beats come in runs. The hands rise and wait at the top of a stroke, since a stressed syllable gives
too little notice to prepare one. They fall on it, hold, and prepare the next or go back to rest.
"""

import math
from collections.abc import Callable
from functools import partial
from random import Random

from avatar.engine.motion.arm_path import REST, ArmPath, keyed_arm
from avatar.engine.motion.beats import SHAPES, in_stroke, vary
from avatar.engine.motion.gestures import moves_arms
from avatar.engine.motion.turns import TurnTaking
from avatar.engine.speech.stress import Syllable
from avatar.engine.speech.track import Preview
from avatar.pose import Arm, Arms
from avatar.vocabulary import ArmKeys, Gesture

_RISE_S, _PREPARE_S, _REBOUND_S, _LOWER_S = 0.55, 0.5, 0.35, 0.85
_STROKE_S = (0.09, 0.19)  # with the least notice, and with enough
_APEX_LEAD_S = 0.03  # before the vowel: an early beat looks aligned, and a late one does not
_WORTH_RISING_S = 0.45  # of speech: an "mm-hm" is shorter
_SETTLE_AFTER_S = 0.8  # of silence
# The stress that a beat needs falls as the hand waits for one.
_SURE, _LESS_SURE_PER_S, _LEAST_SURE = 0.84, 0.05, 0.7


class Hands:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._paths = ArmPath(), ArmPath()
        self._shapes: list[Arm | None] = [None, None]  # of the hands that are beating
        self._shape = SHAPES[-1]
        self._leading = 1  # the right hand
        self._size = 1.0
        self._beats_left = 0
        self._next: tuple[float, Callable[[float], None]] | None = None  # the phase to come
        self._armed_at = math.inf  # when a stroke may next be made
        self._rest_until = self._named_until = 0.0
        self._named = False
        self.intensity = 0.7
        self.sober = 0.0
        self.may_beat = True

    def play(self, gesture: Gesture, now: float) -> None:
        if not moves_arms(gesture):
            return
        self._end_run()
        self._named, self._named_until = True, now + gesture.duration_s
        for path, keys in zip(self._paths, gesture.arms, strict=True):
            if keys:
                path.follow(partial(_keyed, keys, now, gesture.duration_s), now, _RISE_S)
            else:
                path.move(REST, now, _LOWER_S)

    def lower(self, now: float) -> None:
        self._end_run()
        self._named, self._rest_until = False, now + _LOWER_S
        for path in self._paths:
            path.move(REST, now, _LOWER_S)

    def tick(self, now: float, turns: TurnTaking, preview: Preview) -> None:
        speaking = turns.floor != "input" and now < preview.speech_until + _SETTLE_AFTER_S
        going_on = self.may_beat and turns.floor == "output" and turns.agent.talking
        going_on &= preview.speech_until > max(now, turns.agent.phrase_start + _WORTH_RISING_S)
        if self._named:
            if now >= self._named_until:
                self._named = False
                (self._rise if going_on else self.lower)(now)
        elif any(self._shapes):
            if not speaking:
                self.lower(now)
            elif preview.syllable and self._wants(preview.syllable):
                self._plan_stroke(now, preview.syllable)
            if self._next and now >= self._next[0]:
                (_, phase), self._next = self._next, None
                phase(now)
        elif going_on and now >= self._rest_until:
            self._rise(now)

    def at(self, now: float) -> Arms:
        return Arms(
            _drifting(self._paths[0].at(now), now), _drifting(self._paths[1].at(now), now + 9)
        )

    def _end_run(self) -> None:
        self._shapes, self._next, self._armed_at = [None, None], None, math.inf

    def _rise(self, now: float) -> None:
        if self._random.random() < 0.35:
            self._leading = 1 - self._leading
        self._beats_left = round(self._random.uniform(3, 7) * (1 - 0.65 * self.sober))
        self._choose_shape()
        self._prepare(now, _RISE_S)

    def _choose_shape(self) -> None:
        random = self._random
        self._shape = random.choice([shape for shape in SHAPES if shape is not self._shape])
        arm, two_handed = self._shape
        both = random.random() < two_handed * (0.4 + self.intensity) * (1 - self.sober)
        self._shapes = [vary(arm, random) if both or i == self._leading else None for i in (0, 1)]

    def _prepare(self, now: float, seconds: float = _PREPARE_S) -> None:
        self._size = (0.45 + 0.8 * self.intensity) * (1 - 0.5 * self.sober)
        self._size *= self._random.uniform(0.85, 1.15)
        for path, shape in zip(self._paths, self._shapes, strict=True):
            if shape:
                path.move(in_stroke(shape, -self._size), now, seconds)
            else:
                path.move(REST, now, _LOWER_S)
        self._armed_at = now + seconds + _STROKE_S[0]

    def _wants(self, syllable: Syllable) -> bool:
        waited = syllable.t - self._armed_at
        return waited >= 0 and syllable.stress > max(_LEAST_SURE, _SURE - _LESS_SURE_PER_S * waited)

    def _plan_stroke(self, now: float, syllable: Syllable) -> None:
        apex = syllable.t - _APEX_LEAD_S
        if apex - now > -_STROKE_S[0]:  # or else the sound came too late to beat on
            seconds = min(max(apex - now, _STROKE_S[0]), _STROKE_S[1])
            self._armed_at = math.inf
            self._next = apex - seconds, partial(self._stroke, seconds)

    def _stroke(self, seconds: float, now: float) -> None:
        self._size *= math.sqrt(seconds / _STROKE_S[1])  # a hurried stroke is shorter
        self._move_to_depth(self._size, now, seconds)
        self._next = now + seconds, self._hold

    def _hold(self, now: float) -> None:
        self._move_to_depth(0.45 * self._size, now, _REBOUND_S)
        self._beats_left -= 1
        self._next = now + self._random.uniform(0.35, 0.7) * (1 + self.sober), self._chain

    def _chain(self, now: float) -> None:
        if self._beats_left <= 0:
            self.lower(now)
            self._rest_until = now + self._random.uniform(1.4, 2.4) * (1 + 4 * self.sober)
        elif self._random.random() < 0.7:
            self._choose_shape()
            self._prepare(now, _RISE_S)
        else:
            self._prepare(now)

    def _move_to_depth(self, depth: float, now: float, seconds: float) -> None:
        for index, (path, shape) in enumerate(zip(self._paths, self._shapes, strict=True)):
            if shape:
                share = 1.0 if index == self._leading else 0.7
                path.move(in_stroke(shape, depth * share), now, seconds)


def _keyed(keys: ArmKeys, start: float, seconds: float, now: float) -> Arm:
    return keyed_arm(keys, (now - start) / seconds)


def _drifting(arm: Arm, now: float) -> Arm:
    """A raised hand is never quite still."""
    if arm.up <= REST.up:
        return arm
    raised = min(1.0, arm.up - REST.up) * (1 - arm.chin)
    out, yaw = 0.012 * math.sin(1.7 * now), 4 * math.sin(2.3 * now) + 2 * math.sin(3.7 * now)
    return arm._replace(out=arm.out + raised * out, yaw=arm.yaw + raised * yaw)
