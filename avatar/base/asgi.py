"""Serving an ASGI app with uvicorn, on the running loop, with signals left to the caller."""

import asyncio
import logging
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Any

import uvicorn

_OPTIONS: dict[str, Any] = {
    "lifespan": "off",
    "log_config": None,  # logging is the program's to set up
    "server_header": False,
    "date_header": False,
    "ws_per_message_deflate": False,
    "ws_ping_interval": None,
    "timeout_graceful_shutdown": 2,
}


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stop = asyncio.Event()

    def capture_signals(self) -> Any:
        return nullcontext()

    async def main_loop(self) -> None:
        await self.stop.wait()


def _has_no_key(record: logging.LogRecord) -> bool:
    """At DEBUG, each header of a WebSocket's handshake is logged."""
    return not record.getMessage().lower().startswith("< authorization:")


def new_runner() -> asyncio.Runner:
    """On uvloop where it runs. A call's packets wake the loop over 200 times a second."""
    if sys.platform == "win32":
        return asyncio.Runner()
    import uvloop

    return asyncio.Runner(loop_factory=uvloop.new_event_loop)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")


@asynccontextmanager
async def serving(app: Any, listener: socket.socket, **options: Any) -> AsyncIterator[None]:
    """`options` are those of `uvicorn.Config`. Leaving the block closes the listener."""
    logging.getLogger("uvicorn.error").addFilter(_has_no_key)
    server = _Server(uvicorn.Config(app, **_OPTIONS | options))
    running = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.stop.set()
        await asyncio.wait([running], timeout=0.01)
        if not (server.server_state.tasks or server.server_state.connections):
            running.cancel()  # it would pause even so
        await asyncio.wait([running])
