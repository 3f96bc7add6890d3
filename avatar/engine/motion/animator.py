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
from avatar.engine.reactions.answers import Reaction, interpret
from avatar.engine.reactions.tone import smiles
from avatar.engine.speech.envelope import Voice
from avatar.engine.speech.track import Preview
from avatar.events import Answer, Cue, Direction
from avatar.pose import Pose
from avatar.vocabulary import NO_GESTURE, Vocabulary

_PLAIN_SIZE = 0.4  # of a nod or a shake with no expressiveness, since it still means something


class Animator:
    def __init__(
        self, vocabulary: Vocabulary, seed: int, calm: bool, expressiveness: float
    ) -> None:
        self._vocabulary, self._calm, self._expressiveness = vocabulary, calm, expressiveness
        self._cued_until = 0.0
        self.turns = TurnTaking()
        self.moods = Moods(vocabulary, expressiveness)
        self._gestures = Gestures(vocabulary)
        # A random stream for each behaviour, so that a change to one leaves the others alone.
        self._blinks = Blinks(Random(f"{seed} blinks"))
        self._glances = Glances(Random(f"{seed} glances"), self._blinks)
        self._posture = Posture(Random(f"{seed} posture"), Random(f"{seed} weight"))
        self._prosody = Prosody(Random(f"{seed} prosody"))
        self._hands = Hands(Random(f"{seed} hands"))
        self._hands.intensity *= expressiveness
        self._breath = Breath()
        self._talking = Spring()

    def react(self, direction: Direction, reaction: Reaction, now: float) -> None:
        """Take a decider's reaction."""
        self.moods.react(direction, reaction, now)
        self.moods.follow(self.turns, now)
        self._end_unsuited_smile(now)
        if direction == "output" and "intensity" in reaction:
            self._hands.intensity = reaction["intensity"] * self._expressiveness
        name = reaction.get("gesture", NO_GESTURE)
        is_free = now >= self._cued_until and not self._gestures.is_repeat(name, now)
        if is_free and self.moods.allows(self._vocabulary.gestures[name], now):
            self._gesture(name, reaction, now)

    def cue(self, cue: Cue, now: float) -> None:
        """Take the app's choice, or a tag."""
        reaction = interpret({q: Answer(c) for q, c in cue.choices.items()}, self._vocabulary)
        if cue.is_tag:
            self.moods.tag(reaction, now)
        else:
            self.moods.show(reaction, now, cue.hold_s)
        name = reaction.get("gesture", NO_GESTURE)
        if not (cue.is_tag and self.moods.is_shown(now)) and self._gesture(name, reaction, now):
            self._cued_until = self._gestures.until
            self.moods.keep_smile_of(self._vocabulary.gestures[name], now)
        self.moods.follow(self.turns, now)
        self._end_unsuited_smile(now)

    def interrupt(self, now: float) -> None:
        self.moods.interrupt()
        self._gestures.interrupt(now)
        self._hands.lower(now)
        self._breath.interrupt(now)

    def tick(self, now: float, user: Voice, agent: Voice, preview: Preview) -> None:
        turns, gesturing = self.turns, now < self._gestures.until
        turns.tick(now, user.speaking, agent.speaking)
        self._talking.aim(float(turns.agent.talking), now, 0.15 if turns.agent.talking else 0.5)
        self.moods.follow(turns, now)
        if self.moods.strong:
            self._glances.attend(now)  # on top of a feeling, a stray glance reads as sly
        self._glances.tick(now, turns)
        self._blinks.tick(now, turns)
        self._posture.tick(now, turns, gesturing)
        self._prosody.tick(now, agent, turns.agent, gesturing)
        self._breath.tick(now, turns, preview)
        if not self._calm:
            self._hands.sober = self.moods.sober
            self._hands.may_beat = not (self.moods.sober and now < self.moods.subdued_until)
            self._hands.tick(now, turns, preview)

    def pose(self, now: float, visemes: Mapping[str, float]) -> Pose:
        expressions, channels = self.moods.at(now)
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
            sober=self.moods.sober_at(now),
            calm=self._calm,
        )

    def _end_unsuited_smile(self, now: float) -> None:
        """A decider's chuckle does not play on through grave news, or the app's sad face."""
        if self.moods.sober and now >= self._cued_until:
            playing = self._gestures.playing(now)
            if playing and smiles(self._vocabulary.gestures[playing]):
                self._gestures.fade_out(now)
                self._hands.lower(now)

    def _gesture(self, name: str, reaction: Reaction, now: float) -> bool:
        if name == NO_GESTURE or self._calm:
            return False
        gesture, shown = self._vocabulary.gestures[name], self._expressiveness
        size = (0.6 + 0.45 * reaction.get("intensity", 0.7)) * (
            shown if smiles(gesture) else _PLAIN_SIZE + (1 - _PLAIN_SIZE) * shown
        )
        self._gestures.start(name, size, now)
        self._hands.play(gesture, now)
        return True
