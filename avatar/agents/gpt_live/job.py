"""One delegation: its decision, and what its handler can do through a `Request`."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import openai

from avatar.agents.gpt_live.delegation import State, Tool
from avatar.agents.gpt_live.errors import explained
from avatar.agents.gpt_live.handoff import run_tools
from avatar.agents.gpt_live.history import History
from avatar.agents.gpt_live.session import Session
from avatar.agents.gpt_live.settings import Json
from avatar.agents.gpt_live.state import SharedState
from avatar.errors import AvatarError

DECISION_S = 10.0

_CURRENT, _STALE = "Current state", "State before the app acted on this request"


@dataclass(eq=False)
class Job:
    id: str
    session: Session
    words: Callable[[], Awaitable[str]]
    connected: Callable[[], Awaitable[Session]]
    client: openai.AsyncOpenAI
    history: History
    state: SharedState
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)
    decided: asyncio.Event = field(default_factory=asyncio.Event)
    answers: object = None  # as on the wire; None if the decision failed
    deadline: float = 0.0  # for a hand-off
    read_after: float = field(default_factory=time.monotonic)  # an Outcome's state is no older
    published: bool = False
    replied: bool = False

    async def until_decided(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(DECISION_S):
                await self.decided.wait()

    def publish(self, state: State) -> None:
        self.state.publish(state)
        self.published, self.read_after = True, time.monotonic()
        if self.replied:  # by work that has outlasted the handler
            self.state.tell_voice()

    async def conversation(self, state_title: str = _CURRENT) -> list[Json]:
        await self.words()
        if not (messages := self.history.messages()):
            raise AvatarError("No transcript has come, so there is nothing to act on.")
        return self.state.message(state_title) + messages

    async def hand_off(self, tools: Sequence[Tool], instructions: str, model: str) -> str:
        self.published |= self.state.refresh()
        try:
            async with asyncio.timeout(self.deadline - time.monotonic()):
                await self.state.send(await self.connected())
                conversation = await self.conversation(_CURRENT if self.published else _STALE)
                return await run_tools(self.client, conversation, tools, instructions, model)
        except openai.APIError as error:
            raise explained(error, self.client, "Responses") from None
        except TimeoutError:
            raise AvatarError("The hand-off ran out of time. Raise the `timeout_s`.") from None
