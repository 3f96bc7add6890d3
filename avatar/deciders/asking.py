"""What deciders share that put each passage to something slow: a service, or the app's function."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator

from avatar.deciders.transcript import Passage, RunningTranscript
from avatar.errors import AvatarError
from avatar.events import Answer, Decision, Direction, Interruption, Message, Transcript
from avatar.realtime.decider import Decider

logger = logging.getLogger(__name__)

MAX_WAITING = 32  # sentences
MAX_WAIT_S = 3.0  # after which a sentence gives way to its side's next

Answers = dict[str, Answer]


class Refused(AvatarError):
    """Asking again would not help."""


class AskingDecider(Decider):
    """In real time it asks on threads, and a failure is reported once. Otherwise it waits."""

    by_app = False

    def __init__(self, *, real_time: bool, max_in_flight: int, rest_s: float = 0.0) -> None:
        self._real_time, self._max_in_flight, self._rest_s = real_time, max_in_flight, rest_s
        self._transcript = RunningTranscript()
        self._asked: dict[Direction, Passage] = {}
        self._answered: dict[Direction, tuple[Passage, Answers]] = {}
        self._waiting: deque[tuple[Passage, str, float]] = deque(maxlen=MAX_WAITING)
        self._results: deque[Decision] = deque(maxlen=MAX_WAITING)
        self._lock = threading.Lock()
        self._workers = 0
        self._stopped = threading.Event()
        self._warned: set[type[AvatarError]] = set()

    def ask(self, passage: Passage) -> Answers:
        """It may block, and raises `AvatarError` if it fails."""
        raise NotImplementedError

    def route(self, event: Message) -> Iterable[Message]:
        if isinstance(event, Interruption):
            self._transcript.interrupt()
        if not isinstance(event, Transcript):
            return super().route(event)
        passage = self._passage(event)
        if passage is None or event.id is None or self._stopped.is_set():
            return (event,)
        if passage == self._asked.get(event.direction):  # a sentence known ahead, at its next word
            answered, answers = self._answered.get(event.direction, (None, {}))
            known = {q: a for q, a in answers.items() if answered == passage and q != "gesture"}
        elif self._real_time:
            known = {}
            self._submit(passage, event.id)
        else:
            known = self._answer(passage)
        self._asked[event.direction] = passage
        if not known:
            return (event,)
        return (event, Decision(event.direction, event.id, known, self.by_app, at=event.at))

    def ready(self, now: float) -> Iterator[Decision]:
        while self._results:
            yield self._results.popleft()

    def close(self) -> None:
        self._stopped.set()

    def report(self, error: AvatarError) -> None:
        with self._lock:
            if not self._stopped.is_set() and type(error) not in self._warned:
                self._warned.add(type(error))
                logger.warning("The face is missing reactions. %s", error)
            if isinstance(error, Refused):
                self._stopped.set()

    def _passage(self, delta: Transcript) -> Passage | None:
        return self._transcript.add(delta)

    def _answer(self, passage: Passage) -> Answers:
        answers = self.ask(passage)
        self._answered[passage.direction] = passage, answers
        return answers

    def _submit(self, passage: Passage, source_id: str) -> None:
        with self._lock:
            # Pending deltas merge: the newest speaks for the rest of its sentence.
            for entry in list(self._waiting):
                if (entry[0].direction, entry[0].sentence) == (passage.direction, passage.sentence):
                    self._waiting.remove(entry)
            self._waiting.append((passage, source_id, time.monotonic()))
            if self._workers < self._max_in_flight:
                self._workers += 1
                threading.Thread(target=self._work, name="avatar-decisions", daemon=True).start()

    def _work(self) -> None:
        while True:
            with self._lock:
                if self._stopped.is_set() or not self._waiting:
                    self._workers -= 1
                    return
                passage, source_id, arrived = self._waiting.popleft()
                has_newer = any(each.direction == passage.direction for each, *_ in self._waiting)
            if has_newer and time.monotonic() - arrived > MAX_WAIT_S:
                continue  # or a slow decider would fall ever further behind
            try:
                if answers := self._answer(passage):
                    decision = Decision(passage.direction, source_id, answers, self.by_app)
                    self._results.append(decision)
            except AvatarError as error:
                self.report(error)
                self._stopped.wait(self._rest_s)
