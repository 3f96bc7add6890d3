"""A call with any agent as a source: on a sound card's clock, with the agent on a thread."""

import asyncio
import concurrent.futures
import gc
import logging
import math
import signal
from collections.abc import Callable, Coroutine, Iterable
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path
from typing import Any, TypeVar

from avatar.agents.channel import CLEAN_UP_S, Agent, Channel
from avatar.base.loop_thread import LoopThread
from avatar.base.signals import handling_stops
from avatar.devices.base import RATE
from avatar.devices.card import SoundCard
from avatar.errors import AvatarError
from avatar.events import Decision, Event, Sound
from avatar.realtime.capture import BLOCK_S
from avatar.sources.card import CardSource
from avatar.sources.recording import Recorder
from avatar.vocabulary import Vocabulary

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_ANSWER_S = 6.0  # of quiet after a file has been sent, by which the agent has answered


class AgentSource(CardSource):
    """Opening it starts the call, and leaving the block ends it, whatever the cause.

    The user is the card's microphone, or else `speech`, which is sent in real time once the agent
    listens. `record` names a new or empty folder.
    """

    def __init__(
        self,
        agent: Agent,
        card: SoundCard | None = None,
        *,
        speech: Iterable[Sound] | None = None,
        duration: float | None = None,
        record: str | Path | None = None,
        vocabulary: Vocabulary | None = None,
        decider: str | Callable[..., object] = "live",
    ) -> None:
        if duration is not None and not duration > 0:
            raise AvatarError(f"A call's duration is a number of seconds, not {duration}.")
        super().__init__(card or SoundCard())
        self.duration = duration
        self.channel = Channel(self.card.now, self.card, vocabulary, decider)
        self.connected = False  # at any time so far
        self._agent, self._speech = agent, speech
        self._recorder = Recorder(Path(record), self.channel.decider) if record else None
        self._thread, self._running = LoopThread("avatar-call"), AsyncExitStack()

    def now(self) -> float:
        now = super().now()
        muted = "muted" if self.channel.muted_by and not self.card.muted else ""
        self.status = ", ".join(filter(None, (self.channel.status, muted, self.status)))
        return now

    def take(self, until: float) -> list[Event]:
        channel, now = self.channel, self.card.now()
        events = channel.take(until)
        if self._recorder:
            self._recorder.write(events, now)
        ends = [end for end in (channel.ended_at, self._end_by(until)) if end is not None]
        self.ended_at = min(ends, default=None)
        never_began = not (self.connected or channel.playout.end)
        if channel.status and never_began and now >= (self.duration or math.inf) - 0.1:
            raise channel.error or AvatarError(
                f"The agent did not connect within the {self.duration:g} s of the call. "
                "Check the network, or allow longer."
            )
        return events

    def keep(self, decision: Decision) -> None:
        if self._recorder:
            self._recorder.write([decision], self.card.now())

    def submit(self, work: Coroutine[Any, Any, Result]) -> concurrent.futures.Future[Result]:
        """Run a coroutine on the agent's loop, from any thread."""
        return self._thread.submit(work)

    def _open(self, stack: ExitStack) -> None:
        # A full collection over the SDK's many classes would stop face and sound for 0.1 s.
        gc.freeze()
        stack.callback(gc.unfreeze)
        # Left alone, a kill or a closed terminal would exit with the session open.
        stack.enter_context(handling_stops(signal.default_int_handler))
        super()._open(stack)
        if self._recorder:
            stack.enter_context(self._recorder)
        stack.enter_context(self._thread)
        stack.callback(self._end_call)
        self.submit(self._start())  # not waited for: an agent may block its loop as it starts

    def _end_call(self) -> None:
        try:
            self.submit(self._close()).result(CLEAN_UP_S + 1)
        except TimeoutError:
            log.warning("The agent blocks its event loop. Run slow work in asyncio.to_thread.")

    async def _start(self) -> None:
        await self._running.enter_async_context(self.channel.running(self._agent))
        self._running.callback(asyncio.create_task(self._listen()).cancel)

    async def _close(self) -> None:
        self.card.clear()
        await self._running.aclose()

    async def _listen(self) -> None:
        try:
            await self._until_ready()
            if self._speech is not None:
                await self._send_speech(self._speech)
                return
            self.card.listen()  # discards what was said before anyone could hear it
            while True:
                self.channel.hear(self.card.listen(), RATE)
                await asyncio.sleep(BLOCK_S)
        except Exception as error:
            self.channel.hang_up(error)

    async def _until_ready(self) -> None:
        while not self.channel.ready:
            await asyncio.sleep(BLOCK_S / 2)
        self.connected = True

    async def _send_speech(self, speech: Iterable[Sound]) -> None:
        at = self.card.now()
        for sound in speech:
            step = round(sound.rate * BLOCK_S)
            for start in range(0, len(sound.samples), step):
                if not self.channel.ready:
                    await self._until_ready()
                    at = self.card.now()
                piece = Sound("input", sound.samples[start : start + step], sound.rate)
                at += piece.seconds
                await asyncio.sleep(at - self.card.now())
                self.channel.feed(piece)
        if self.duration is None:
            while min(self.channel.quiet_s, self.card.now() - at) < _ANSWER_S:
                await asyncio.sleep(0.1)
            self.channel.hang_up()
