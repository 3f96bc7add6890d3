"""Carries each delegation from Live's request to the reply. Live waits, so every one gets one."""

import asyncio
import json
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import openai
from pydantic_core import to_jsonable_python

from avatar.agents.gpt_live.delegation import Answer, Delegation, Outcome, Request, State, Tool
from avatar.agents.gpt_live.errors import explained
from avatar.agents.gpt_live.handoff import invoke, run_tools
from avatar.agents.gpt_live.history import History
from avatar.agents.gpt_live.session import Session
from avatar.agents.gpt_live.settings import Json
from avatar.engine.reactions.wire import Delta, number
from avatar.errors import AvatarError

log = logging.getLogger(__name__)

MAX_OPEN = 32
MAX_REPLY_BYTES = 1_200  # Live takes 500 tokens
DECISION_S = 10.0

_LAST_WORDS_S = 1.5  # the longest that the transcript is known to trail the voice
_REMEMBERED = 1024
_NO_TOOLS = "No tools are connected. Answer from what you know, or say that you cannot do it."
_NO_ACTION = "No action was taken."
_FAILED = "The request failed, and may not have been carried out. Tell the user so."


@dataclass
class _Job:
    id: str
    session: Session
    offset_s: float
    opened: float = field(default_factory=time.monotonic)
    decided: asyncio.Event = field(default_factory=asyncio.Event)
    answers: object = None  # as on the wire; None if the decision failed


class Delegate:
    """With no `delegation`, a call of our own declines the work, and an attached one watches."""

    def __init__(
        self,
        delegation: Delegation | None,
        client: openai.AsyncOpenAI,
        history: History,
        connected: Callable[[], Awaitable[Session]],
        on_busy: Callable[[bool], None],
        *,
        attached: bool,
    ) -> None:
        self.delegation = delegation
        self.tokens = 0
        self._client, self._history = client, history
        self._connected, self._on_busy = connected, on_busy
        self._watching = attached and delegation is None
        self._jobs: dict[asyncio.Task[None], _Job] = {}
        self._seen: deque[tuple[Session, str]] = deque(maxlen=_REMEMBERED)
        self._heard_until = 0.0
        self._state = self._shared_state = _plain(delegation.state) if delegation else None
        self._item: tuple[Session, object] | None = None
        self._sharing = asyncio.Lock()

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def observe(self, session: Session, event: Json, delta: Delta | None) -> None:
        if delta and delta.direction == "input":
            self._heard_until = delta.end or 0.0
        match event:
            case {"type": "session.delegation.created", "delegation": {"id": str(job_id)}}:
                self._open(session, job_id, (number(event.get("offset_ms")) or 0.0) / 1000)
            case {
                "type": "decision.event",
                "delegation_id": str(job_id),
                "event": {"type": "decision.completed", "decision": dict(decision)},
            }:
                self._open(session, job_id, 0.0)
                for job in self._jobs.values():
                    if (job.session, job.id) == (session, job_id) and not self._watching:
                        job.answers = decision.get("answers")
                        job.decided.set()
            case {"type": "error", "error": {"message": str(message)}}:
                for job in self._jobs.values():
                    if job.id in (word.strip(".,:;'\"()") for word in message.split()):
                        job.decided.set()
            case {"type": "session.commentary.appended"} | {
                "event": {"type": "response.completed"}
            } if self._watching and self._jobs:
                next(iter(self._jobs.values())).decided.set()

    async def resume(self, session: Session) -> None:
        """A new session knows nothing of the state that the last one was told."""
        self._heard_until = 0.0
        if self._item and self._item[0] is not session:
            self._shared_state = None
            await self._share_state(session)

    def cancel(self) -> None:
        for task in self._jobs:
            task.cancel()

    def _open(self, session: Session, job_id: str, offset_s: float) -> None:
        if (session, job_id) in self._seen:
            return
        self._seen.append((session, job_id))
        if len(self._jobs) >= MAX_OPEN:
            if not self._watching:
                session.transport.send(_commentary(job_id, _FAILED))
            return
        job = _Job(job_id, session, offset_s)
        task = asyncio.create_task(self._watch(job) if self._watching else self._serve(job))
        task.add_done_callback(self._close)
        self._jobs[task] = job
        if len(self._jobs) == 1:
            self._on_busy(True)

    def _close(self, task: asyncio.Task[None]) -> None:
        del self._jobs[task]
        if not self._jobs:
            self._on_busy(False)

    async def _watch(self, job: _Job) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(job.decided.wait(), DECISION_S)

    async def _serve(self, job: _Job) -> None:
        try:
            outcome = await self._act(job, self.delegation) if self.delegation else None
            reply = self._accept(outcome)
        except Exception as error:
            cause = explained(error, self._client) if isinstance(error, openai.APIError) else error
            log.warning(
                "A delegation failed: %s", cause, exc_info=not isinstance(cause, AvatarError)
            )
            reply = _FAILED
        with suppress(AvatarError):  # the call has ended
            session = await self._connected()
            await self._share_state(session)
            session.transport.send(_commentary(job.id if session is job.session else None, reply))

    async def _act(self, job: _Job, delegation: Delegation) -> Outcome | None:
        answers = _read_answers(await self._decide(job, delegation))
        if not answers:
            return None
        request = Request(job.id, answers, partial(self._hand_off, job))
        handling = asyncio.ensure_future(invoke(delegation.handler, request))
        try:
            # Unlike `wait_for`, this does not wait for a handler that ignores its cancellation.
            await asyncio.wait([handling], timeout=delegation.timeout_s)
        finally:
            unfinished = handling.cancel()
        if unfinished or handling.cancelled():
            raise AvatarError(f"The handler did not finish in {delegation.timeout_s:g} s.")
        if not isinstance(outcome := handling.result(), Outcome | None):
            raise AvatarError(f"A handler returns an Outcome or None, not {outcome!r}.")
        return outcome

    async def _decide(self, job: _Job, delegation: Delegation) -> object:
        if delegation.mode == "native":
            await self._watch(job)
            return job.answers
        asked: Any = {"input": await self._conversation(job), "questions": delegation.questions}
        decision = await self._client.decisions.create(
            model=delegation.model, timeout=DECISION_S, **asked
        )
        answered = decision.to_dict(warnings=False)
        self.tokens += tokens_used(answered)
        return answered.get("answers")

    async def _hand_off(
        self, job: _Job, tools: Sequence[Tool], instructions: str, model: str
    ) -> str:
        conversation = await self._conversation(job)
        try:
            return await run_tools(self._client, conversation, tools, instructions, model)
        except openai.APIError as error:
            raise explained(error, self._client) from None

    async def _conversation(self, job: _Job) -> list[Json]:
        """A delegation has no text of its own, and the user's last words can come after it."""
        while self._heard_until < job.offset_s and time.monotonic() < job.opened + _LAST_WORDS_S:
            await asyncio.sleep(0.02)
        state = [] if self._state is None else [_state_message(self._state)]
        if not (messages := self._history.messages()):
            raise AvatarError("No transcript has come, so there is nothing to act on.")
        return state + messages

    def _accept(self, outcome: Outcome | None) -> str:
        if outcome is None:
            return _NO_ACTION if self.delegation else _NO_TOOLS
        if outcome.state is None:
            return outcome.say.strip() or _NO_ACTION
        self._state = _plain(outcome.state)
        both = f"{outcome.say} Confirmed state: {json.dumps(self._state, ensure_ascii=False)}"
        return both.strip() if len(both.encode()) <= MAX_REPLY_BYTES else outcome.say

    async def _share_state(self, session: Session) -> None:
        """Later decisions see the newest snapshot. Older ones would only cost tokens."""
        async with self._sharing:
            state, native = self._state, self.delegation and self.delegation.mode == "native"
            if not native or state is None or state == self._shared_state:
                return
            event = {"type": "decision.item.create", "item": _state_message(state)}
            try:
                item = (await session.request(event, "decision.item.created")).get("item")
            except AvatarError as error:
                log.warning("Live did not take the new state. %s", error)
                return
            if self._item and self._item[0] is session and isinstance(self._item[1], str):
                session.transport.send({"type": "decision.item.delete", "item_id": self._item[1]})
            self._item = session, item.get("id") if isinstance(item, dict) else None
            self._shared_state = state


