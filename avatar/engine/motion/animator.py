"""Every layer of motion, ticked together and summed into a pose."""

from collections.abc import Mapping
from random import Random

from avatar.engine.motion.breath import Breath
from avatar.engine.motion.curves import Spring
from avatar.engine.motion.eyes import Blinks, Glances
from avatar.engine.motion.gestures import Gestures
from avatar.engine.motion.hands import Hands
from avatar.engine.motion.mixer import mix
from avatar.engine.motion.moods import Moods
from avatar.engine.motion.posture import Posture
from avatar.engine.motion.prosody import Prosody
from avatar.engine.motion.turns import TurnTaking
from avatar.engine.reactions.answers import Reaction
from avatar.engine.speech.envelope import Voice
from avatar.engine.speech.track import Preview
from avatar.events import Direction
from avatar.pose import Pose
from avatar.vocabulary import Vocabulary


class Animator:
    def __init__(self, vocabulary: Vocabulary, seed: int, calm: bool) -> None:
        self._calm = calm
        self.turns = TurnTaking()
        self._moods = Moods(vocabulary)
        self._gestures = Gestures(vocabulary)
        # A random stream for each behaviour, so that a change to one leaves the others alone.
        self._blinks = Blinks(Random(f"{seed} blinks"))
        self._glances = Glances(Random(f"{seed} glances"), self._blinks)
        self._posture = Posture(Random(f"{seed} posture"), Random(f"{seed} weight"))
        self._prosody = Prosody(Random(f"{seed} prosody"))
        self._hands = Hands(Random(f"{seed} hands"))
        self._breath = Breath()
        self._talking = Spring()

    def react(self, direction: Direction, reaction: Reaction, now: float) -> None:
        self._moods.react(direction, reaction, now)
        self._moods.follow(self.turns, now)
        if direction == "output":
            self._hands.intensity = reaction.get("intensity", self._hands.intensity)
        if "gesture" in reaction and not self._calm:
            intensity = reaction.get("intensity", 0.7)
            if gesture := self._gestures.request(reaction["gesture"], intensity, now):
                self._hands.play(gesture, now)

    def interrupt(self, now: float) -> None:
        self._hands.lower(now)
        self._breath.interrupt(now)

    def tick(self, now: float, user: Voice, agent: Voice, preview: Preview) -> None:
        turns, gesturing = self.turns, now < self._gestures.until
        turns.tick(now, user.speaking, agent.speaking)
        self._talking.aim(float(turns.agent.talking), now, 0.15 if turns.agent.talking else 0.5)
        self._moods.follow(turns, now)
        if self._moods.strong:
            self._glances.attend(now)  # on top of a feeling, a stray glance reads as sly
        self._glances.tick(now, turns)
        self._blinks.tick(now, turns)
        self._posture.tick(now, turns, gesturing)
        self._prosody.tick(now, agent, turns.agent, gesturing)
        self._breath.tick(now, turns, preview)
        if not self._calm:
            self._hands.tick(now, turns, preview)

    def pose(self, now: float, visemes: Mapping[str, float]) -> Pose:
        expressions, channels = self._moods.at(now)
        for layer in (self._gestures, self._glances, self._posture, self._prosody, self._breath):
            layer.add_to(channels, now)
        return mix(
            now,
            channels,
            self._breath.part_lips(visemes, now),
            expressions,
            talking=min(1.0, self._talking.at(now)),
            blink=self._blinks.at(now),
            gesture=self._gestures.playing(now),
            arms=self._hands.at(now),
            clips=self._gestures.clips(now),
            calm=self._calm,
        )
