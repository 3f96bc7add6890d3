"""The one OpenGL context that all rigs share, and with it their shaders and textures.

A context belongs to one thread, and a window's toolkit may have its own on any of the caller's.
So this one has a thread to itself. It is never closed, since moderngl leaks with each new one.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar, TypeVarTuple

from avatar.rigs.model.render.context import Graphics

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


class Studio:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="avatar-gl")
        self._lock = threading.Lock()
        self._graphics: Future[Graphics] | None = None

    def start(self) -> Future[Graphics]:
        """Starts the driver, unless that has been done."""
        with self._lock:
            self._graphics = self._graphics or self._thread.submit(Graphics)
            return self._graphics

    @property
    def graphics(self) -> Graphics:
        """Waits for the driver to start, and raises if it did not."""
        return self.start().result()

    def run(self, work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        return self._thread.submit(work, *arguments).result()

    def collect(self) -> None:
        """Frees what rigs have dropped, unless Python is exiting and has ended the thread."""
        with suppress(RuntimeError):
            self.run(self.graphics.collect)


STUDIO = Studio()
