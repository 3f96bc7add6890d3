"""Which side's expression the face shows, cross-faded, and how it relaxes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from avatar.engine.motion.curves import Channels, Springs, add
from avatar.engine.motion.turns import TurnTaking
from avatar.engine.reactions.answers import Reaction
from avatar.events import DIRECTIONS, Direction
from avatar.vocabulary import NEUTRAL, Expression, Vocabulary

_TO_NEUTRAL_S = 0.5
_RELAX_S = 1.5
_GLANCE_S = 0.14  # eyes jump to where an expression looks; they do not drift there
_THINKING = 0.6
_STRONG = 0.55
_FAINT = 0.002


@dataclass(slots=True)
class _Mood:
    intensity: float
    shares: Mapping[str, float] = field(default_factory=dict)
    chosen: str = NEUTRAL
    began: float = -1.0
    renewed: float = -1.0
    expires: float = -1.0


class Moods:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._expressions = vocabulary.expressions
        medium = vocabulary.intensities["medium"].weight
        self._moods = {direction: _Mood(medium) for direction in DIRECTIONS}
        self._weights, self._gaze = Springs(), Springs()
        self._aimed: Channels = {}
        self.strong = False

    def react(self, direction: Direction, reaction: Reaction, now: float) -> None:
        mood = self._moods[direction]
        mood.intensity = reaction.get("intensity", mood.intensity)
        if "expression" in reaction:
            chosen = next(iter(reaction["expression"]))
            if chosen != mood.chosen or now >= mood.expires:
                mood.began = now
            mood.shares, mood.chosen = reaction["expression"], chosen
            mood.renewed, mood.expires = now, now + self._expressions[chosen].hold_s

    def follow(self, turns: TurnTaking, now: float) -> None:
        mood = self._leading(turns, now)
        wanted = {} if mood is None else {n: s * mood.intensity for n, s in mood.shares.items()}
        wanted.pop(NEUTRAL, None)
        # A wait for the reply never hides a feeling; real work in hand shares the face with it.
        if turns.stance == "thinking" and (turns.busy or not wanted):
            wanted = {name: weight * (1 - _THINKING) for name, weight in wanted.items()}
            add(wanted, {"thinking": _THINKING})
        if wanted == self._aimed:
            return
        if wanted:
            seconds = self._expressions[max(wanted, key=wanted.__getitem__)].onset_s
        else:
            seconds = _TO_NEUTRAL_S if mood or "thinking" in self._aimed else _RELAX_S
        self._aimed, self.strong = wanted, sum(wanted.values()) >= _STRONG
        self._weights.aim(wanted, now, seconds)
        looks: Channels = {}
        for name, weight in wanted.items():
            add(looks, self._expressions[name].pose, weight)
        self._gaze.aim({k: looks.get(k, 0.0) for k in ("gaze_yaw", "gaze_pitch")}, now, _GLANCE_S)

    def at(self, now: float) -> tuple[dict[str, float], Channels]:
        """The weight of each expression, and the channels that they make."""
        weights = {n: min(w, 1.0) for n, w in self._weights.at(now).items() if w > _FAINT}
        channels = expression_channels(weights, self._expressions)
        return weights, channels | self._gaze.at(now)

    def _leading(self, turns: TurnTaking, now: float) -> _Mood | None:
        user, agent = self._moods["input"], self._moods["output"]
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
