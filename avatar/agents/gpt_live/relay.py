"""The one path from any transport to the face: Live's sound and events, on the caller's clock."""

from collections import deque
from collections.abc import Callable

from avatar.agents.gpt_live.playout import Playout
from avatar.agents.gpt_live.settings import Json
from avatar.engine.reactions.wire import Delta, read_event
from avatar.events import LOOKAHEAD_S, Direction, Event, LiveEvent, Samples, Sound

MAX_WAITING = 50_000  # happenings that nobody has taken

_USER_SLACK_S = 0.15
_USER_BACKLOG_S = 0.5
_LONGEST_FRAME_S = 1.0


class Relay:
    """`take` may be called from any one thread, and the rest from the call's loop."""

    def __init__(
        self,
        clock: Callable[[], float],
        play: Callable[[Sound], object] | None,
        lead_s: float,
        *,
        attached: bool,
    ) -> None:
        self.playout = Playout(joined_late=attached)
        self._clock, self._play, self._lead_s = clock, play, lead_s
        self._waiting: deque[Event] = deque(maxlen=MAX_WAITING)
        self._frame_s = 0.0
        self._prefix = ""
        self._user_end = 0.0

    def begin(self, serial: int) -> None:
        """A new session may use the last one's ids again, which would pass for repeats."""
        self._prefix = f"{serial}:" if serial else ""
        self.playout.restart(self._clock())

    def put(self, happening: Event) -> None:
        self._waiting.append(happening)

    def take(self, until: float | None) -> list[Event]:
        if until is not None:
            # A frame takes its sound with it, so new sound must start a whole frame ahead.
            self._frame_s = min(until - self._clock() - LOOKAHEAD_S, _LONGEST_FRAME_S)
        return [self._waiting.popleft() for _ in range(len(self._waiting))]

    def sound(
        self, direction: Direction, samples: Samples, rate: int, position: float | None
    ) -> None:
        now = self._clock()
        if direction == "input":
            self._user_sound(samples, rate, now)
            return
        floor_s = max(self._lead_s, self._frame_s)
        for sound in self.playout.place(samples, rate, now, floor_s, position):
            if self._play:
                self._play(sound)
            self.put(sound)

    def event(self, event: Json) -> Delta | None:
        """Pass an event on. Returns it as a delta, in the session's own times, if it is one."""
        if event["type"] == "session.started":
            self.playout.origin = self._clock()
        read = read_event(event)
        if isinstance(read, Delta):
            event = event | self._times(read)
            if read.id is not None:
                event["event_id"] = self._prefix + read.id
        elif read is not None:
            event = event | {"source_event_id": self._prefix + read.source_id}
        self.put(LiveEvent(event))
        return read if isinstance(read, Delta) else None

    def _times(self, delta: Delta) -> Json:
        if delta.start is None:
            return {}
        now, start = self._clock(), delta.start
        end = start if delta.end is None else delta.end
        if delta.direction == "output":
            start, end = self.playout.words(start, end, now)
        else:
            start, end = (min(now, self.playout.origin + t) for t in (start, end))
        return {"start_ms": round(start * 1000), "end_ms": round(end * 1000)}

    def _user_sound(self, samples: Samples, rate: int, now: float) -> None:
        """A sideband reflects the user untimed. Nobody hears it here, so a backlog is dropped."""
        length = len(samples) / rate
        if self._user_end < now - length - _USER_SLACK_S:
            self._user_end = now - length
        if self._user_end < now + _USER_BACKLOG_S:
            self.put(Sound("input", samples, rate, self._user_end))
            self._user_end += length
