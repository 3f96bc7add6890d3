"""A stand-in session's conversation, and the controls that a test has over it."""

import asyncio
import itertools
import json
import random
import time
from collections.abc import Callable, Coroutine
from typing import Any

from avatar.agents.gpt_live.settings import RATE, Json
from avatar.agents.gpt_live.wire import DELTA_TYPES
from avatar.base.audio import SoundQueue
from avatar.errors import AvatarError
from avatar.events import Direction, Samples
from avatar.live.standin.behaviour import (
    TOKENS_PER_DELTA,
    Answers,
    Behaviour,
    count_tokens,
    decision,
    misfit,
)
from avatar.live.standin.connections import Connection
from avatar.live.standin.lines import Line, Word, demo_lines, written
from avatar.live.standin.protocol import Protocol
from avatar.vocabulary import QUESTIONS

_TICK = RATE // 50
_STARVED_S = 1.0  # with no input for this long, the model says nothing
_USAGE_TICKS = 500
_TURN_WAIT_S, _TURN_END_S, _LONGEST_TURN_S = 2.5, 0.7, 15.0


class StandInSession(Protocol):
    """The controls may be called from any thread, and return at once."""

    def __init__(
        self,
        session_id: str,
        config: Json,
        connection: Connection,
        behaviour: Behaviour,
        faults: list[str],
    ) -> None:
        super().__init__(session_id, config, connection, behaviour, faults)
        self.answers: Answers = {}  # to questions about what the user said last
        self._loop, self._random = asyncio.get_running_loop(), random.Random(behaviour.seed)
        self._voice = SoundQueue(RATE)
        self._text_due: dict[Direction, float] = {"input": 0.0, "output": 0.0}
        self._context_tokens: float = count_tokens(config.get("input"))
        self._serials = itertools.count(1)
        self._tasks: set[asyncio.Task[None]] = set()

    def user_says(
        self, text: str, answers: Answers | None = None, *, delegate: bool = False
    ) -> None:
        """Transcribe `text` as the user's. With `delegate`, the agent then hands it over."""
        self._start(self._user_turn(written("input", text, self._checked(answers), None), delegate))

    def agent_says(
        self, text: str, answers: Answers | None = None, sound: Samples | None = None
    ) -> None:
        """Speak `text`: as `sound`, mono at 24 kHz, or else as a hum."""
        self._start(self._say(written("output", text, self._checked(answers), sound)))

    def send(self, message: Json | str) -> None:
        """Send anything at all, unchecked and unfiltered."""
        text = message if isinstance(message, str) else json.dumps(message)
        self._on_each_connection(lambda connection: connection.send(text))

    def stall(self, seconds: float) -> None:
        """Hold everything back, and then deliver it in one burst."""
        until = time.monotonic() + seconds
        self._on_each_connection(lambda connection: setattr(connection, "stalled_until", until))

    def drop(self, *, sidebands_only: bool = False) -> None:
        """Cut the connections without a word."""
        for connection in self.connections[sidebands_only:]:
            self._start(connection.cut())

    def close(self, reason: str = "remote_hangup") -> None:
        self._loop.call_soon_threadsafe(self.finish, reason)

    def start(self) -> None:
        super().start()
        self._start(self._keep_time())
        if self._behaviour.chat:
            self._start(self._chat())

    def finish(self, reason: str) -> None:
        super().finish(reason)
        for task in self._tasks:
            task.cancel()

    def on_commentary(self, text: str) -> None:
        self.agent_says(text)

    def on_decision_wanted(self) -> None:
        self._start(self._delegate(self.answers))

    def _checked(self, answers: Answers | None) -> Answers:
        askers = [self.delegation, *(self.config.get("triggers") or ())]
        questions = [q for asker in askers for q in asker.get("decisions", {}).get("questions", ())]
        names = {question.get("name", "") for question in questions}
        # A client's own questions are not known until it asks them.
        unknown = set(answers or ()) - names - set(QUESTIONS)
        if unknown and self.delegation["type"] == "decisions":
            raise AvatarError(f"No question is called {min(unknown)!r}. Use {sorted(names)}.")
        if fault := misfit(questions, answers or {}):
            raise AvatarError(fault)
        return answers or {}

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        def begin() -> None:
            self._tasks.add(task := asyncio.create_task(work))
            task.add_done_callback(self._tasks.discard)
            if self.close_reason:
                task.cancel()

        self._loop.call_soon_threadsafe(begin)

    def _on_each_connection(self, act: Callable[[Connection], None]) -> None:
        for connection in self.connections[:]:
            self._loop.call_soon_threadsafe(act, connection)

    async def _until(self, moment: float) -> None:
        await asyncio.sleep(moment - self.now)

    async def _keep_time(self) -> None:
        """The sound never stops: silence is sent too, at the pace of real time."""
        for tick in itertools.count(1):
            start = self._voice.position / RATE
            await self._until(start)
            samples = self._voice.read(_TICK)
            for connection in self.connections:
                connection.send_sound(samples, start)
            if tick % _USAGE_TICKS == 0:
                self.emit("session.usage.updated", usage={"seconds": round(self.now)})
            if self.now > self._behaviour.lifetime_s:
                self.finish("expired")

    async def _say(self, line: Line) -> None:
        """Returns when the line has been spoken. Its text and reactions follow."""
        start = self.now
        if line.direction == "output":
            while self._fed_until < max(0.0, self.now - _STARVED_S):
                await asyncio.sleep(0.02)
            start = max(self._voice.end, self._voice.position / RATE)
            self._voice.add(line.sound, RATE, start)
        else:
            self.answers = line.words[-1].answers
        self._start(self._transcribe(line, start))
        await self._until(start + line.words[-1].end)

    async def _transcribe(self, line: Line, start: float) -> None:
        lag, side = self._random.uniform(*self._behaviour.text_lag_s), line.direction
        dues = [max(self._text_due[side], start + word.end + lag) for word in line.words]
        self._text_due[side] = dues[-1] + 0.001
        for word, due in zip(line.words, dues, strict=True):
            await self._until(due)
            start_ms, end_ms = (round((start + t) * 1000) for t in (word.start, word.end))
            delta = self.emit(DELTA_TYPES[side], delta=word.text, start_ms=start_ms, end_ms=end_ms)
            self._context_tokens += TOKENS_PER_DELTA
            if word is line.words[-1] or self._random.random() >= self._behaviour.merged:
                self._fire_trigger(delta, word)

    def _fire_trigger(self, delta: Json, word: Word) -> None:
        for trigger in self.config.get("triggers") or ():
            if trigger["event_type"] == delta["type"]:
                origin = {
                    "trigger_id": f"trigger_{next(self._serials)}",
                    "source_event_id": delta["event_id"],
                    "source_event_type": delta["type"],
                }
                self._start(self._decide(trigger["decisions"]["questions"], word.answers, origin))

    async def _decide(self, questions: list[Json], answers: Answers, origin: Json) -> None:
        context_tokens = self._context_tokens + count_tokens(self.items)
        await asyncio.sleep(self._random.uniform(*self._behaviour.decision_lag_s))
        if self._random.random() < self._behaviour.failed:
            message = f"Decision {origin.get('trigger_id') or origin['delegation_id']} failed."
            error = {"type": "server_error", "code": "decision_failed", "message": message}
            self.emit("error", error=error)
        else:
            result = decision(questions, answers, context_tokens)
            blank = dict.fromkeys(("delegation_id", "trigger_id", "source_event_id"))
            event = {"type": "decision.completed", "decision": result}
            self.emit("decision.event", None, event=event, **blank | origin)

    async def _user_turn(self, line: Line, delegate: bool) -> None:
        await self._say(line)
        if delegate:
            await self._delegate(line.words[-1].answers)

    async def _delegate(self, answers: Answers) -> None:
        job_id, target = f"delegation_{next(self._serials)}", self.delegation["type"]
        self._delegations.add(job_id)
        job = {"id": job_id, "type": "delegation", "target": target}
        self.emit("session.delegation.created", delegation=job, offset_ms=int(self.now * 1000))
        if target == "decisions":
            questions = self.delegation["decisions"]["questions"]
            await self._decide(questions, answers, {"delegation_id": job_id})

    async def _chat(self) -> None:
        """It cannot understand the user, but it lets them finish before its next line."""
        for line in itertools.cycle(demo_lines()):
            asked = self.now
            if line.direction == "input":
                while self._voiced_at < asked and self.now < asked + _TURN_WAIT_S:
                    await asyncio.sleep(0.05)
            await self._say(line)
            await asyncio.sleep(_TURN_END_S if line.direction == "input" else 0.3)
            while self.now < min(self._voiced_at + _TURN_END_S, asked + _LONGEST_TURN_S):
                await asyncio.sleep(0.05)
