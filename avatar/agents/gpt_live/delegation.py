"""How an application acts on what the user asks: its questions, its handler and their results."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from avatar.agents.gpt_live.settings import Json
from avatar.errors import AvatarError

if TYPE_CHECKING:
    from avatar.agents.gpt_live.job import Job

DECISIONS_MODEL = "gpt-6-luna"
RESPONSES_MODEL = "gpt-6.1-sol"

Answer = str | bool | float  # a choice's value, a predicate's probability, or a score's level
State = Mapping[str, Any]  # of JSON values
Tool = Callable[..., Any]


def choice(name: str, instructions: str, choices: Mapping[str, str] | Sequence[str]) -> Json:
    """A question whose answer is one of `choices`. A mapping's values describe its keys."""
    options = _options(name, "value", choices)
    return {"type": "choice", "name": name, "instructions": instructions, "choices": options}


def predicate(name: str, instructions: str) -> Json:
    """A question whose answer is the probability that it holds."""
    return {"type": "predicate", "name": name, "instructions": instructions}


def score(name: str, instructions: str, levels: Mapping[str, str] | Sequence[str]) -> Json:
    """A question whose answer is the expected level, from 0 for the first."""
    scale = _options(name, "label", levels)
    return {"type": "score", "name": name, "instructions": instructions, "levels": scale}


def _options(name: str, key: str, options: Mapping[str, str] | Sequence[str]) -> list[Json]:
    if isinstance(options, str) or not isinstance(options, Iterable):
        raise AvatarError(f"Give the question {name!r} a list of options, not {options!r}.")
    described = options if isinstance(options, Mapping) else dict.fromkeys(options, "")
    return [{key: o} | ({"description": text} if text else {}) for o, text in described.items()]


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
    _job: "Job" = field(repr=False)

    def publish(self, state: State) -> None:
        """Send the state as it is now: after acting, and before anything slow."""
        self._job.publish(state)

    async def words(self) -> str:
        """What the user asked. The transcript trails the voice, so this may wait a few seconds."""
        return await self._job.words()

    def words_sync(self) -> str:
        """`words` for a plain handler, which has a thread of its own."""
        with suppress(RuntimeError):
            if asyncio.get_running_loop() is self._job.loop:
                raise AvatarError("An async handler uses `await request.words()`.")
        return asyncio.run_coroutine_threadsafe(self.words(), self._job.loop).result()

    async def hand_off(
        self, tools: Sequence[Tool], instructions: str = "", model: str = RESPONSES_MODEL
    ) -> str:
        """Give the conversation to Responses, run the tools it calls, and return its answer.

        A tool is a function, plain or async, with type hints and a docstring.
        """
        return await self._job.hand_off(tools, instructions, model)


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
        names = [isinstance(q, Mapping) and q.get("name") for q in self.questions]
        if not names or not all(names) or len(set(names)) < len(names):
            raise AvatarError(
                "A delegation needs a list of questions, each with a name of its own."
            )
        if self.mode not in ("native", "client"):
            raise AvatarError(f"A delegation's mode is 'native' or 'client', not {self.mode!r}.")

    def config(self) -> Json:
        if self.mode == "client":
            return {"type": "client"}
        decisions = {"model": self.model, "questions": [*self.questions]}
        return {"type": "decisions", "decisions": decisions}
