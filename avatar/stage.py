"""The loop that takes any source, through a face, to any outputs."""

import time
from collections.abc import Iterator, Sequence

from avatar.events import LOOKAHEAD_S
from avatar.face import Face
from avatar.outputs import Frame, Output
from avatar.sources import RealTimeSource, Source

_LONGEST_SLEEP_S = 0.25  # the source's clock may stall, and its errors must still come out


def frames(source: Source, face: Face) -> Iterator[Frame]:
    """The frames of an open source: on its clock if it has one, otherwise as fast as taken."""
    reach = float(1 / face.fps) + LOOKAHEAD_S
    while True:
        at = _await_frame(source, face) if isinstance(source, RealTimeSource) else face.next_time
        for happening in source.take(at + reach):
            face.feed(happening)
        if source.ended_at is not None:
            face.flush()
            if max(at, face.next_time) >= source.ended_at - 1e-9:
                return
        if at >= face.next_time:
            yield face.frame(at)


def perform(source: Source, face: Face, outputs: Sequence[Output]) -> None:
    """Show an open source on open outputs, until it ends or one of them is dismissed."""
    for frame in frames(source, face):
        for output in outputs:
            output.write(frame)
        if any(output.dismissed for output in outputs):
            return


def _await_frame(source: RealTimeSource, face: Face) -> float:
    wait = face.next_time - source.now()
    if wait > 0:
        time.sleep(min(wait, _LONGEST_SLEEP_S))
    return source.now()
