"""The one OpenGL context that all rigs share, and with it their shaders and textures.

A context belongs to one thread, and a window's toolkit may have its own on any of the caller's.
So this one has a thread to itself, for as long as any rig is open.
"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

from avatar.rigs.model.render.context import Graphics

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


class Studio:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rigs = 0

    @property
    def graphics(self) -> Graphics:
        """Waits for the driver to start, and raises if it did not."""
        return self._graphics.result()

    def enter(self) -> None:
        with self._lock:
            if not self._rigs:
                self._thread = ThreadPoolExecutor(1, thread_name_prefix="avatar-gl")
                self._graphics = self._thread.submit(Graphics)
            self._rigs += 1

    def run(self, work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        return self._thread.submit(work, *arguments).result()

    def leave(self) -> None:
        """Frees whatever the rig has dropped."""
        with self._lock:
            self._rigs -= 1
            if not self._graphics.exception():
                self.run(Graphics.collect if self._rigs else Graphics.release, self.graphics)
            if not self._rigs:
                self._thread.shutdown()


STUDIO = Studio()
