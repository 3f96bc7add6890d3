"""What was said lately: for a new session, and for the models that work is delegated to."""

from collections import deque
from dataclasses import dataclass

from avatar.agents.gpt_live.settings import Json, text_message
from avatar.events import Direction, Transcript

# Live takes 128 messages and 8,192 tokens, and a token is seldom under two bytes.
MAX_TURNS = 100
MAX_BYTES = 12_000

_SAME_TURN_S = 1.0  # both sides may talk at once, so a turn can go on after the other's words
_ROLES = {"input": "user", "output": "assistant"}


@dataclass
class _Turn:
    direction: Direction
    text: str
    last: float


class History:
    def __init__(self) -> None:
        self._turns: deque[_Turn] = deque(maxlen=MAX_TURNS)

    def add(self, delta: Transcript, now: float) -> None:
        turn = next((t for t in reversed(self._turns) if t.direction == delta.direction), None)
        if turn and (turn is self._turns[-1] or now - turn.last < _SAME_TURN_S):
            turn.text, turn.last = (turn.text + delta.text)[-MAX_BYTES // 4 :], now
        elif delta.text.strip():
            self._turns.append(_Turn(delta.direction, delta.text[-MAX_BYTES // 4 :], now))

    def messages(self) -> list[Json]:
        """The newest turns that fit, as Decisions and Responses take them."""
        newest, room = [], MAX_BYTES
        for turn in reversed(self._turns):
            text = turn.text.strip().encode(errors="replace")
            if (room := room - len(text)) < 0:
                break
            newest.append({"role": _ROLES[turn.direction], "content": text.decode()})
        return newest[::-1]

    def session_input(self) -> list[Json]:
        return [text_message(message["content"], message["role"]) for message in self.messages()]
