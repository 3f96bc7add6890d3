"""Latest wins, per direction and per question.

Event ids are opaque, so a result ranks by where its source delta came in delivery order. Results
never wait for one another. One waits only for its own delta to arrive, and for the agent's words
to be heard; it is judged stale or not when that wait ends.
"""

import heapq
import itertools
from collections import OrderedDict, deque
from dataclasses import dataclass
from typing import Literal, cast

from avatar.engine.reactions.answers import Reaction, interpret
from avatar.events import DIRECTIONS, Decision, Direction, Transcript
from avatar.vocabulary import Vocabulary

MAX_DELTAS = 2048  # remembered per direction
MAX_HELD = 8192  # deltas and results that wait for their words to be heard
MAX_ORPHANS = 256  # results that wait for their delta
ORPHAN_WAIT_S = 10.0
GESTURE_DEADLINE_S = 2.0  # after its words, past which a gesture would seem to mean something else


@dataclass(frozen=True, slots=True)
class Words:
    """A delta, once its words are heard. They were said at `start`, which may be a while ago."""

    direction: Direction
    text: str
    start: float = 0.0
    end: float = 0.0


@dataclass(frozen=True, slots=True)
class Verdict:
    """What became of a result. Applied, `reaction` holds only what takes effect."""

    direction: Direction
    outcome: Literal["applied", "stale"]
    reaction: Reaction
    latency_s: float  # from its delta's arrival to its own


Note = Words | Verdict


@dataclass(slots=True)
class _Source:
    direction: Direction
    rank: int
    arrived: float
    heard_from: float
    heard_until: float
    cut_off: bool = False


class Reconciler:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._order = itertools.count()
        self._sources: dict[Direction, OrderedDict[str, _Source]] = {
            direction: OrderedDict() for direction in DIRECTIONS
        }
        self._ranks: dict[tuple[Direction, str], int] = {}
        self._orphans: deque[tuple[float, Decision]] = deque(maxlen=MAX_ORPHANS)
        self._held: list[tuple[float, int, _Source, Note]] = []

    def receive(self, event: Transcript | Decision, now: float, queued_until: float = 0.0) -> None:
        """Take an event. The agent's untimed words are heard after its sound `queued_until`."""
        if isinstance(event, Transcript):
            self._receive_delta(event, now, queued_until)
        elif source := self._sources[event.direction].get(event.source_id):
            self._receive_decision(event, source, now)
        else:
            self._orphans.append((now, event))

    def due(self, now: float) -> list[Note]:
        """The words and verdicts whose time has come, in order."""
        notes = []
        while self._held and self._held[0][0] <= now:
            _, _, source, note = heapq.heappop(self._held)
            notes.append(note if isinstance(note, Words) else self._judge(note, source, now))
        return notes

    def interrupt(self, now: float) -> None:
        """Forget the agent's unheard words, and results about them, even those still to come."""
        for source in self._sources["output"].values():
            source.cut_off |= source.heard_from > now
        self._held = sorted(entry for entry in self._held if entry[0] <= now)

    def _receive_delta(self, delta: Transcript, now: float, queued_until: float) -> None:
        sources = self._sources[delta.direction]
        if delta.id in sources:
            return
        start = end = now
        if delta.direction == "output":
            start = max(now, queued_until) if delta.start is None else delta.start
            end = max(start, start if delta.end is None else delta.end)
        source = _Source(delta.direction, next(self._order), now, start, end)
        said = start if delta.start is None else delta.start
        self._hold(Words(delta.direction, delta.text, said, max(said, delta.end or 0)), source, now)
        if delta.id is None:
            return
        sources[delta.id] = source
        if len(sources) > MAX_DELTAS:
            sources.popitem(last=False)
        while self._orphans and self._orphans[0][0] < now - ORPHAN_WAIT_S:
            self._orphans.popleft()
        for _, decision in self._orphans:
            if (decision.source_id, decision.direction) == (delta.id, delta.direction):
                self._receive_decision(decision, source, now)

    def _receive_decision(self, decision: Decision, source: _Source, now: float) -> None:
        reaction = interpret(decision.answers, self._vocabulary)
        if reaction and not source.cut_off:
            self._hold(
                Verdict(source.direction, "stale", reaction, now - source.arrived), source, now
            )

    def _hold(self, note: Note, source: _Source, now: float) -> None:
        if source.heard_from <= now or len(self._held) < MAX_HELD:
            entry = (max(now, source.heard_from), next(self._order), source, note)
            heapq.heappush(self._held, entry)

    def _judge(self, result: Verdict, source: _Source, now: float) -> Verdict:
        newest = {
            question: answer
            for question, answer in result.reaction.items()
            if source.rank > self._ranks.get((source.direction, question), -1)
        }
        if not newest:
            return result
        self._ranks.update({(source.direction, question): source.rank for question in newest})
        if now > source.heard_until + GESTURE_DEADLINE_S:
            newest.pop("gesture", None)
        return Verdict(source.direction, "applied", cast(Reaction, newest), result.latency_s)
