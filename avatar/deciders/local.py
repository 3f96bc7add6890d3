"""Reactions from a small model on the CPU."""

import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING

from avatar.deciders.smoother import Reaction
from avatar.deciders.transcript import Passage, RunningTranscript
from avatar.deciders.worker import MAX_WAITING, worker
from avatar.events import Answer, Decision, Interruption, Message, Transcript
from avatar.realtime.decider import Decider
from avatar.vocabulary import NEUTRAL

if TYPE_CHECKING:
    from avatar.deciders.reader import Reader

logger = logging.getLogger(__name__)

_TOO_LATE_S = 3.0  # a reaction to words this old would seem to be about something else


class LocalDecider(Decider):
    def __init__(self, *, real_time: bool) -> None:
        self._real_time = real_time
        self.transcript = RunningTranscript()
        self._results: deque[Decision] = deque(maxlen=MAX_WAITING)
        self._stopped = False

    def route(self, event: Message) -> Iterable[Message]:
        if isinstance(event, Interruption):
            self.transcript.interrupt()
        if not isinstance(event, Transcript):
            return super().route(event)
        return (event, *self.decide(self.transcript.add(event), event.id, event.at))

    def decide(
        self,
        passage: Passage | None,
        source_id: str | None,
        at: float | None,
        *,
        changes_only: bool = False,
    ) -> Iterable[Decision]:
        """Decide about the passage that ends with `source_id`. In real time that comes later."""
        if passage is None or source_id is None or self._stopped:
            return ()
        if not self._real_time:
            return self._judge(self._reader, passage, source_id, changes_only, at)
        worker.add(self, partial(self._work, time.monotonic(), passage, source_id, changes_only))
        return ()

    def ready(self, now: float) -> Iterator[Decision]:
        while self._results:
            yield self._results.popleft()

    def close(self) -> None:
        self._stopped = True

    @cached_property
    def _reader(self) -> "Reader":
        from avatar.deciders.reader import Reader

        return Reader(may_wait=not self._real_time)

    def _work(self, arrived: float, passage: Passage, source_id: str, changes_only: bool) -> None:
        if self._stopped:
            return
        try:
            reader = self._reader
            if time.monotonic() - arrived < _TOO_LATE_S:
                self._results.extend(self._judge(reader, passage, source_id, changes_only))
            elif passage.finished and (tone := reader.read(passage).tone):  # that still holds
                self._results.append(Decision(passage.direction, source_id, {"tone": Answer(tone)}))
        except Exception as error:  # the thread serves every conversation, and must go on
            self._stopped = True
            logger.warning("The face goes on without reactions. %s", error)

    def _judge(
        self,
        reader: "Reader",
        passage: Passage,
        source_id: str,
        changes_only: bool,
        at: float | None = None,
    ) -> Iterable[Decision]:
        reading = reader.read(passage)
        answers = reading.answers()
        if changes_only:  # a gesture cannot be taken back, so it is left to whoever rules
            kept = ("expression", "intensity", "tone") if _is_news(reading.reaction) else ("tone",)
            answers = {name: answer for name, answer in answers.items() if name in kept}
        return (Decision(passage.direction, source_id, answers, at=at),) if answers else ()


def _is_news(reaction: Reaction | None) -> bool:
    return reaction is not None and reaction.is_change and reaction.expression != NEUTRAL
