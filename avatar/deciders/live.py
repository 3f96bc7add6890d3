"""GPT-Live's own decisions, with the local decider behind them or ahead of them."""

import logging
from collections.abc import Iterable

from avatar.deciders.base import Decider
from avatar.deciders.local import LocalDecider
from avatar.engine.reactions.wire import Decision, Delta, delta_event, read_event
from avatar.events import LiveEvent

logger = logging.getLogger(__name__)

_FAILURES_TO_TAKE_OVER = 3  # in a row
_RESULTS_TO_HAND_BACK = 10


class LiveDecider(Decider):
    def __init__(self, local: LocalDecider, *, local_leads: bool) -> None:
        self._local = local
        self._local_leads = local_leads
        self._failures = 0
        self._results_owed = 0  # by Live, before it rules again
        self._announced = False

    def route(self, event: LiveEvent) -> Iterable[LiveEvent]:
        read = read_event(event.payload)
        self._watch(event, read)
        if self._results_owed:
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
            LiveEvent(delta_event(read.direction, marker, "", read.start, read.end), event.at),
            event,
            *self._local.decide(read, event, marker, changes_only=True),
        )

    def ready(self) -> Iterable[LiveEvent]:
        return self._local.ready()

    def close(self) -> None:
        self._local.close()

    def _watch(self, event: LiveEvent, read: Delta | Decision | None) -> None:
        # An attached call may have triggers of its own, which ask about other things.
        if isinstance(read, Decision) and "expression" in read.answers:
            self._failures, self._results_owed = 0, max(0, self._results_owed - 1)
        match event.payload:
            case {"type": "error", "error": {"code": "triggers_refused"}}:
                self._take_over("GPT-Live refused the triggers", results=1)
            case {"type": "error", "error": {"code": "decision_failed"}}:
                self._failures += 1
                if self._results_owed or self._failures >= _FAILURES_TO_TAKE_OVER:
                    self._take_over("GPT-Live's decisions keep failing", _RESULTS_TO_HAND_BACK)

    def _take_over(self, reason: str, results: int) -> None:
        self._results_owed = results
        if not self._announced:
            self._announced = True
            logger.warning("%s, so the local decider takes over.", reason)
