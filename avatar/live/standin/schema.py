"""Holds both ends of the stand-in to the SDK's own types. As in Live, unknown fields are faults."""

import json
from functools import cache
from typing import Any, get_args

from openai.types import live
from pydantic import BaseModel, TypeAdapter, ValidationError

from avatar.agents.gpt_live.settings import Json
from avatar.base.textfiles import explain


class Rejection(Exception):
    """An error as OpenAI sends it."""

    def __init__(self, code: str, message: str, param: str | None = None, status: int = 400):
        super().__init__(message)
        self.status = status
        kind = "server_error" if status >= 500 else "invalid_request_error"
        self.error = {"type": kind, "code": code, "message": message, "param": param}


def _by_type(*unions: Any) -> dict[str, Any]:
    members = [member for union in unions for member in get_args(get_args(union)[0])]
    return {get_args(m.model_fields["type"].annotation)[0]: m for m in members}


PRIMARY_EVENTS = _by_type(live.ClientEvent)
SIDEBAND_EVENTS = _by_type(live.ConnectClientEvent)
SERVER_EVENTS = _by_type(live.ServerEvent, live.ConnectServerEvent)


def check_event(event: object, known: dict[str, Any]) -> Json:
    if not isinstance(event, dict) or str(event.get("type")) not in known:
        raise Rejection("invalid_event", "This connection takes no such event.", "type")
    check(event, known[event["type"]])
    return event


def check(value: object, kind: Any) -> None:
    try:
        _find_unknown(value, _adapter(kind).validate_json(json.dumps(value), strict=True), "")
    except ValidationError as error:
        raise Rejection("invalid_value", explain(error)) from None


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _find_unknown(given: object, parsed: Any, place: str) -> None:
    """Walking the result also sets off pydantic's lazy checks of the SDK's iterables."""
    if isinstance(given, list):
        for item, parsed_item in zip(given, parsed, strict=True):
            _find_unknown(item, parsed_item, place)
    elif isinstance(given, dict):
        known = vars(parsed) if isinstance(parsed, BaseModel) else parsed
        for name, item in given.items():
            if name not in known:
                param = place + name
                raise Rejection("unknown_parameter", f"Unknown parameter: '{param}'.", param)
            _find_unknown(item, known[name], f"{place}{name}.")