def tokens_used(decision: object) -> int:
    match decision:
        case {"usage": {"total_tokens": int(tokens)}} | {"usage": {"input_tokens": int(tokens)}}:
            return max(0, tokens)
    return 0


def _commentary(job_id: str | None, text: str) -> Json:
    content = text.encode(errors="replace")[:MAX_REPLY_BYTES].decode(errors="ignore")
    return {"type": "session.commentary.append", "delegation_id": job_id, "content": content}


def _state_message(state: Json) -> Json:
    text = f"Current state: {json.dumps(state, ensure_ascii=False)}"
    return {
        "type": "message",
        "role": "developer",
        "content": [{"type": "input_text", "text": text}],
    }


def _plain(state: State | None) -> Json | None:
    """A deep copy, since the application may go on changing its own."""
    return None if state is None else to_jsonable_python(dict(state))


def _read_answers(answers: object) -> dict[str, Answer]:
    if not isinstance(answers, list):
        raise AvatarError("Decisions gave no answers.")
    read: dict[str, Answer] = {}
    for answer in answers:
        match answer:
            case {"type": "choice", "name": str(name), "choice": str(value) | bool(value)}:
                if value != "none":
                    read[name] = value
            case {"type": "predicate" | "score", "name": str(name)}:
                field_name = "score" if answer["type"] == "score" else "probability"
                if (amount := number(answer.get(field_name))) is not None:
                    read[name] = amount
    return read
