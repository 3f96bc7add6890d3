"""One session as the server sees it: the protocol's rules, and its replies."""

import base64
import itertools
import json
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from avatar.agents.gpt_live.settings import RATE, Json
from avatar.base.audio import Resampler
from avatar.base.pcm import PcmDecoder
from avatar.events import Samples
from avatar.live.standin.behaviour import Behaviour
from avatar.live.standin.connections import Connection, encoded
from avatar.live.standin.schema import (
    PRIMARY_EVENTS,
    SERVER_EVENTS,
    SIDEBAND_EVENTS,
    Rejection,
    check_event,
)

MAX_KEPT = 10_000  # events in each direction

_VOICE_LEVEL = 0.01
_MAX_BURST_S = 5.0
_MAX_CONTEXT = 2_000  # characters: about 500 tokens


class Protocol:
    """Runs on the stand-in's loop. Any thread may read its public attributes."""

    def __init__(
        self,
        session_id: str,
        config: Json,
        connection: Connection,
        behaviour: Behaviour,
        faults: list[str],
    ) -> None:
        self.id, self.config, self.transport = session_id, config, connection.kind
        self.received: deque[Json] = deque(maxlen=MAX_KEPT)  # apart from sound
        self.sent: deque[Json] = deque(maxlen=MAX_KEPT)
        self.items: dict[str, Json] = {}
        self.started = self.muted = False
        self.close_reason: str | None = None
        self.heard_s = self.voiced_s = 0.0  # of the user's sound; of it, louder than a whisper
        self.connections = [connection]
        self._behaviour, self._faults = behaviour, faults
        self._ids = itertools.count(1)
        self._began = time.monotonic()
        self._expires_at = round(time.time() + behaviour.lifetime_s)
        self._fed_until = self._voiced_at = -1.0
        self._delegations: set[str] = set()
        self._decoder, self._resampler = PcmDecoder(), Resampler(RATE)

    @property
    def now(self) -> float:
        return time.monotonic() - self._began

    def start(self) -> None:
        self._began = time.monotonic()
        self.emit("session.started", session=self._resource())
        self.started = True

    def finish(self, reason: str) -> None:
        if self.close_reason is None:
            usage = {"seconds": round(self.now)}
            self.emit("session.closed", reason=reason, usage=usage, session=self._resource())
            self.close_reason = reason
            for connection in self.connections:
                connection.send(None)

    def emit(self, kind: str, only: Connection | None = None, **fields: object) -> Json:
        """Ids start again in each session, so a client must not take them to be unique."""
        event = {"type": kind, "event_id": f"event_{next(self._ids)}", **fields}
        message = json.dumps(check_event(event, SERVER_EVENTS))
        self.sent.append(event)
        for connection in [only] if only else self.connections:
            if self._reaches(connection, event):
                connection.send(message)
        return event

    def receive(self, message: str | bytes, connection: Connection) -> None:
        event: object = None
        with suppress(ValueError):
            event = json.loads(message)
        event_id = event.get("event_id") if isinstance(event, dict) else None
        echo: Json = {"client_event_id": event_id} if isinstance(event_id, str) else {}
        try:
            known = SIDEBAND_EVENTS if connection.kind == "sideband" else PRIMARY_EVENTS
            self._obey(
                check_event(event, known), connection, lambda k, **f: self.emit(k, **f, **echo)
            )
        except Rejection as rejection:
            self._faults.append(str(rejection))
            self.emit("error", connection, error=rejection.error | echo)

    def hear(self, samples: Samples, rate: int) -> None:
        length = len(samples) / rate
        if self._fed_until + length > self.now + _MAX_BURST_S and self.transport == "websocket":
            raise Rejection("audio_too_fast", "Audio came over 5 s ahead of real time.")
        self._fed_until = max(self._fed_until, self.now - length) + length
        self.heard_s += length
        if len(samples) and samples.std() > _VOICE_LEVEL and not self.muted:
            self._voiced_at, self.voiced_s = self.now, self.voiced_s + length
        if sidebands := self.connections[1:]:
            audio = encoded(self._resampler.convert(samples, rate))
            for connection in sidebands:
                connection.send(json.dumps({"type": "session.input_audio.append", "audio": audio}))

    def on_commentary(self, text: str) -> None:
        raise NotImplementedError

    def on_decision_wanted(self) -> None:
        raise NotImplementedError

    def _obey(self, event: Json, connection: Connection, reply: Callable[..., object]) -> None:
        kind = event["type"]
        if kind == "session.input_audio.append" and connection.kind == "websocket":
            try:
                self.hear(self._decoder.decode(base64.b64decode(event["audio"])), RATE)
            except ValueError:
                raise Rejection("invalid_value", "The audio is not base64.", "audio") from None
            return
        self.received.append(event)
        allowed = self._filter(connection, "allowed_client_events")
        if allowed is not None and kind not in allowed:
            raise Rejection("event_not_allowed", f"The data channel may not send {kind}.")
        match kind.split("."):
            case ["session", "close"]:
                self.finish("close_requested")
            case ["session", "update"]:
                self._update(event["session"])
                reply("session.updated", session=self._resource())
            case ["session", "input_audio", "mute" | "unmute" as change]:
                self.muted = change == "mute"
                reply(kind + "d")
            case ["session", "commentary" | "thinking" | "instructions" as manner, "append"]:
                self._check_context(event)
                reply(kind + "ed", start_ms=round(self.now * 1000), end_ms=round(self.now * 1000))
                if manner == "commentary":
                    self.on_commentary(event["content"])
            case ["decision", "item", "create"]:
                item = {"id": f"item_{next(self._ids)}"} | event["item"]
                self.items[item["id"]] = item
                reply("decision.item.created", item=item)
            case ["decision", "item", "delete"] if event["item_id"] in self.items:
                reply("decision.item.deleted", item_id=self.items.pop(event["item_id"])["id"])
            case ["decision", "create"] if self.delegation["type"] == "decisions":
                self.on_decision_wanted()
            case _:
                raise Rejection("invalid_event", f"{kind} cannot be used here or now.")

    @property
    def delegation(self) -> Json:
        return self.config.get("delegation") or {"type": "client"}

    def _update(self, changes: Json) -> None:
        self._behaviour.admit(changes)
        config, old = dict(self.config), self.delegation
        if new := changes.get("delegation"):
            if new["type"] != old["type"]:
                raise Rejection("invalid_value", "The delegation type is fixed.", "delegation")
            config["delegation"] = old | new
            if "decisions" in new:
                config["delegation"]["decisions"] = old["decisions"] | new["decisions"]
        if changes.get("triggers") is not None:
            config["triggers"] = changes["triggers"]
        self.config = config

    def _check_context(self, event: Json) -> None:
        if event.get("delegation_id", "") not in (None, *self._delegations):
            raise Rejection(
                "invalid_value", "Give a known delegation_id, or null.", "delegation_id"
            )
        if len(event["content"]) > _MAX_CONTEXT:
            raise Rejection("invalid_value", "The content is over 500 tokens.", "content")

    def _filter(self, connection: Connection, name: str) -> list[object] | None:
        allowed = ((self.config.get("client") or {}).get("data_channel") or {}).get(name)
        return allowed if connection.kind == "webrtc" and isinstance(allowed, list) else None

    def _reaches(self, connection: Connection, event: Json) -> bool:
        allowed = self._filter(connection, "allowed_server_events")
        needed = filter(None, (event["type"], event.get("source_event_type")))
        return allowed is None or all({"type": kind} in allowed for kind in needed)

    def _resource(self) -> Json:
        return self.config | {"id": self.id, "expires_at": self._expires_at, "status": "active"}
