"""The stand-in's HTTP and WebSocket endpoints."""

import asyncio
import json
import random
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, suppress
from typing import Any, Self

import openai
from openai.types import Decision, DecisionCreateParams
from openai.types.live import LiveCreateParams
from openai.types.responses import Response
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket

from avatar.agents.gpt_live.settings import RATE, Json
from avatar.base.asgi import listen, serving
from avatar.base.loop_thread import LoopThread
from avatar.errors import AvatarError
from avatar.live.standin.behaviour import Behaviour, count_tokens, decision, misfit
from avatar.live.standin.connections import Connection, RtcConnection, SocketConnection
from avatar.live.standin.lines import demo_lines
from avatar.live.standin.protocol import MAX_KEPT
from avatar.live.standin.schema import PRIMARY_EVENTS, Rejection, check, check_event
from avatar.live.standin.session import StandInSession

KEY = "stand-in-key"

Step = str | Mapping[str, Mapping[str, Any]]  # a final answer, or tools' arguments by name
Endpoint = Callable[[Any], Awaitable[Any]]

_STANDBY_FIELDS = ("wake_policy", "idle_timeout_s")  # accepted, but not reported or acted on


class StandIn:
    """GPT-Live, Decisions and Responses on loopback, on a thread of its own. Open it with `with`.

    `faults` lists each breach of the protocol, `requests` each HTTP request's path and body, and
    `responses` takes the steps that Responses is to give, in order.
    """

    def __init__(self, behaviour: Behaviour | None = None, *, port: int = 0) -> None:
        self.behaviour = behaviour or Behaviour()
        self.sessions: list[StandInSession] = []
        self.faults: list[str] = []
        self.requests: deque[tuple[str, Json]] = deque(maxlen=MAX_KEPT)
        self.responses: deque[Step] = deque()
        self._port, self._background = port, LoopThread("avatar-stand-in")
        self._open_calls: dict[str | None, set[str]] = {None: set()}  # by response
        self._serving = AsyncExitStack()
        self._listeners: set[asyncio.Task[None]] = set()

    @property
    def base_url(self) -> str:
        return f"http://127.0.0.1:{self._port}/v1"

    @property
    def session(self) -> StandInSession:
        """The newest."""
        return self.sessions[-1]

    def client(self) -> openai.AsyncOpenAI:
        """It uses no proxy, and keeps no connection open, so it need not be closed."""
        http = openai.DefaultAsyncHttpxClient(trust_env=False, headers={"Connection": "close"})
        return openai.AsyncOpenAI(api_key=KEY, base_url=self.base_url, http_client=http)

    def __enter__(self) -> Self:
        if self.behaviour.chat:
            demo_lines()
        self._background.__enter__()
        try:
            self._background.submit(self._start()).result()
        except OSError as error:
            self._background.__exit__()
            raise AvatarError(f"Cannot listen on port {self._port}. Choose another.") from error
        return self

    def __exit__(self, *error: object) -> None:
        self._background.submit(self._stop()).result()
        self._background.__exit__()

    async def _start(self) -> None:
        routes = [
            Route("/v1/live/sessions", self._guarded(self._webrtc), methods=["POST"]),
            WebSocketRoute("/v1/live/sessions", self._guarded(self._websocket)),
            WebSocketRoute("/v1/live/sessions/{id}/attach", self._guarded(self._sideband)),
            Route("/v1/decisions", self._guarded(self._decisions), methods=["POST"]),
            Route("/v1/responses", self._guarded(self._responses), methods=["POST"]),
        ]
        listener = listen("127.0.0.1", self._port)
        self._port = listener.getsockname()[1]
        await self._serving.enter_async_context(serving(Starlette(routes=routes), listener))

    async def _stop(self) -> None:
        for session in self.sessions:
            for connection in session.connections[:]:
                await connection.cut()
        await self._serving.aclose()

    def _guarded(self, endpoint: Endpoint) -> Endpoint:
        async def guarded(request: Request | WebSocket) -> Any:
            try:
                if request.headers.get("Authorization") != f"Bearer {KEY}":
                    raise Rejection("invalid_api_key", "Incorrect API key provided.", status=401)
                if not self.behaviour.available:
                    raise Rejection("unavailable", "The server is overloaded.", status=503)
                return await endpoint(request)
            except Rejection as rejection:
                refusal = JSONResponse(self._refuse(rejection), rejection.status)
            if isinstance(request, WebSocket):
                await request.send_denial_response(refusal)
            return refusal

        return guarded

    def _refuse(self, rejection: Rejection) -> Json:
        if rejection.status == 400:
            self.faults.append(str(rejection))
        return {"error": rejection.error}

    async def _body(self, request: Request, kind: Any) -> Json:
        try:
            body: Json = await request.json()
        except ClientDisconnect:
            raise Rejection("cancelled", "The client has gone.", status=499) from None
        except ValueError:
            raise Rejection("invalid_json", "The body is not JSON.") from None
        self.requests.append((request.url.path, body))
        await asyncio.to_thread(check, body, kind)  # the first check of a kind is slow
        return body

    def _add(self, config: Json, connection: Connection) -> StandInSession:
        session_id = f"sess_{len(self.sessions) + 1}"
        self.sessions.append(
            StandInSession(session_id, config, connection, self.behaviour, self.faults)
        )
        return self.session

    async def _webrtc(self, request: Request) -> JSONResponse:
        body = await self._body(request, LiveCreateParams)
        config = {k: v for k, v in body["session"].items() if k not in _STANDBY_FIELDS}
        self.behaviour.admit(config)
        if "m=audio" not in (offer := body["transport"]["sdp"]) or "m=application" not in offer:
            raise Rejection("invalid_offer", "The offer needs audio and a data channel.")
        connection = RtcConnection(self.behaviour)
        session = self._add(config, connection)

        def opened(channel: Any) -> None:
            channel.on("message", lambda message: session.receive(message, connection))
            channel.on("close", lambda: session.finish("connection_lost"))
            self._listeners.add(task := asyncio.create_task(connection.listen(session.hear)))
            task.add_done_callback(self._listeners.discard)
            session.start()

        transport = {"type": "webrtc", "sdp": await connection.answer(offer, opened)}
        return JSONResponse(
            {"session": {"id": session.id}, "transport": transport}, status_code=201
        )

    async def _websocket(self, socket: WebSocket) -> None:
        if socket.query_params:
            raise Rejection("unknown_parameter", "This address takes no query.")
        await socket.accept()
        connection = SocketConnection(self.behaviour, socket, "websocket")
        try:
            config = self._admit_start(await connection.receive())
        except Rejection as rejection:
            connection.send(
                json.dumps({"type": "error", "event_id": "e", **self._refuse(rejection)})
            )
            connection.send(None)
            await connection.done
            return
        session = self._add(config, connection)
        session.start()
        await _read(session, connection)
        session.finish("connection_lost")

    def _admit_start(self, message: object) -> Json:
        start = None
        with suppress(ValueError, TypeError):
            start = json.loads(message)  # type: ignore[arg-type]
        event = check_event(start, PRIMARY_EVENTS)
        if event["type"] != "session.start":
            raise Rejection("invalid_event", "The first event must be session.start.")
        config: Json = event["session"]
        if config.get("client"):
            raise Rejection("invalid_value", "Only WebRTC has filters.", "session.client")
        pcm = {"type": "audio/pcm", "rate": RATE}
        if (config.get("audio") or {}).get("format", pcm) != pcm:
            raise Rejection("invalid_value", "The stand-in has only PCM at 24 kHz.", "audio.format")
        self.behaviour.admit(config)
        return config

    async def _sideband(self, socket: WebSocket) -> None:
        running = {s.id: s for s in self.sessions if s.transport == "webrtc" and not s.close_reason}
        if (session := running.get(socket.path_params["id"])) is None:
            raise Rejection("session_not_found", "No such session is running.", status=404)
        await socket.accept()
        session.connections.append(
            connection := SocketConnection(self.behaviour, socket, "sideband")
        )
        await _read(session, connection)
        session.connections.remove(connection)
        connection.send(None)

    async def _decisions(self, request: Request) -> JSONResponse:
        self.behaviour.admit_decisions(body := await self._body(request, DecisionCreateParams))
        await asyncio.sleep(random.uniform(*self.behaviour.decision_lag_s))
        answers = self.session.answers if self.sessions else {}
        if fault := misfit(body["questions"], answers):
            raise Rejection("invalid_script", fault)
        check(result := decision(body["questions"], answers, count_tokens(body["input"])), Decision)
        return JSONResponse(result)

    async def _responses(self, request: Request) -> JSONResponse:
        body = await self._body(request, ResponseCreateParamsNonStreaming)
        self.behaviour.admit_responses(body)
        items = body["input"] if isinstance(body.get("input"), list) else []
        returned = {item["call_id"] for item in items if item.get("type") == "function_call_output"}
        called = {item["call_id"] for item in items if item.get("type") == "function_call"}
        if returned != called | self._open_calls.get(body.get("previous_response_id"), set()):
            raise Rejection("invalid_value", "Give one output for each tool call.", "input")
        response_id = f"resp_{len(self._open_calls)}"
        output = _output(self.responses.popleft() if self.responses else "Done.", response_id)
        self._open_calls[response_id] = {item["call_id"] for item in output if "call_id" in item}
        response = {
            "id": response_id,
            "object": "response",
            "created_at": time.time(),
            "status": "completed",
            "model": body.get("model", ""),
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": body.get("tools", []),
        }
        await asyncio.to_thread(check, response, Response)
        return JSONResponse(response)


async def _read(session: StandInSession, connection: SocketConnection) -> None:
    while (message := await connection.receive()) is not None:
        if not session.close_reason:
            session.receive(message, connection)


def _output(step: Step, response_id: str) -> list[Json]:
    if isinstance(step, str):
        text = {"type": "output_text", "text": step, "annotations": []}
        message = {"type": "message", "role": "assistant", "status": "completed"}
        return [message | {"id": f"{response_id}_message", "content": [text]}]
    return [
        {
            "type": "function_call",
            "call_id": f"{response_id}_{name}",
            "name": name,
            "arguments": json.dumps(arguments),
        }
        for name, arguments in step.items()
    ]
