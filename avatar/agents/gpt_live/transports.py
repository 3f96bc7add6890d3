"""A transport carries one session's messages and sound. This file has the two on a WebSocket."""

import asyncio
import base64
import json
import logging
from collections import deque
from contextlib import suppress
from typing import Any, Protocol

import openai

# The SDK would import these two on connecting, which holds up the face and costs it a second.
import openai.resources.live.live
import websockets.asyncio.client  # noqa: F401
from websockets.exceptions import ConnectionClosed, WebSocketException

from avatar.agents.gpt_live.errors import ConnectionLost
from avatar.agents.gpt_live.settings import Json
from avatar.base.openai_client import proxy_of, unreachable
from avatar.events import Samples

# A larger message costs the connection, since the library cannot skip one.
_OPTIONS: Any = {"use_sdk_errors": True, "max_size": 2**27, "compression": None}
_OPTIONS |= {"ping_interval": 5, "ping_timeout": 10, "close_timeout": 1}  # to notice a dead peer
# At DEBUG, websockets logs the Authorization header. No configuration reaches this logger's level.
_OPTIONS["logger"] = logging.Logger("websockets.client", logging.WARNING)
_OPTIONS["logger"].parent = logging.getLogger("websockets")
_MAX_UNSENT_AUDIO = 100  # pieces of 20 ms; Live rejects a burst of over 5 s
_CLOSE_TIMEOUT_S = 2.0
_POLICY, _SERVERS_OWN = 1008, 3000  # closing codes whose reason is a refusal


class Listener(Protocol):
    def on_message(self, message: str | bytes) -> None: ...

    def on_sound(self, samples: Samples, rate: int, position: float | None) -> None: ...

    def on_lost(self) -> None: ...


class Transport(Protocol):
    prepaid_s: float  # billed for creating the session, however soon it ends

    async def open(self, listener: Listener) -> None:
        """Raises the SDK's errors, or `ConnectionLost`."""

    def send(self, event: Json) -> None: ...

    def send_sound(self, pcm: bytes) -> None: ...

    async def close(self, *, finished: bool) -> None:
        """Unless `finished`, the session may still be running, and costing money."""


class _Socket:
    """Messages cross as text: the SDK's parsing is slow, and guesses at events it does not know."""

    prepaid_s = 0.0

    def __init__(self, client: openai.AsyncOpenAI, endpoint: Any, **address: str) -> None:
        options = _OPTIONS | {"proxy": proxy_of(client)}
        self._connector = endpoint.connect(websocket_connection_options=options, **address)
        self._client = client
        self._connection: Any = None
        self._events: deque[Json] = deque()
        self._sound: deque[Json] = deque(maxlen=_MAX_UNSENT_AUDIO)
        self._unsent = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []

    async def open(self, listener: Listener) -> None:
        try:
            self._connection = await self._connector.enter()
        except (WebSocketException, ValueError) as error:
            raise ConnectionLost(unreachable(error, self._client)) from None
        self._tasks = [*map(asyncio.create_task, (self._read(listener), self._write()))]

    def send(self, event: Json) -> None:
        self._events.append(event)
        self._unsent.set()

    def send_sound(self, pcm: bytes) -> None:
        pass

    async def close(self, *, finished: bool) -> None:
        if self._connection is not None:
            with suppress(TimeoutError, WebSocketException, OSError):
                await asyncio.wait_for(self._connection.close(), _CLOSE_TIMEOUT_S)
        for task in self._tasks:
            task.cancel()

    async def _read(self, listener: Listener) -> None:
        try:
            while True:
                listener.on_message(await self._connection.recv_bytes())
        except ConnectionClosed as closed:
            frame = closed.rcvd
            if frame and frame.reason and (frame.code == _POLICY or frame.code >= _SERVERS_OWN):
                error = {"code": frame.reason, "message": frame.reason}
                listener.on_message(json.dumps({"type": "error", "error": error}))
        except (WebSocketException, OSError):
            pass
        finally:
            listener.on_lost()

    async def _write(self) -> None:
        with suppress(WebSocketException, OSError):
            while await self._unsent.wait():
                while queue := self._events or self._sound:
                    await self._connection.send_raw(json.dumps(queue.popleft()))
                self._unsent.clear()


class WebSocketTransport(_Socket):
    """A session of our own. It ends with its socket."""

    def __init__(self, client: openai.AsyncOpenAI, config: Json) -> None:
        super().__init__(client, client.live)
        self.send({"type": "session.start", "session": config})

    def send_sound(self, pcm: bytes) -> None:
        audio = base64.b64encode(pcm).decode()
        self._sound.append({"type": "session.input_audio.append", "audio": audio})
        self._unsent.set()


class Sideband(_Socket):
    """A second connection to a session that runs elsewhere."""

    def __init__(self, client: openai.AsyncOpenAI, session_id: str) -> None:
        super().__init__(client, client.live.sideband, session_id=session_id)
