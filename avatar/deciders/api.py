"""Reactions from OpenAI's Decisions endpoint, for voice stacks other than GPT-Live."""

import logging
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, cast

import openai

from avatar.agents.gpt_live.wire import read_answers
from avatar.base.openai_client import open_client
from avatar.deciders.transcript import Passage, RunningTranscript
from avatar.errors import AvatarError
from avatar.events import Answer, Decision, Message, Transcript
from avatar.realtime.decider import Decider
from avatar.vocabulary import Vocabulary

logger = logging.getLogger(__name__)

MODEL = "gpt-6-luna"
MAX_IN_FLIGHT = 2
MAX_WAITING = 32  # sentences
_REST_S = 1.0  # after a failure that may pass
_ROLES = {"input": ("assistant", "user"), "output": ("user", "assistant")}
_REMEDIES = {
    401: "The API key was not accepted. Set OPENAI_API_KEY to a valid key.",
    403: "The API key needs the permission api.decisions.write. Grant it in the key's settings.",
    404: f"There is no Decisions endpoint with {MODEL} there. Check OPENAI_BASE_URL.",
}

Answers = dict[str, Answer]


class _Refused(AvatarError):
    """Asking again would not help."""


class ApiDecider(Decider):
    def __init__(self, vocabulary: Vocabulary, *, real_time: bool) -> None:
        # In real time a late answer is of no use, and the next words ask again.
        timeout, retries = (3, 0) if real_time else (30, 2)
        self._client = open_client(
            openai.OpenAI, "use the local decider", timeout=timeout, max_retries=retries
        )
        self._vocabulary = vocabulary
        self._real_time = real_time
        self._transcript = RunningTranscript()
        self._last: tuple[Passage, Answers] | None = None
        self._waiting: deque[tuple[Passage, str]] = deque(maxlen=MAX_WAITING)
        self._results: deque[Decision] = deque(maxlen=MAX_WAITING)
        self._lock = threading.Lock()
        self._workers = 0
        self._stopped = threading.Event()
        self._warned: set[type[AvatarError]] = set()

    def route(self, event: Message) -> Iterable[Message]:
        if not isinstance(event, Transcript):
            return super().route(event)
        passage = self._transcript.add(event)
        if passage is None or event.id is None or self._stopped.is_set():
            return (event,)
        if not self._real_time:
            return (event, self._decide(passage, event.id, event.at))
        with self._lock:
            # Pending deltas merge: the newest speaks for the rest of its sentence.
            for entry in list(self._waiting):
                if (entry[0].direction, entry[0].sentence) == (passage.direction, passage.sentence):
                    self._waiting.remove(entry)
            self._waiting.append((passage, event.id))
            if self._workers < MAX_IN_FLIGHT:
                self._workers += 1
                threading.Thread(target=self._work, name="avatar-decisions", daemon=True).start()
        return (event,)

    def ready(self, now: float) -> Iterator[Decision]:
        while self._results:
            yield self._results.popleft()

    def close(self) -> None:
        self._stopped.set()
        self._client.close()

    def _work(self) -> None:
        while True:
            with self._lock:
                if self._stopped.is_set() or not self._waiting:
                    self._workers -= 1
                    return
                passage, source_id = self._waiting.popleft()
            try:
                self._results.append(self._decide(passage, source_id))
            except AvatarError as error:
                self._report(error)
                self._stopped.wait(_REST_S)

    def _report(self, error: AvatarError) -> None:
        with self._lock:
            if not self._stopped.is_set() and type(error) not in self._warned:
                self._warned.add(type(error))
                logger.warning("The face is missing reactions. %s", error)
            if isinstance(error, _Refused):
                self._stopped.set()

    def _decide(self, passage: Passage, source_id: str, at: float | None = None) -> Decision:
        last = self._last
        if last and last[0] == passage:  # a transcript file's sentence, at its next word
            answers = {name: answer for name, answer in last[1].items() if name != "gesture"}
        else:
            answers = self._ask(passage)
            self._last = passage, answers
        return Decision(passage.direction, source_id, answers, at=at)

    def _ask(self, passage: Passage) -> Answers:
        said = zip(_ROLES[passage.direction], (passage.reply_to, passage.text), strict=True)
        # The service's own words are never quoted, since they may hold the key.
        try:
            reply = self._client.decisions.with_raw_response.create(
                model=MODEL,
                input=cast(Any, [{"role": role, "content": text} for role, text in said if text]),
                questions=cast(Any, self._vocabulary.questions(passage.direction)),
            )
            return read_answers([dict(answer) for answer in reply.http_response.json()["answers"]])
        except openai.APIStatusError as error:
            if "insufficient_quota" in (error.code, error.type):
                raise _Refused("The OpenAI account's quota is used up. Add credit.") from None
            if error.status_code in _REMEDIES:
                raise _Refused(_REMEDIES[error.status_code]) from None
            fault = f"answered HTTP {error.status_code}"
        except (openai.APIError, RuntimeError):  # the latter once the client is closed
            fault = "cannot be reached"
        except (ValueError, LookupError, TypeError):
            fault = "sent no answers"
        raise AvatarError(
            f"The Decisions API {fault}. Check the network and OPENAI_BASE_URL, "
            "or use the local decider."
        )
