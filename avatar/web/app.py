"""The page, and the WebSocket that lasts as long as a visitor's call."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, Field

from avatar.agents.channel import Agent
from avatar.errors import AvatarError
from avatar.resources import asset
from avatar.rigs import DEFAULT_CHARACTER
from avatar.web.access import Access
from avatar.web.call import WebCall
from avatar.web.characters import Cast

log = logging.getLogger(__name__)

MAX_MESSAGE = 64 * 1024
HEARTBEAT_S = 6.0  # a visitor who misses a ping by half as long again has left
_HELLO_S = 5.0
_MAX_UNSENT = 256
_NEEDS_TOKEN = "This page needs its full link, with the token. Ask its owner for it."
_STOPPED = "The server has stopped."

_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/call.js": ("call.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class _Hello(BaseModel):
    sdp: str
    token: str = ""
    character: int = Field(0, ge=0)
    loopback: bool = True  # False from a browser that cannot send media to 127.0.0.1


def create_app(
    characters: Sequence[str | Path] = (DEFAULT_CHARACTER,),
    agent: Agent | None = None,
    *,
    access: Access | None = None,
    max_calls: int = 4,
    max_minutes: float = 30,
    **face_options: Any,
) -> web.Application:
    """An aiohttp app. With no `agent` it plays the demo. `face_options` are those of `Face`."""
    cast = Cast(list(characters), face_options)
    desk = CallHandler(cast, agent, access or Access(), max_calls, max_minutes)

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        desk.access.check(request)
        return await handler(request)

    app = web.Application(middlewares=[guard])
    for route, (name, kind) in _FILES.items():
        app.router.add_get(route, _file(name, kind))
    app.router.add_get("/cast", desk.describe)
    app.router.add_get("/call", desk.call)
    app.on_shutdown.append(desk.close)
    return app


def _file(name: str, kind: str) -> Callable[[web.Request], Awaitable[web.Response]]:
    text = asset(f"web/{name}").read_text(encoding="utf-8")

    async def send(request: web.Request) -> web.Response:
        return web.Response(text=text, content_type=kind, headers=_HEADERS)

    return send


class CallHandler:
    def __init__(
        self, cast: Cast, agent: Agent | None, access: Access, max_calls: int, max_minutes: float
    ) -> None:
        self.access = access
        self._cast, self._agent = cast, agent
        self._max_calls, self._max_minutes = max_calls, max_minutes
        self._lines_in_use, self._stopped = 0, False
        self._visits: set[WebCall] = set()

    async def describe(self, request: web.Request) -> web.Response:
        if not self.access.admits(request.headers.get("Authorization", "").removeprefix("Bearer ")):
            raise web.HTTPUnauthorized(text=_NEEDS_TOKEN)
        about = {"live": bool(self._agent), "local": self.access.local, "cast": self._cast.cards}
        return web.json_response(about, headers=_HEADERS)

    async def call(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(
            heartbeat=HEARTBEAT_S, max_msg_size=MAX_MESSAGE, compress=False, timeout=2
        )
        await socket.prepare(request)
        try:
            hello = await self._admit(socket)
            self._lines_in_use += 1
            try:
                await self._host(socket, hello)
            finally:
                self._lines_in_use -= 1
        except AvatarError as error:
            with suppress(ConnectionError):
                await socket.send_json({"type": "error", "text": str(error)})
        await socket.close()
        return socket

    async def close(self, app: web.Application) -> None:
        self._stopped = True
        for visit in self._visits:
            visit.end(_STOPPED)

    async def _admit(self, socket: web.WebSocketResponse) -> _Hello:
        try:
            async with asyncio.timeout(_HELLO_S):
                hello = _Hello.model_validate_json(await socket.receive_str())
        except (TimeoutError, TypeError, ValueError) as error:
            raise AvatarError('Begin with an offer, as JSON: {"sdp": "..."}.') from error
        if not self.access.admits(hello.token):
            raise AvatarError(_NEEDS_TOKEN)
        if hello.character >= len(self._cast.cards):
            raise AvatarError("There is no such character. Reload the page.")
        if self._lines_in_use >= self._max_calls:
            log.warning("A visitor was turned away: all %d lines are busy.", self._max_calls)
            raise AvatarError("All lines are busy. Try again in a moment.")
        return hello

    async def _host(self, socket: web.WebSocketResponse, hello: _Hello) -> None:
        unsent: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()

        def tell(message: dict[str, Any]) -> None:
            if unsent.qsize() < _MAX_UNSENT:
                unsent.put_nowait(message)

        try:
            face = await asyncio.to_thread(self._cast.face, hello.character)
        except AvatarError as error:
            log.warning("%s", error)
            raise AvatarError("That character cannot be loaded. Choose another.") from error
        with face:
            if self._stopped:
                raise AvatarError(_STOPPED)
            visit = WebCall(face, self._agent, tell)
            self._visits.add(visit)
            limit = asyncio.get_running_loop().call_later(
                60 * self._max_minutes, visit.end, "The call reached its time limit."
            )
            writing = asyncio.create_task(_write(socket, unsent))
            reading = asyncio.create_task(socket.receive())  # anything more is a goodbye
            reading.add_done_callback(lambda _: visit.end())
            try:
                await visit.run(hello.sdp, loopback=self.access.local and hello.loopback)
                unsent.put_nowait(None)
                await asyncio.wait([writing], timeout=1)
            finally:
                self._visits.discard(visit)
                for pending in (limit, writing, reading):
                    pending.cancel()
                await asyncio.wait([writing, reading])


async def _write(
    socket: web.WebSocketResponse, unsent: asyncio.Queue[dict[str, Any] | None]
) -> None:
    with suppress(ConnectionError):
        while message := await unsent.get():
            await socket.send_json(message)
