"""The one frame loop: from any source, through a face, on a thread or on an event loop."""

import math
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from typing import Protocol

from avatar.events import CLOSING_S, LOOKAHEAD_S, Event
from avatar.face import Face
from avatar.outputs import Frame, Output
from avatar.realtime.clock import Clock
from avatar.sources import RealTimeSource, Source

_LONGEST_SLEEP_S = 0.25  # the source's clock may stall, and its errors must still come out
_EARLY_S = 0.001  # a timer may wake this much too soon


class Events(Protocol):
    """A `Source` or a `Channel`."""

    ended_at: float | None

    def take(self, until: float) -> Iterable[Event]: ...


class Stage:
    """Decides what each turn of the loop does. It is told the time, and never sleeps."""

    def __init__(self, face: Face, source: Events | None = None) -> None:
        self.face, self.source, self.ended = face, source, False
        self._reach_s = float(1 / face.fps) + LOOKAHEAD_S
        if isinstance(source, Source):
            face.report_app_decisions(source.keep)

    def wait_s(self, now: float) -> float:
        return min(max(0.0, self.face.next_time - now), _LONGEST_SLEEP_S)

    def step(self, now: float) -> Frame | None:
        """The frame that is due, if one is and the source has not ended."""
        face, source = self.face, self.source
        if source:
            for event in source.take(now + self._reach_s):
                face.feed(event)
            if source.ended_at is not None:
                face.flush()
                self.ended = max(now, face.next_time) >= source.ended_at - 1e-9
        return None if self.ended or now < face.next_time - _EARLY_S else face.frame(now)


def frames(source: Source, face: Face) -> Iterator[Frame]:
    """The frames of an open source: on its clock if it has one, otherwise as fast as taken."""
    stage = Stage(face, source)
    clock = source.now if isinstance(source, RealTimeSource) else lambda: face.next_time
    while not stage.ended:
        if wait_s := stage.wait_s(clock()):
            time.sleep(wait_s)
        if frame := stage.step(clock()):
            yield frame


def perform(source: Source, face: Face, outputs: Sequence[Output]) -> None:
    """Show an open source on open outputs, until it ends or one of them is dismissed."""
    for frame in frames(source, face):
        for output in outputs:
            output.write(frame)
        if any(output.dismissed for output in outputs):
            return


class AsyncStage(Stage):
    """Iterate it for each frame as it falls due, on the running event loop.

    Late frames are skipped, but no more than `longest_skip_s` of speech. Where sound loses time,
    the face waits for it, and makes the time up once it has nothing to say.
    """

    def __init__(
        self, face: Face, source: Events | None = None, longest_skip_s: float = math.inf
    ) -> None:
        import asyncio

        super().__init__(face, source)
        self.clock = Clock(lambda: asyncio.get_running_loop().time(), face.next_time)
        self._longest_skip_s, self._sleep = longest_skip_s, asyncio.sleep

    async def __aiter__(self) -> AsyncIterator[Frame]:
        while not self.ended:
            due = self.face.next_time
            await self._sleep(self.wait_s(self.clock.now()))
            if due > self.face.speaks_until + CLOSING_S:
                self.clock.release()
            elif self.clock.now() > due + self._longest_skip_s:
                self.clock.hold(due + self._longest_skip_s)
            if frame := self.step(self.clock.now()):
                yield frame
