"""Carries each delegation from Live's request to the reply. Live waits, so every one gets one."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

import openai

from avatar.agents.gpt_live.delegation import Answer, Delegation, Outcome, Request
from avatar.agents.gpt_live.errors import explained
from avatar.agents.gpt_live.handoff import invoke
from avatar.agents.gpt_live.history import History
from avatar.agents.gpt_live.job import DECISION_S, Job
from avatar.agents.gpt_live.request_text import RequestText
from avatar.agents.gpt_live.session import Session
from avatar.agents.gpt_live.settings import Json, context_event, text_message
from avatar.agents.gpt_live.state import SharedState
from avatar.agents.gpt_live.usage import tokens_used
from avatar.agents.gpt_live.wire import number
from avatar.errors import AvatarError
from avatar.events import Transcript

log = logging.getLogger(__name__)

MAX_OPEN = 32

_ACKNOWLEDGEMENT_S = 60.0  # well over the time that it takes to notice a dead connection
_HAND_OFF_SHARE = 0.9  # of a handler's time, so that it can still report what it did
_REMEMBERED = 1024
_WAIT = "After you delegate, wait for the app to report the result before you describe it."
_UNDER_WAY = (
    "The app already has the user's last request. Do not delegate it again: a report is due."
)
_REPORTED = "The app has already reported on the user's last request:"
_NO_TOOLS = "No tools are connected. Answer from what you know, or say that you cannot do it."
_NO_ACTION = "No action was taken."
_HANDLED = "The app has handled the request."
_FAILED = "The request failed, and may not have been carried out. Tell the user so."
_PARTLY_FAILED = (
    "Tell the user what was done, as the current state shows, and that the rest failed."
)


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
        self.delegation, self._client, self._history = delegation, client, history
        self._connected, self.tokens = connected, 0
        native = delegation is not None and delegation.mode == "native"
        self.state = SharedState(delegation.state if delegation else None, native=native)
        self._text, self._last_offset_s = RequestText(), 0.0
        self._on_busy, self._attached = on_busy, attached
        self._watching = attached and delegation is None
        self._jobs: list[Job] = []  # those with no reply yet
        self._tasks: set[asyncio.Task[None]] = set()  # until their replies are acknowledged
        self._unspoken: str | None = None  # a reply that Live has taken, and not yet begun to say
        self._seen: deque[tuple[Session, str]] = deque(maxlen=_REMEMBERED)

    def begin_session(self, instructions: str | None) -> Json:
        """The parts of the next session's configuration. Its timeline starts again."""
        self._text, self._last_offset_s = RequestText(), 0.0
        history = self._history.session_input()
        if self.delegation is None:
            return {"input": history}
        if self._unspoken:
            history.append(text_message(f"{_REPORTED} {self._unspoken}"))
        if self._tasks:
            history.append(text_message(_UNDER_WAY))
        return {
            "instructions": f"{instructions or ''}\n\n{_WAIT}".strip(),
            "delegation": self.delegation.config(),
            "input": history,
        }

    async def run(self) -> None:
        """Until it is cancelled, and all open work with it."""
        try:
            await self.state.keep_sending(self._connected)
            await asyncio.Future()
        finally:
            for task in self._tasks:
                task.cancel()

    def observe(self, session: Session, event: Json, delta: Transcript | None) -> None:
        if delta and delta.direction == "input":
            self._text.add(delta)
        elif delta:
            self._unspoken = None
        match event:
            case {"type": "session.delegation.created", "delegation": {"id": str(job_id)}}:
                self._open(session, job_id, (number(event.get("offset_ms")) or 0.0) / 1000)
            case {
                "type": "decision.event",
                "delegation_id": str(job_id),
                "event": {"type": "decision.completed", "decision": dict(decision)},
            }:
                self._open(session, job_id, session.age_s)
                for job in self._jobs:
                    if (job.session, job.id) == (session, job_id) and not self._watching:
                        job.answers = decision.get("answers")
                        job.decided.set()
            case {"type": "error", "error": {"message": str(message)}}:
                for job in self._jobs:
                    if job.id in (word.strip(".,:;'\"()") for word in message.split()):
                        job.decided.set()
            case {"type": "session.commentary.appended"} | {
                "event": {"type": "response.completed"}
            } if self._watching and self._jobs:
                self._jobs[0].decided.set()

    def _open(self, session: Session, job_id: str, offset_s: float) -> None:
        if (session, job_id) in self._seen:
            return
        self._seen.append((session, job_id))
        if len(self._jobs) >= MAX_OPEN:
            if not self._watching:
                session.transport.send(context_event("commentary", _FAILED, job_id))
            return
        words = partial(self._text.whole, offset_s, self._last_offset_s, time.monotonic())
        job = Job(job_id, session, words, self._connected, self._client, self._history, self.state)
        self._jobs.append(job)
        self._last_offset_s = offset_s
        self._tasks.add(task := asyncio.create_task(self._serve(job)))
        task.add_done_callback(self._tasks.discard)
        if len(self._jobs) == 1:
            self._on_busy(True)

    async def _serve(self, job: Job) -> None:
        try:
            if self._watching:
                await job.until_decided()
                return
            reply = await self._reply(job, self.delegation) if self.delegation else _NO_TOOLS
        finally:
            job.replied = True
            self._jobs.remove(job)
            if not self._jobs:
                self._on_busy(False)
        with suppress(AvatarError):  # the call has ended
            while not await self._deliver(job, reply, await self._connected()):
                pass

    async def _reply(self, job: Job, delegation: Delegation) -> str:
        try:
            outcome = await self._act(job, delegation)
        except Exception as error:
            log.warning(
                "A delegation failed: %s", error, exc_info=not isinstance(error, AvatarError)
            )
            if not (self.state.refresh() or job.published):
                return _FAILED
            self.state.tell_voice()
            return _PARTLY_FAILED
        if outcome and outcome.state is not None:
            self.state.publish(outcome.state, read_after=job.read_after)
        if job.published or (outcome and outcome.state is not None):
            self.state.tell_voice()
        if outcome is None and not job.published:
            return _NO_ACTION
        return str((outcome and outcome.say) or "").strip() or _HANDLED

    async def _deliver(self, job: Job, reply: str, session: Session) -> bool:
        """False if the session was lost before it acknowledged the reply."""
        await self.state.send(session)
        job_id = job.id if session is job.session or self._attached else None
        event = context_event("commentary", reply, job_id)
        try:
            await session.request(event, "session.commentary.appended", _ACKNOWLEDGEMENT_S)
        except AvatarError as error:
            if session.over.is_set():
                return False
            log.warning("Live did not take a delegation's reply. %s", error)
        self._unspoken = event["content"]
        return True

    async def _act(self, job: Job, delegation: Delegation) -> Outcome | None:
        answers = _read_answers(await self._decide(job, delegation))
        if not answers:
            return None
        job.deadline = time.monotonic() + delegation.timeout_s * _HAND_OFF_SHARE
        handling = asyncio.ensure_future(invoke(delegation.handler, Request(job.id, answers, job)))
        try:
            # Unlike `wait_for`, this does not wait for a handler that ignores its cancellation.
            await asyncio.wait([handling], timeout=delegation.timeout_s)
        finally:
            unfinished = handling.cancel()
        if unfinished:
            raise AvatarError(f"The handler did not finish in {delegation.timeout_s:g} s.")
        if handling.cancelled():
            raise AvatarError("The handler awaited a task that had been cancelled.")
        if not isinstance(outcome := handling.result(), Outcome | None):
            raise AvatarError(f"A handler returns an Outcome or None, not {outcome!r}.")
        return outcome

    async def _decide(self, job: Job, delegation: Delegation) -> object:
        if delegation.mode == "native":
            await job.until_decided()
            return job.answers
        asked: Any = {"input": await job.conversation(), "questions": delegation.questions}
        try:
            decision = await self._client.decisions.create(
                model=delegation.model, timeout=DECISION_S, **asked
            )
        except openai.APIError as error:
            raise explained(error, self._client, "Decisions") from None
        answered = decision.to_dict(warnings=False)
        self.tokens += tokens_used(answered)
        return answered.get("answers")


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
