"""What a call asks of Live, and the session configuration that says so."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from avatar.base.textfiles import explain, read_toml
from avatar.engine.reactions.wire import DELTA_TYPES
from avatar.errors import AvatarError

Json = dict[str, Any]

RATE = 24_000  # of the sound on a WebSocket

# A call cannot work without these, so no filter keeps them out.
_NEEDED_EVENTS = (
    *DELTA_TYPES.values(),
    "decision.event",
    "decision.item.created",
    "decision.item.deleted",
    "error",
    "session.closed",
    "session.commentary.appended",
    "session.delegation.created",
    "session.started",
    "session.updated",
    "session.usage.updated",
)


class Settings(BaseModel):
    """How to open a call. A settings file holds the same fields, as TOML."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    version: Literal[1] = 1
    model: str = Field(default="gpt-live-1.1", min_length=1)
    voice: str | None = Field(default=None, min_length=1)
    instructions: str | None = None
    transport: Literal["webrtc", "websocket"] = "webrtc"
    idle_timeout_s: float = Field(default=300, gt=0)
    events: list[str] | None = None  # a filter: what WebRTC delivers besides the needed events

    @classmethod
    def load(cls, path: str | Path | None = None, **overrides: Any) -> Self:
        """The settings in a TOML file, if one is given, under the overrides that are not None."""
        stored = read_toml(Path(path), cls).model_dump() if path else {}
        try:
            return cls(**stored | {k: v for k, v in overrides.items() if v is not None})
        except ValidationError as error:
            raise AvatarError(f"Correct the setting {explain(error)}") from error


def session_config(settings: Settings, **parts: object) -> Json:
    """Only what was asked for is sent, since Live rejects fields that a transport lacks."""
    audio: Json = {"output": {"voice": settings.voice}} if settings.voice else {}
    client = None
    if settings.transport == "websocket":
        audio["format"] = {"type": "audio/pcm", "rate": RATE}
    elif settings.events is not None:
        allowed = dict.fromkeys([*_NEEDED_EVENTS, *settings.events])
        client = {"data_channel": {"allowed_server_events": [_selector(e) for e in allowed]}}
    fields = {"model": settings.model, "instructions": settings.instructions}
    whole = fields | {"audio": audio, "client": client} | parts
    return {name: value for name, value in whole.items() if value}


def _selector(kind: str) -> Json:
    if kind.startswith("response."):
        return {"type": "response.event", "response_event": kind}
    return {"type": kind}
