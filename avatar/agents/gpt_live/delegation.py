"""How an application acts on what the user asks: its questions, its handler and their results."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from avatar.agents.gpt_live.settings import Json
from avatar.errors import AvatarError

DECISIONS_MODEL = "gpt-6-luna"
RESPONSES_MODEL = "gpt-6-sol"

Answer = str | bool | float  # a choice's value, a predicate's probability, or a score's level
State = Mapping[str, Any]  # of JSON values
Tool = Callable[..., Any]


def choice(name: str, instructions: str, choices: Mapping[str, str]) -> Json:
    """A question whose answer is one key of `choices`. Their values describe them."""
    options = [{"value": value, "description": text} for value, text in choices.items()]
    return {"type": "choice", "name": name, "instructions": instructions, "choices": options}


def predicate(name: str, instructions: str) -> Json:
    """A question whose answer is the probability that it holds."""
    return {"type": "predicate", "name": name, "instructions": instructions}


def score(name: str, instructions: str, levels: Sequence[str]) -> Json:
    """A question whose answer is the expected level, from 0 for the first."""
    scale = [{"label": label} for label in levels]
    return {"type": "score", "name": name, "instructions": instructions, "levels": scale}


@dataclass(frozen=True)
class Outcome:
    """What the agent should tell the user, and the state that was read back after acting."""

    say: str
    state: State | None = None


@dataclass(frozen=True)
class Request:
    """One thing that the user asked for. Refused questions and `none` are not in `answers`."""

    id: str
    answers: Mapping[str, Answer]
    _hand_off: Callable[[Sequence[Tool], str, str], Awaitable[str]] = field(repr=False)

    async def hand_off(
        self, tools: Sequence[Tool], instructions: str = "", model: str = RESPONSES_MODEL
    ) -> str:
        """Give the conversation to Responses, run the tools it calls, and return its answer.

        A tool is a function, plain or async, with type hints and a docstring.
        """
        return await self._hand_off(tools, instructions, model)


Handler = Callable[[Request], Outcome | Awaitable[Outcome | None] | None]


@dataclass(frozen=True)
class Delegation:
    """In `native` mode Live asks Decisions the questions. In `client` mode this library does."""

    questions: Sequence[Json]
    handler: Handler
    mode: Literal["native", "client"] = "native"
    state: State | None = None  # at the start, so that the first change can be told
    model: str = DECISIONS_MODEL
    timeout_s: float = 30.0  # for the handler, with any hand-off

    def __post_init__(self) -> None:
        names = [question.get("name") for question in self.questions]
        if not names or not all(names) or len(set(names)) < len(names):
            raise AvatarError("A delegation needs questions, each with a name of its own.")
        if self.mode not in ("native", "client"):
            raise AvatarError(f"A delegation's mode is 'native' or 'client', not {self.mode!r}.")

    def config(self) -> Json:
        if self.mode == "client":
            return {"type": "client"}
        decisions = {"model": self.model, "questions": [*self.questions]}
        return {"type": "decisions", "decisions": decisions}
