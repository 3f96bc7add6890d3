"""The agent's own decisions, with the local decider behind them or ahead of them."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from avatar.deciders.local import LocalDecider
from avatar.deciders.transcript import Passage
from avatar.events import DIRECTIONS, Decision, DecisionFailure, Interruption, Message, Transcript
from avatar.realtime.decider import Decider

logger = logging.getLogger(__name__)

_PATIENCE_S = 3.0  # four times the slowest result that has been reported
_FAILURES_TO_TAKE_OVER = 3  # in a row
_RESULTS_TO_HAND_BACK = 10
_CONTEXT_DELTAS = 128  # more than the local decider reads of both sides


@dataclass(slots=True)
class _Side:
    results_owed: int = 0  # by the agent, before its decisions count again
    unanswered_since: float | None = None
    latest: tuple[Passage | None, str | None] = (None, None)


class LiveDecider(Decider):
    def __init__(self, local: LocalDecider, *, local_leads: bool) -> None:
        self._local = local
        self._local_leads = local_leads
        self._sides = {direction: _Side() for direction in DIRECTIONS}
        self._failures = 0
        self._announced = False
        self._unread: deque[Transcript] = deque(maxlen=_CONTEXT_DELTAS)

    def route(self, event: Message) -> Iterable[Message]:
        match event:
            case Transcript():
                return self._route_words(event)
            case Decision(direction, _, answers):
                side = self._sides[direction]
                # An attached call may have triggers of its own, which ask about other things.
                if "expression" in answers:
                    self._failures, side.unanswered_since = 0, None
                    side.results_owed = max(0, side.results_owed - 1)
                return () if side.results_owed else (event,)
            case Interruption():
                self._catch_up()
                return self._local.route(event)
            case DecisionFailure(final=True):
                self._announced = True  # by the call, which knows why
                self._take_over(self._sides.values(), "", 1)
            case DecisionFailure():
                self._failures += 1
                if self._failures >= _FAILURES_TO_TAKE_OVER:
                    reason = "GPT-Live's decisions keep failing"
                    self._take_over(self._sides.values(), reason, _RESULTS_TO_HAND_BACK)
        return (event,)

    def ready(self, now: float) -> Iterator[Decision]:
        for side in self._sides.values():
            if side.unanswered_since is not None and now > side.unanswered_since + _PATIENCE_S:
                self._take_over([side], "GPT-Live's decisions do not come", 1)
                side.unanswered_since = None
                yield from self._local.decide(*side.latest, None)
        yield from self._local.ready(now)

    def close(self) -> None:
        self._local.close()

    def _route_words(self, words: Transcript) -> Iterable[Message]:
        side = self._sides[words.direction]
        if words.decisions == "given" and not (side.results_owed or self._local_leads):
            self._unread.append(words)  # needed only if the local decider takes over
            return (words,)
        self._catch_up()
        if side.results_owed or (words.decisions == "own" and not self._local_leads):
            side.unanswered_since = None
            return self._local.route(words)
        if (passage := self._local.transcript.add(words)) and words.decisions == "expected":
            side.latest = passage, words.id
            if side.unanswered_since is None:
                side.unanswered_since = words.at
        if not self._local_leads or words.id is None:
            return (words,)
        # Results rank by their delta. The local one names an empty delta placed just before the
        # real one, so it outranks Live's answers about older words and yields to all the rest.
        marker = replace(words, text="", id=f"before_{words.id}")
        return marker, words, *self._local.decide(passage, marker.id, words.at, changes_only=True)

    def _catch_up(self) -> None:
        while self._unread:
            self._local.transcript.add(self._unread.popleft())

    def _take_over(self, sides: Iterable[_Side], reason: str, results: int) -> None:
        for side in sides:
            side.results_owed = max(side.results_owed, results)
        if not self._announced:
            self._announced = True
            logger.warning("%s, so the local decider takes over.", reason)
