"""The WebSocket that lasts as long as a visitor's call."""

import asyncio
import json
from contextlib import suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from avatar.web.access import Access
from avatar.web.dispatcher import Call, Dispatcher
from avatar.web.messages import STOP_TIMEOUT_S, Hello, Message, Reason, Refused

MAX_MESSAGE = 64 * 1024
SILENCE_S = 10.0  # the page answers a ping that goes out each second
_HELLO_S = 5.0
_MAX_UNSENT = 1024
_MAX_CANDIDATES = 32
_CLOSE_REASONS: dict[int, Reason] = {1000: "left", 1001: "left", 1012: "stopping"}


async def serve_call(socket: WebSocket, access: Access, dispatcher: Dispatcher) -> None:
    await socket.accept()
    unsent: asyncio.Queue[Message] = asyncio.Queue()

    def tell(message: Message) -> None:
        if unsent.qsize() < _MAX_UNSENT or message["type"] == "ended":
            unsent.put_nowait(message)

    try:
        hello = await _hello(socket)
        if not (user := await access.identify(socket, hello.token)):
            raise Refused("denied")
        hello.loopback &= access.is_same_machine(socket)
        call = dispatcher.admit(hello, user, tell)
    except Refused as refusal:
        dispatcher.metrics.refused.labels(refusal.reason).inc()
        tell({"type": "ended", "reason": refusal.reason})
        await _write(socket, unsent)
        return
    writing = asyncio.create_task(_write(socket, unsent))
    try:
        dispatcher.end(call, await _read(socket, call))
        with suppress(TimeoutError):  # so that a server which stops waits for the agent to close
            async with asyncio.timeout(STOP_TIMEOUT_S):
                await call.closed.wait()
                await writing
    finally:
        dispatcher.end(call, "stopping")
        writing.cancel()


async def _receive(socket: WebSocket, timeout_s: float) -> str:
    async with asyncio.timeout(timeout_s):
        message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect(message["code"])
    text: str = message.get("text") or ""
    return text if len(text) <= MAX_MESSAGE else ""


async def _hello(socket: WebSocket) -> Hello:
    try:
        return Hello.model_validate_json(await _receive(socket, _HELLO_S))
    except WebSocketDisconnect as error:
        raise Refused("left") from error
    except (TimeoutError, ValueError) as error:
        raise Refused("unsupported") from error


async def _read(socket: WebSocket, call: Call) -> Reason:
    """The page sends "pong", and its ICE candidates as SDP writes them."""
    candidates = 0
    try:
        while True:
            text = await _receive(socket, SILENCE_S)
            if text.startswith("candidate:") and candidates < _MAX_CANDIDATES:
                candidates += 1
                call.worker.send({"type": "candidate", "call": call.id, "candidate": text})
    except TimeoutError:
        return "lost"
    except WebSocketDisconnect as closed:
        return _CLOSE_REASONS.get(closed.code, "lost")


async def _write(socket: WebSocket, unsent: asyncio.Queue[Message]) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # the second, once the socket has closed
        while True:
            await socket.send_text(json.dumps(message := await unsent.get()))
            if message["type"] == "ended":
                return await socket.close()
