"""What the adapters share: a face that runs in real time on an event loop."""

import asyncio
import math

from avatar.base.audio import SEAM_S
from avatar.events import Samples
from avatar.face import CLOSING_S, Face


def queue_speech(face: Face, samples: Samples, rate: int) -> tuple[float, bool]:
    """When it is heard, and whether it follows on from sound that is still queued."""
    queued_until = face.speaks_until
    start = face.speak(samples, rate)
    return start, queued_until > 0 and start < queued_until + SEAM_S


class Pace:
    """Iterate it for the time to give `face.frame`, whenever a frame is due.

    Late frames are skipped, but no more than `longest_skip_s` of speech. Where sound loses time,
    the face waits for it, and makes the time up once it has nothing to say.
    """

    def __init__(self, face: Face, longest_skip_s: float = math.inf) -> None:
        self._face, self._longest_skip_s = face, longest_skip_s
        self._origin: float | None = None
        self._lost_s = 0.0

    def now(self) -> float:
        """The face's time, which starts running when it is first read."""
        clock = asyncio.get_running_loop().time()
        if self._origin is None:
            self._origin = clock - self._face.next_time
        return clock - self._origin - self._lost_s

    def follow(self, heard: float) -> None:
        """Keep to sound that has only got as far as this time."""
        self._lost_s = max(0.0, self._lost_s + self.now() - heard)

    def __aiter__(self) -> "Pace":
        return self

    async def __anext__(self) -> float:
        due = self._face.next_time
        await asyncio.sleep(due - self.now())
        if due > self._face.speaks_until + CLOSING_S:
            self._lost_s = 0.0
        elif self.now() > due + self._longest_skip_s:
            self.follow(due + self._longest_skip_s)
        return max(due, self.now())
