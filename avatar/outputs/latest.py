"""Pictures for a host on an event loop, drawn elsewhere so that sound never waits for one."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from avatar.outputs import Frame, Output

Picture = TypeVar("Picture")


class LatestFrame(Output):
    """Keeps only the newest frame, and draws it when asked: a slow reader costs nothing."""

    def __init__(self) -> None:
        self._frame: Frame | None = None
        self._written = asyncio.Event()
        # A thread of its own, since the loop's shared ones may all be busy with an agent's work.
        self._thread = ThreadPoolExecutor(1, "avatar-draw")

    def write(self, frame: Frame) -> None:
        self._frame = frame
        self._written.set()

    async def render(self, convert: Callable[[Frame], Picture]) -> Picture | None:
        """`convert` of the next frame, or None once this is closed."""
        await self._written.wait()
        if self.dismissed or self._frame is None:
            return None
        self._written.clear()
        return await asyncio.get_running_loop().run_in_executor(self._thread, convert, self._frame)

    def close(self) -> None:
        self.dismissed = True
        self._written.set()
        self._thread.shutdown(wait=False)
