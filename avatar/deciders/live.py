"""GPT-Live's own decisions, with the local decider behind them or ahead of them."""

import logging
from collections.abc import Iterable

from avatar.deciders.base import Decider
from avatar.deciders.local import LocalDecider
from avatar.reactions.wire import Decision, Delta, delta_event, read_event
from avatar.timeline import Event

logger = logging.getLogger(__name__)

_FAILURES_TO_TAKE_OVER = 3  # in a row
_RESULTS_TO_HAND_BACK = 10


class LiveDecider(Decider):
    def __init__(self, local: LocalDecider, *, local_leads: bool) -> None:
        self._local = local
        self._local_leads = local_leads
        self._failures = self._results = 0
        self._taken_over = self._announced = False

    def route(self, event: Event) -> Iterable[Event]:
        read = read_event(event.payload)
        self._watch(event, read)
        if self._taken_over:
            return self._local.route(event)
        if not isinstance(read, Delta):
            return (event,)
        if not self._local_leads or read.id is None:
            self._local.transcript.add(read, event)
            return (event,)
        # Results rank by their delta. The local one names an empty delta placed just before the
        # real one, so it outranks Live's answers about older words and yields to all the rest.
        marker = f"before_{read.id}"
        return (
            Event(delta_event(read.direction, marker, "", read.start, read.end), event.at),
            event,
            *self._local.decide(read, event, marker, changes_only=True),
        )

    def ready(self) -> Iterable[Event]:
        return self._local.ready()

    def close(self) -> None:
        self._local.close()

    def _watch(self, event: Event, read: Delta | Decision | None) -> None:
        if isinstance(read, Decision):
            self._failures, self._results = 0, self._results + 1
            self._taken_over &= self._results < _RESULTS_TO_HAND_BACK
        match event.payload:
            case {"type": "error", "error": {"code": "triggers_refused"}}:
                self._take_over("GPT-Live refused the triggers")
            case {"type": "error", "error": {"code": "decision_failed"}}:
                self._failures, self._results = self._failures + 1, 0
                if self._failures >= _FAILURES_TO_TAKE_OVER:
                    self._take_over("GPT-Live's decisions keep failing")

    def _take_over(self, reason: str) -> None:
        self._taken_over, self._results = True, 0
        if not self._announced:
            self._announced = True
            logger.warning("%s, so the local decider takes over.", reason)
