"""What the adapters share: a face that runs in real time on an event loop."""

import asyncio
import math

from avatar.face import Face


class Pace:
    """Iterate it for the time to give `face.frame`, whenever a frame is due.

    Late frames are skipped. After a stall of over `longest_skip_s`, time goes on where it stopped.
    """

    def __init__(self, face: Face, longest_skip_s: float = math.inf) -> None:
        self._face, self._longest_skip_s = face, longest_skip_s
        self._origin: float | None = None

    def now(self) -> float:
        """The face's time, which starts running when it is first read."""
        clock = asyncio.get_running_loop().time()
        if self._origin is None:
            self._origin = clock - self._face.next_time
        return clock - self._origin

    def __aiter__(self) -> "Pace":
        return self

    async def __anext__(self) -> float:
        due = self._face.next_time
        await asyncio.sleep(due - self.now())
        if self.now() > due + self._longest_skip_s:
            self._origin = None
        return max(due, self.now())
