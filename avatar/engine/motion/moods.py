"""Whose expression the face shows, cross-faded, and how it relaxes.

The app's choice comes first, then a tag in the agent's text, then the deciders. Only the deciders
are held to the conversation's tone.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from avatar.engine.motion.curves import Channels, Spring, Springs, add
from avatar.engine.motion.turns import TurnTaking
from avatar.engine.reactions.answers import Reaction
from avatar.engine.reactions.tone import Tone, frowns, smiles
from avatar.events import DIRECTIONS, Direction
from avatar.vocabulary import NEUTRAL, Expression, Gesture, Vocabulary

_TO_NEUTRAL_S = 0.5
_RELAX_S = 1.5
_GLANCE_S = 0.14  # eyes jump to where an expression looks; they do not drift there
_THINKING = 0.6
_STRONG = 0.55
_RESERVED = 0.5  # the expressiveness under which deciders make no chuckle or wave
_FAINT = 0.002

# However often it is decided again, an expression fades to a trace this long after its hold.
_RENEWABLE_S, _TRACE = 1.0, 0.25
_TAG_AFTER_WORD_S = 1.5
_SMILE_UNDER_SPEECH_S = 1.5
_STILL_S = 10.0  # of the hands, after grave news
_GENTLE_S, _GENTLE = 4.0, 0.4  # the first smile after a sober tone
_AFTER_FROWN_S = 4.0  # before the resting smile returns
_TO_SOBER_S, _TO_LIGHT_S = 0.3, 2.5


@dataclass(slots=True)
class _Mood:
    intensity: float
    shares: Mapping[str, float] = field(default_factory=dict)
    chosen: str = NEUTRAL
    began: float = -1.0
    renewed: float = -1.0
    expires: float = -1.0
    peak: float = 0.0  # the greatest intensity since it began


class Moods:
    def __init__(self, vocabulary: Vocabulary, expressiveness: float = 1.0) -> None:
        self._expressions, self._expressiveness = vocabulary.expressions, expressiveness
        self._smiling = {name for name, each in self._expressions.items() if smiles(each)}
        self._frowning = {name for name, each in self._expressions.items() if frowns(each)}
        self._medium = vocabulary.intensities["medium"].weight
        self._moods = {direction: _Mood(self._medium) for direction in DIRECTIONS}
        self._shown, self._tagged = _Mood(self._medium), _Mood(self._medium)
        self._in_tagged_sentence = self._sentence_ended = False
        self._tone = Tone(vocabulary)
        self._frowned_until = self._smile_until = self._tone_held_until = -1.0
        self._weights, self._gaze, self._sobriety = Springs(), Springs(), Spring()
        self._aimed: Channels = {}
        self._turn_began = 0.0
        self.strong = False
        self.subdued_until = -1.0  # after the tone has changed, either way
        self.sober = 0.0  # 1 while the face keeps from smiling

    def react(self, direction: Direction, reaction: Reaction, now: float) -> None:
        """Take a decider's reaction."""
        mood = self._moods[direction]
        mood.intensity = reaction.get("intensity", mood.intensity)
        was_sober = self._tone.is_sober
        if now >= self._tone_held_until:
            if direction == "input":
                self._tone.hear(reaction, mood.intensity)
            self._follow_tone(reaction)
        if was_sober != self._tone.is_sober:
            self.subdued_until = now + (_STILL_S if self._tone.is_sober else _GENTLE_S)
        if "expression" not in reaction:
            return
        shares = self._suited(reaction["expression"])
        chosen = next(iter(shares))
        is_fresh = mood.renewed < self._turn_began or mood.intensity > mood.peak
        if chosen != mood.chosen or now >= mood.expires or (is_fresh and chosen != NEUTRAL):
            mood.began, mood.peak = now, mood.intensity
        mood.shares, mood.chosen = shares, chosen
        mood.renewed, mood.expires = now, now + self._expressions[chosen].hold_s
        is_past_tag = not self._in_tagged_sentence or (
            self._sentence_ended and direction == "input"
        )
        if is_past_tag and chosen not in (NEUTRAL, self._tagged.chosen):
            self._tagged.expires = now

    def show(self, reaction: Reaction, now: float, hold_s: float | None = None) -> None:
        """Take the app's choice."""
        self._follow_tone(reaction)
        if "sober" in reaction:
            self._tone_held_until = now + (hold_s or 0.0)
        self._shown = self._held(reaction, now, hold_s) or self._shown

    def tag(self, reaction: Reaction, now: float) -> None:
        """Take the tags before a word of the agent's."""
        if mood := self._held(reaction, now, None):
            self._tagged, self._in_tagged_sentence, self._sentence_ended = mood, True, False
        elif "intensity" in reaction:
            self._tagged.intensity = reaction["intensity"]

    def hear_word(self, now: float, *, ends_sentence: bool) -> None:
        """A tag lasts for the rest of its sentence, however long that is."""
        self._in_tagged_sentence &= now < self._tagged.expires and not self._sentence_ended
        self._sentence_ended = ends_sentence
        if self._in_tagged_sentence:
            self._tagged.expires = max(self._tagged.expires, now + _TAG_AFTER_WORD_S)

    def interrupt(self) -> None:
        """The tagged sentence will not be finished."""
        self._in_tagged_sentence = False

    def allows(self, gesture: Gesture, now: float) -> bool:
        """Whether a decider may make this gesture."""
        is_reserved = self.sober or self._expressiveness < _RESERVED
        return not self.is_shown(now) and not (is_reserved and smiles(gesture))

    def is_shown(self, now: float) -> bool:
        return now < self._shown.expires

    def keep_smile_of(self, gesture: Gesture, now: float) -> None:
        """The app's gesture keeps its smile, whatever the tone."""
        if smiles(gesture):
            self._smile_until = now + gesture.duration_s

    def follow(self, turns: TurnTaking, now: float) -> None:
        if turns.floor:
            self._turn_began = turns.floor_since
        if turns.floor == "input" and turns.floor_since > self._tagged.began:
            self._tagged.expires = -1.0
        if turns.floor == "input" and turns.user.talking:
            self._end_old_smiles(turns.floor_since, now)
        chosen = next((m for m in (self._shown, self._tagged) if now < m.expires), None)
        mood = chosen or self._leading(turns, now)
        is_trace = mood is not None and mood is not chosen and self._is_spent(mood, now)
        self._follow_mouth(mood, now)
        weight = 0.0 if mood is None else mood.intensity * (_TRACE if is_trace else 1.0)
        wanted = {} if mood is None else {n: s * weight for n, s in mood.shares.items()}
        wanted.pop(NEUTRAL, None)
        # The words that lighten the tone may be a fond memory, which is no cause to grin.
        if mood is self._moods["input"] and now < self.subdued_until:
            wanted |= {name: min(wanted[name], _GENTLE) for name in wanted.keys() & self._smiling}
        # A wait for the reply never hides a feeling; real work in hand shares the face with it.
        if turns.stance == "thinking" and mood is not self._shown and (turns.busy or not wanted):
            wanted = {name: weight * (1 - _THINKING) for name, weight in wanted.items()}
            add(wanted, {"thinking": _THINKING})
        if wanted == self._aimed:
            return
        if wanted and not is_trace:
            seconds = self._expressions[max(wanted, key=wanted.__getitem__)].onset_s
        else:
            is_prompt = (mood and not is_trace) or "thinking" in self._aimed
            seconds = _TO_NEUTRAL_S if is_prompt else _RELAX_S
        self._aimed = wanted
        self._aim({name: w * self._expressiveness for name, w in wanted.items()}, now, seconds)

    def at(self, now: float) -> tuple[dict[str, float], Channels]:
        """The weight of each expression, and the channels that they make."""
        weights = {n: min(w, 1.0) for n, w in self._weights.at(now).items() if w > _FAINT}
        channels = expression_channels(weights, self._expressions)
        return weights, channels | self._gaze.at(now)

    def sober_at(self, now: float) -> float:
        """`sober`, eased."""
        eased = min(1.0, self._sobriety.at(now))
        return eased if eased > _FAINT else 0.0

    def _aim(self, weights: Channels, now: float, seconds: float) -> None:
        self.strong = sum(weights.values()) >= _STRONG
        self._weights.aim(weights, now, seconds)
        looks: Channels = {}
        for name, weight in weights.items():
            add(looks, self._expressions[name].pose, weight)
        self._gaze.aim({k: looks.get(k, 0.0) for k in ("gaze_yaw", "gaze_pitch")}, now, _GLANCE_S)

    def _held(self, reaction: Reaction, now: float, hold_s: float | None) -> _Mood | None:
        if "expression" not in reaction:
            return None
        chosen = next(iter(reaction["expression"]))
        expires = now + (self._expressions[chosen].hold_s if hold_s is None else hold_s)
        intensity = reaction.get("intensity", self._medium)
        return _Mood(intensity, reaction["expression"], chosen, now, now, expires)

    def _follow_tone(self, reaction: Reaction) -> None:
        self._tone.is_sober = reaction.get("sober", self._tone.is_sober)
        for mood in self._moods.values():  # text trails speech, so a smile may have come first
            if mood.shares:
                mood.shares = self._suited(mood.shares)
                mood.chosen = next(iter(mood.shares))

    def _suited(self, shares: Mapping[str, float]) -> Mapping[str, float]:
        if not self._tone.is_sober:
            return shares
        suited: Channels = {}
        for name, share in shares.items():
            add(suited, {NEUTRAL if name in self._smiling else name: share})
        return suited

    def _follow_mouth(self, mood: _Mood | None, now: float) -> None:
        """A resting smile would turn a frown into a smirk, and looks glib just after one."""
        name = mood.chosen if mood else NEUTRAL
        is_smiling = name in self._smiling or now < self._smile_until
        if name in self._frowning:
            self._frowned_until = now + _AFTER_FROWN_S
        elif is_smiling:
            self._frowned_until = -1.0
        self.sober = float(not is_smiling and (self._tone.is_sober or now < self._frowned_until))
        self._sobriety.aim(
            self.sober, now, _TO_SOBER_S if self.sober or is_smiling else _TO_LIGHT_S
        )

    def _end_old_smiles(self, user_began: float, now: float) -> None:
        """The user's words trail their voice, and may be bad news."""
        for mood in self._moods.values():
            is_old = now > max(mood.renewed, user_began) + _SMILE_UNDER_SPEECH_S
            if is_old and mood.chosen in self._smiling:
                mood.expires = min(mood.expires, now)

    def _is_spent(self, mood: _Mood, now: float) -> bool:
        limit = self._expressions[mood.chosen].hold_s + _RENEWABLE_S
        return mood.chosen != NEUTRAL and now > mood.began + limit

    def _leading(self, turns: TurnTaking, now: float) -> _Mood | None:
        user, agent = self._moods["input"], self._moods["output"]
        if self._tone.is_sober and agent.chosen == NEUTRAL and now < user.expires:
            return user  # a plain reply does not wipe sympathy off the face
        leader = agent if agent.renewed >= user.renewed else user
        if turns.floor:
            holder, other = (user, agent) if turns.floor == "input" else (agent, user)
            if holder.renewed >= turns.floor_since and now < holder.expires:
                # Text trails speech, so news often lands once the other side has begun to talk.
                news = holder.chosen == NEUTRAL and other.renewed > holder.began
                leader = other if news and now < other.expires else holder
        return leader if now < leader.expires else None


def expression_channels(
    weights: Mapping[str, float], expressions: Mapping[str, Expression]
) -> Channels:
    channels: Channels = {}
    for name, weight in weights.items():
        add(channels, expressions[name].shapes, weight)
        add(channels, expressions[name].pose, weight)
    return channels
