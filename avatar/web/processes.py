"""Workers in processes of their own. Messages cross a socket pair, as lines of JSON.

The server's own process keeps the HTTP and the WebSockets, so it alone counts calls and chooses
workers. Media goes straight between a worker and the visitor.
"""

import asyncio
import gc
import json
import logging
import multiprocessing
import signal
import socket
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, asynccontextmanager, suppress

from avatar.base.asgi import new_runner
from avatar.base.signals import handling_stops
from avatar.errors import AvatarError
from avatar.web.messages import STOP_TIMEOUT_S, Message, Send
from avatar.web.worker import REPORT_S, LocalWorker

log = logging.getLogger(__name__)

OpenWorker = Callable[[], AbstractContextManager[LocalWorker]]  # it must pickle

HUNG_S = 30.0  # of silence from a worker with calls, after which it is replaced
_LATE_S = 3 * REPORT_S  # after which it gets no more calls
_RESTART_S = 1.0
_MAX_LINE = 2**28  # the description holds a picture of each character


@asynccontextmanager
async def worker_processes(count: int, opener: OpenWorker) -> AsyncIterator[list["WorkerProcess"]]:
    workers = [WorkerProcess(opener) for _ in range(count)]
    tasks = [asyncio.create_task(worker.start()) for worker in workers]
    try:
        await asyncio.gather(*tasks)
        tasks = [asyncio.create_task(worker.supervise()) for worker in workers]
        yield workers
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await asyncio.gather(*(worker.stop(STOP_TIMEOUT_S) for worker in workers))


class WorkerProcess:
    about: Message
    costs: list[float]
    report: Send

    def __init__(self, opener: OpenWorker) -> None:
        self._opener, self._ready = opener, False
        self._calls: set[str] = set()
        self._heard_at = 0.0
        self._process: multiprocessing.process.BaseProcess | None = None
        self._writer: asyncio.StreamWriter | None = None

    @property
    def available(self) -> bool:
        return self._ready and self._silent_s() < _LATE_S

    def send(self, message: Message) -> None:
        if message["type"] == "start":
            self._heard_at = self._heard_at if self._calls else time.monotonic()
            self._calls.add(message["call"])
        if self._writer:
            _write(self._writer, message)

    async def start(self) -> None:
        ours, theirs = socket.socketpair()
        # A fork would inherit threads' locks and OpenGL.
        process = multiprocessing.get_context("spawn").Process(
            target=_work, args=(theirs, self._opener), name="avatar-worker"
        )
        # It inherits this, so Ctrl-C during its imports prints no traceback.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            with theirs:
                process.start()
        finally:
            signal.signal(signal.SIGINT, handler)
        self._process = process
        self._reader, self._writer = await asyncio.open_connection(sock=ours, limit=_MAX_LINE)
        first = await _read(self._reader) or {"error": "A worker stopped as it was starting."}
        if "error" in first:
            raise AvatarError(first["error"])
        self.about, self.costs, self._ready = first["about"], first["costs"], True

    async def supervise(self) -> None:
        while True:
            await self._relay()
            await self.stop(0)
            log.error(
                "A worker crashed or hung, with %d calls. Starting another.", len(self._calls)
            )
            self._calls.clear()
            self.report({"type": "exited"})
            while not self._ready:
                await asyncio.sleep(_RESTART_S)
                try:
                    await self.start()
                except (AvatarError, OSError) as error:
                    log.error("The new worker cannot start: %s", error)
                    await self.stop(0)

    async def stop(self, patience_s: float) -> None:
        """A worker ends its calls and exits when its socket closes."""
        ready, self._ready = self._ready, False
        if self._writer:
            self._writer.close()
            self._writer = None
        if process := self._process:
            await asyncio.to_thread(process.join, patience_s if ready else 0)
            process.kill()
            await asyncio.to_thread(process.join)

    def _silent_s(self) -> float:
        return time.monotonic() - self._heard_at if self._calls else 0.0

    async def _relay(self) -> None:
        while self._silent_s() < HUNG_S:
            with suppress(TimeoutError):
                async with asyncio.timeout(REPORT_S):
                    if (message := await _read(self._reader)) is None:
                        return
                self._heard_at = time.monotonic()
                if message["type"] == "closed":
                    self._calls.discard(message["call"])
                self.report(message)


def _write(writer: asyncio.StreamWriter, message: Message) -> None:
    if not writer.is_closing():
        writer.write(json.dumps(message).encode() + b"\n")


async def _read(reader: asyncio.StreamReader) -> Message | None:
    try:
        message: Message = json.loads(await reader.readuntil())
    except (ConnectionError, asyncio.IncompleteReadError):
        return None
    return message


def _work(pipe: socket.socket, opener: OpenWorker) -> None:
    # Terminals and systemd signal every process, but stopping is the server's to arrange.
    with pipe, handling_stops(lambda *_: None):
        try:
            with opener() as worker, new_runner() as runner:
                runner.run(_serve(pipe, worker))
        except AvatarError as error:
            pipe.sendall(json.dumps({"error": str(error)}).encode() + b"\n")


async def _serve(pipe: socket.socket, worker: LocalWorker) -> None:
    reader, writer = await asyncio.open_connection(sock=pipe, limit=_MAX_LINE)
    worker.report = lambda message: _write(writer, message)
    gc.freeze()
    _write(writer, {"about": worker.about, "costs": worker.costs})
    while message := await _read(reader):
        worker.send(message)
    with suppress(TimeoutError):
        await asyncio.wait_for(worker.close(), STOP_TIMEOUT_S)
