"""Runs the app as a program: listens, starts workers, and drains calls when told to stop."""

import asyncio
import gc
import logging
import signal
from collections.abc import Callable
from contextlib import AsyncExitStack, ExitStack
from types import FrameType

from avatar.base.asgi import listen, new_runner, serving
from avatar.base.signals import handling_stops
from avatar.errors import AvatarError
from avatar.web.access import Access
from avatar.web.app import App
from avatar.web.dispatcher import Limits, Worker
from avatar.web.processes import OpenWorker, worker_processes
from avatar.web.signalling import MAX_MESSAGE

log = logging.getLogger(__name__)


def run_server(
    opener: OpenWorker,
    access: Access,
    limits: Limits,
    *,
    port: int,
    workers: int,
    drain_s: float,
    on_ready: Callable[[int, str], None],
) -> None:
    """SIGTERM gives calls `drain_s` to finish. Ctrl-C, or a second signal, ends them at once."""

    async def serve(pool: list[Worker]) -> None:
        async with AsyncExitStack() as running:
            if not pool:
                pool += await running.enter_async_context(worker_processes(workers, opener))
            app = App(pool, access, limits)
            await running.enter_async_context(serving(app, listener, ws_max_size=MAX_MESSAGE))
            gc.freeze()  # or each full collection of the libraries' objects would stall every call
            started.set()
            on_ready(listener.getsockname()[1], pool[0].about["service"])
            if await signals.get() == signal.SIGTERM:
                log.info("Stopping. Calls have %g s to finish.", drain_s)
                waits = [asyncio.create_task(w) for w in (app.drain(drain_s), signals.get())]
                await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            await app.drain(0)

    def on_signal(number: int, frame: FrameType | None) -> None:
        if started.is_set():
            loop.call_soon_threadsafe(signals.put_nowait, number)
        else:
            raise KeyboardInterrupt

    started, signals = asyncio.Event(), asyncio.Queue[int]()
    with ExitStack() as stack:
        try:
            listener = stack.enter_context(listen(access.host, port))
        except (OSError, TypeError) as error:
            raise AvatarError(
                f"Cannot listen on {access.host} port {port}: {error}. "
                "Choose another with --port or --host."
            ) from error
        local: list[Worker] = [stack.enter_context(opener())] if workers == 1 else []
        runner = stack.enter_context(new_runner())
        loop = runner.get_loop()
        with handling_stops(on_signal):
            runner.run(serve(local))
