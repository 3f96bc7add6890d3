"""Who has the floor, and what the agent is doing, from the two voices alone."""

from typing import Literal

from avatar.events import Direction

Stance = Literal["idle", "listening", "thinking", "speaking"]

_BREAK_S = 0.3  # a gap that ends a phrase
_YIELD_S = 0.7  # a gap that gives up the floor
_INTERJECTION_S = 0.6  # the agent's "mm-hm" is shorter, and leaves the user the floor
_BLIP_S = 0.12  # the user's cough or click is shorter
_WORTH_THOUGHT_S = 0.6  # of the user's speech
_THINK_AFTER_S, _THINK_UNTIL_S = 0.9, 6.0  # of silence after it


class Talker:
    """One side's phrases."""

    def __init__(self) -> None:
        self.talking = False
        self.began = False  # true for one tick at each end of a phrase
        self.paused = False
        self.phrase_start = self.last_sound = -1e9

    def tick(self, now: float, speaking: bool) -> None:
        if speaking:
            self.last_sound = now
        talking = now - self.last_sound < _BREAK_S
        self.began, self.paused = talking and not self.talking, self.talking and not talking
        self.talking = talking
        if self.began:
            self.phrase_start = now

    def has_talked(self, seconds: float) -> bool:
        return self.talking and self.last_sound - self.phrase_start >= seconds


class TurnTaking:
    def __init__(self) -> None:
        self.user, self.agent = Talker(), Talker()
        self.floor: Direction | None = None
        self.floor_since = 0.0
        self.stance: Stance = "idle"
        self.busy = False
        self.reply_owed_since = -1e9

    def tick(self, now: float, user_speaking: bool, agent_speaking: bool) -> None:
        self.user.tick(now, user_speaking)
        self.agent.tick(now, agent_speaking)
        floor = self._holder(now)
        if floor != self.floor:
            self.floor, self.floor_since = floor, now
        if floor == "output":
            self.reply_owed_since = -1e9
        elif floor == "input" and user_speaking and now - self.floor_since > _WORTH_THOUGHT_S:
            self.reply_owed_since = now

        waited = now - self.reply_owed_since
        if floor == "output":
            self.stance = "speaking"
        elif floor == "input" or waited < _THINK_AFTER_S:
            self.stance = "listening"
        else:
            self.stance = "thinking" if self.busy or waited < _THINK_UNTIL_S else "idle"

    def _holder(self, now: float) -> Direction | None:
        user, agent = self.user, self.agent
        if agent.talking:
            overlaps = self.floor == "input" and user.talking
            return "input" if overlaps and not agent.has_talked(_INTERJECTION_S) else "output"
        # An echo of the agent dies with it, so only sound made since then claims the floor.
        if user.has_talked(_BLIP_S) and user.last_sound > agent.last_sound + _BREAK_S:
            return "input"
        holder = user if self.floor == "input" else agent
        return self.floor if now - holder.last_sound < _YIELD_S else None
