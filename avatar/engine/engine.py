"""Sound, events and the time go in; poses come out. No I/O, no clock.

Behaviour is decided on a 10 ms tick and at each event's own time, never at a frame's, so the same
inputs and seed give the same motion at any frame rate and however the sound is cut up, as long as
it comes in time.
"""

import heapq
import itertools
from collections import deque

from avatar.base.audio import check_rate
from avatar.base.sentences import ends_sentence
from avatar.engine.motion.animator import Animator
from avatar.engine.reactions.reconciler import Note, Reconciler, Verdict
from avatar.engine.speech.envelope import HOP_S
from avatar.engine.speech.track import DEFAULT_LIPSYNC, LIPSYNCS, Track
from avatar.errors import AvatarError
from avatar.events import (
    Busy,
    Cue,
    Decision,
    Direction,
    Event,
    Flush,
    Interruption,
    Sound,
    Transcript,
)
from avatar.pose import Pose
from avatar.vocabulary import Vocabulary

MAX_JUMP_S = 3600.0
_STEP_S = 1.0  # analysed at a time, which bounds the memory of a long jump
_MAX_NOTES = 1024


class Engine:
    def __init__(
        self,
        vocabulary: Vocabulary,
        *,
        lipsync: str = DEFAULT_LIPSYNC,
        seed: int = 0,
        calm: bool = False,
        expressiveness: float = 1.0,
    ) -> None:
        if lipsync not in LIPSYNCS:
            raise AvatarError(f"There is no lip-sync {lipsync!r}. Choose {' or '.join(LIPSYNCS)}.")
        if not (isinstance(expressiveness, int | float) and 0 <= expressiveness <= 1):
            raise AvatarError(f"Expressiveness is a number from 0 to 1, not {expressiveness!r}.")
        self.now, self.vocabulary = 0.0, vocabulary
        self.tracks: dict[Direction, Track] = {
            "input": Track(),
            "output": Track(LIPSYNCS[lipsync]()),
        }
        self._reconciler = Reconciler(vocabulary)
        self._animator = Animator(vocabulary, seed, calm, expressiveness)
        self._events: list[tuple[float, int, Transcript | Decision | Cue]] = []
        self._order = itertools.count()
        self._ticks = 0
        self._notes: deque[Note] = deque(maxlen=_MAX_NOTES)

    def feed(self, event: Event) -> None:
        """What has no time of its own happens at the last pose, so the next one shows it."""
        match event:
            case Sound():
                check_rate(event.rate)
                self.tracks[event.direction].add(event)
            case Transcript() | Decision() | Cue():
                start = event.start if isinstance(event, Cue) else None
                entry = (max(self.now, event.at or 0.0, start or 0.0), next(self._order), event)
                heapq.heappush(self._events, entry)
                self._deliver(self.now)
            case Flush():
                self.tracks["output"].flush()
            case Interruption():
                self.tracks["output"].clear()
                self._events = sorted(e for e in self._events if not isinstance(e[2], Cue))
                self._reconciler.interrupt(self.now)
                self._animator.interrupt(self.now)
            case Busy(busy):
                self._animator.turns.busy = busy

    def pose(self, now: float) -> Pose:
        """The face at `now`. A time before the last pose's gives that pose again."""
        if not now - self.now <= MAX_JUMP_S:
            raise AvatarError(
                f"Time jumped from {self.now:g} s to {now:g} s. "
                "Count seconds from the start of the conversation."
            )
        while True:
            self._advance(max(self.now, min(now, self.now + _STEP_S)))
            if self.now >= now:
                return self._animator.pose(self.now, self.tracks["output"].visemes())

    def take_notes(self) -> tuple[Note, ...]:
        """The words heard and the results judged since the last call."""
        notes = tuple(self._notes)
        self._notes.clear()
        return notes

    def _advance(self, now: float) -> None:
        user, agent = self.tracks["input"], self.tracks["output"]
        user.advance(now)
        agent.advance(now)
        while (tick := self._ticks * HOP_S) <= now:
            self._deliver(tick)
            self._release(tick)
            self._animator.tick(
                tick, user.voice(self._ticks), agent.voice(self._ticks), agent.preview(self._ticks)
            )
            self._ticks += 1
        self._deliver(now)
        self.now = now

    def _deliver(self, until: float) -> None:
        while self._events and self._events[0][0] <= until:
            at, _, event = heapq.heappop(self._events)
            if isinstance(event, Cue):
                self._animator.cue(event, at)
            else:
                self._reconciler.receive(event, at, self.tracks["output"].end)
                self._release(at)

    def _release(self, now: float) -> None:
        for note in self._reconciler.due(now):
            self._notes.append(note)
            if isinstance(note, Verdict):
                if note.outcome == "applied":
                    self._animator.react(note.direction, note.reaction, now)
            elif note.direction == "output" and note.text.strip():
                self._animator.moods.hear_word(now, ends_sentence=ends_sentence(note.text))
