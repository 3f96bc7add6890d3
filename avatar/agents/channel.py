"""The interface between a voice agent and whatever shows its face.

An agent is an async function of a `Channel`. It is called once for each call. Returning ends the
call, and it is cancelled if the user leaves first.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from avatar.agents.inbox import Inbox, Sink
from avatar.events import Event
from avatar.realtime.capture import BLOCK_S
from avatar.realtime.clock import Clock
from avatar.realtime.decider import decider_name
from avatar.vocabulary import Vocabulary

log = logging.getLogger(__name__)

Agent = Callable[["Channel"], Awaitable[object]]

CLEAN_UP_S = 30.0  # more than GPT-Live takes to close a session on a dead connection


class Channel(Inbox):
    """One call. `vocabulary` and `decider` are its face's. Call `hear` on the agent's loop."""

    def __init__(
        self,
        clock: Callable[[], float] | None = None,
        sink: Sink | None = None,
        vocabulary: Vocabulary | None = None,
        decider: str | Callable[..., object] = "live",
    ) -> None:
        super().__init__(clock or Clock(time.monotonic).now, sink, vocabulary)
        self.decider = decider_name(decider)
        self.status = ""  # the agent's to set, and shown to the user: "connecting"
        self.error: BaseException | None = None
        self._task: asyncio.Task[None] | None = None
        self._failure_due = False

    @property
    def ready(self) -> bool:
        """Whether the agent can hear the user."""
        return bool(self._listeners) and not self.status

    async def listen(self, rate: int = 16_000) -> AsyncIterator[bytes]:
        """The user's sound, as 20 ms blocks of PCM16. Where none comes, silence does."""
        arrived = asyncio.Event()
        blocks = self.add_listener(rate, arrived.set)
        try:
            while True:
                arrived.clear()
                wait_s = self.fill()
                while block := blocks.pop():
                    yield block
                timer = asyncio.get_running_loop().call_later(wait_s, arrived.set)
                await arrived.wait()
                timer.cancel()
        finally:
            self.remove_listener(blocks)

    async def wait(self) -> None:
        """Until the queued speech has been heard or interrupted."""
        while self.speaking:
            await asyncio.sleep(BLOCK_S)

    def take(self, until: float | None = None) -> list[Event]:
        """Once all that came before it has been taken, it raises what ended the agent."""
        error, events = self.error, super().take(until)
        # The user's sound goes on coming, so there may never be a turn with no events.
        if error and (self._failure_due or not events):
            raise error
        self._failure_due = error is not None
        return events

    def finish(self, error: BaseException | None = None) -> None:
        self.error = self.error or error
        if not self.error:
            super().finish()

    def hang_up(self, error: BaseException | None = None) -> None:
        """Cancel the agent, once, so that its cleaning up is left to finish."""
        task, self._task = self._task, None
        if task:
            self.error = self.error or error
            task.cancel()

    @asynccontextmanager
    async def running(self, agent: Agent) -> AsyncIterator[None]:
        """For hosts: the agent runs for as long as this block, and is then left to clean up."""
        task = self._task = asyncio.create_task(self._run(agent))
        task.add_done_callback(lambda _: self.finish())  # even if it is cancelled before it begins
        try:
            yield
        finally:
            known = self.error
            self.hang_up()
            await asyncio.wait([task], timeout=CLEAN_UP_S)
            if not task.done():
                log.warning("The agent is still running %g s after it was cancelled.", CLEAN_UP_S)
                task.cancel()
            elif self.error is not known:
                log.warning("The agent failed while cleaning up.", exc_info=self.error)

    async def _run(self, agent: Agent) -> None:
        try:
            await agent(self)
        except (Exception, SystemExit) as error:
            self.finish(error)
        except asyncio.CancelledError as cancelled:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            failure = RuntimeError("The agent awaited a task that had been cancelled.")
            self.finish(failure.with_traceback(cancelled.__traceback__))
