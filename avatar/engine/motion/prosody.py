"""Head and brows that go with the pitch and stress of the agent's speech."""

import math
from random import Random

from avatar.engine.motion.curves import Channels, Spring, Springs, add
from avatar.engine.motion.gestures import Movements
from avatar.engine.motion.turns import Talker
from avatar.engine.speech.envelope import Voice
from avatar.vocabulary import Gesture

# Brows peak on a stressed word and the nod just after it (Kim, Cvejic and Davis 2014).
_BEAT = Gesture(description="", duration_s=0.5, keys={"pitch": [0, -3.8, -1.7, 0]})
_BROW_FLASH = Gesture(
    description="",
    duration_s=0.7,
    keys={"browOuterUp": [0, 0.3, 0.25, 0.1, 0], "browInnerUp": [0, 0.18, 0.15, 0.05, 0]},
)
_DEGREES_PER_SEMITONE = 0.75
_WIDEST_SEMITONES = 5.0  # also bounds the harm of an octave mistake
_STRESS = 0.9  # level, plus a tenth for each semitone above the speaker's usual pitch
_NEW_HEAD_POSE_S = 2.2


class Prosody:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._usual_pitch = self._rise = 0.0  # semitones
        self._voiced_hops = 0
        self._pitch_nod = Spring()
        self._head_pose = Springs()
        self._beats, self._brows = Movements(), Movements()
        self._next_beat = self._next_head_pose = 0.0
        self._side = random.choice((-1, 1))

    def tick(self, now: float, voice: Voice, talker: Talker, gesturing: bool) -> None:
        if talker.paused:
            self._pitch_nod.aim(0.0, now, 0.8)
            self._head_pose.aim({}, now, 1.6)
        if talker.began:
            self._shift_head_pose(now)
        if not voice.pitch:
            return
        self._follow_pitch(12 * math.log2(voice.pitch))
        self._pitch_nod.aim(self._rise * _DEGREES_PER_SEMITONE, now, 0.45)
        if voice.level + self._rise / 10 > _STRESS and now >= self._next_beat:
            self._next_beat = now + self._random.uniform(0.7, 1.5)
            size = self._random.uniform(0.6, 1.2)
            if not gesturing:
                self._beats.play(_BEAT, now, size)
            if self._rise > 2 or self._random.random() < 0.35:
                self._brows.play(_BROW_FLASH, now, size)
            if now >= self._next_head_pose:
                self._shift_head_pose(now)

    def add_to(self, channels: Channels, now: float) -> None:
        add(channels, {"pitch": self._pitch_nod.at(now)})
        add(channels, self._head_pose.at(now))
        self._beats.add_to(channels, now)
        self._brows.add_to(channels, now)

    def _follow_pitch(self, semitones: float) -> None:
        self._voiced_hops += 1
        self._usual_pitch += (semitones - self._usual_pitch) / min(self._voiced_hops, 300)
        rise = min(max(semitones - self._usual_pitch, -_WIDEST_SEMITONES), _WIDEST_SEMITONES)
        self._rise += 0.25 * (rise - self._rise)

    def _shift_head_pose(self, now: float) -> None:
        self._next_head_pose = now + _NEW_HEAD_POSE_S
        if self._random.random() < 0.75:
            self._side = -self._side
        head_pose = {
            "yaw": self._side * self._random.uniform(1.5, 4.5),
            "roll": self._random.choice((-1, 1)) * self._random.uniform(1.2, 3.5),
            "sway": self._side * self._random.uniform(0.0, 0.8),
            "lean": self._random.uniform(0.0, 0.15),
        }
        self._head_pose.aim(head_pose, now, 0.9)
