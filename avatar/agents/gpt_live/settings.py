"""What a call asks of Live, and the session configuration that says so."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from avatar.agents.gpt_live.wire import DELTA_TYPES
from avatar.base.textfiles import explain, read_toml
from avatar.errors import AvatarError

Json = dict[str, Any]

RATE = 24_000  # of the sound on a WebSocket
MAX_CONTEXT_BYTES = 1_200  # Live takes 500 tokens in each append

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
    trigger_budget: float = Field(default=1e6, gt=0)  # tokens for each connected minute, or inf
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


def context_event(
    kind: Literal["commentary", "thinking"], text: str, delegation_id: str | None = None
) -> Json:
    content = text.encode(errors="replace")[:MAX_CONTEXT_BYTES].decode(errors="ignore")
    return {"type": f"session.{kind}.append", "delegation_id": delegation_id, "content": content}


def text_message(text: str, role: str = "developer") -> Json:
    kind = "output_text" if role == "assistant" else "input_text"
    return {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}


def _selector(kind: str) -> Json:
    if kind.startswith("response."):
        return {"type": "response.event", "response_event": kind}
    return {"type": kind}
