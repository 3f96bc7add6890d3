"""The person on a call, as the agent and its tools see them."""

import json
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from avatar.errors import AvatarError
from avatar.web.messages import Send

MAX_DATA = 64 * 1024


@dataclass(frozen=True)
class Visitor:
    call_id: str  # as in the log
    user: Any  # what `authorize` returned
    character: str
    _send: Send = field(repr=False)

    def send(self, data: object) -> None:
        """Fire the element's `message` event with this JSON value. Call it from any thread."""
        try:
            text = json.dumps(data, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise AvatarError(f"Only JSON values can be sent to the page: {error}.") from error
        if len(text) > MAX_DATA:
            raise AvatarError(f"A message to the page is over {MAX_DATA:,} bytes. Send a link.")
        self._send({"type": "message", "data": json.loads(text)})


VISITOR: ContextVar[Visitor] = ContextVar("visitor")


def current_visitor() -> Visitor:
    """Whose call this is. For an agent, a delegation's handler, or a tool."""
    try:
        return VISITOR.get()
    except LookupError:
        raise AvatarError("There is a visitor only within a call to the web app.") from None
