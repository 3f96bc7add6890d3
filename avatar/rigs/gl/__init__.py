"""The one OpenGL context that all rigs share, and with it their shaders and textures.

A context belongs to one thread, and a window's toolkit may have its own on any of the caller's.
So this one has a thread to itself. It is never closed, since moderngl leaks with each new one.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar, TypeVarTuple

from avatar.errors import AvatarError
from avatar.rigs.gl.context import GLContext

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

CLOSED = "This face is closed. Use a frame's pixels before closing it."


class GLThread:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="avatar-gl")
        self._lock = threading.Lock()
        self._context: Future[GLContext] | None = None
        self._pid: int | None = None

    def start(self) -> Future[GLContext]:
        """Starts the driver, unless that has been done."""
        self._pid = self._pid or os.getpid()
        if self._pid != os.getpid():  # a fork copies neither this thread nor the driver's
            raise AvatarError("OpenGL does not survive a fork. Start processes with 'spawn'.")
        with self._lock:
            self._context = self._context or self._thread.submit(GLContext)
            return self._context

    @property
    def context(self) -> GLContext:
        """Waits for the driver to start, and raises if it did not."""
        return self.start().result()

    def run(self, work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        self.start()
        return self._thread.submit(work, *arguments).result()

    def collect(self) -> None:
        """Frees what rigs have dropped, unless an exit or a fork has ended the thread."""
        with suppress(RuntimeError, AvatarError):
            self.run(self.context.collect)


GL_THREAD = GLThread()
