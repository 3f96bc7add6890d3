"""GPT-Live's JSON, read into events and written back. Its shapes stop here.

Events files and recordings hold the same JSON, with a few `avatar.` types of our own.
"""

from collections.abc import Mapping
from typing import Any

from avatar.events import (
    MAX_TEXT,
    Answer,
    Busy,
    Cue,
    Decision,
    DecisionFailure,
    Direction,
    Message,
    Transcript,
)

DELTA_TYPES: dict[Direction, str] = {
    "input": "session.input_transcript.delta",
    "output": "session.output_transcript.delta",
}
_DIRECTIONS = {event_type: direction for direction, event_type in DELTA_TYPES.items()}

_BUSY, _SHOW, _APP_DECISION = "avatar.busy", "avatar.show", "avatar.decision"
_OWN = "avatar.decide"  # marks words that no trigger was asked about
_UPCOMING = "avatar.upcoming"
_FAILED, _NO_TRIGGERS = "decision_failed", "triggers_refused"
_MAX_ID = 512
_MAX_NUMBER = 1e15


def read_event(payload: object, at: float | None = None, *, live: bool = False) -> Message:
    """A plain `Message` for whatever means nothing to the face, however malformed.

    In a `live` call, decisions about a transcript are still to come.
    """
    if not isinstance(payload, Mapping):
        return Message(at=at)
    kind = payload.get("type")
    if direction := _direction(kind):
        text, upcoming = payload.get("delta"), payload.get(_UPCOMING)
        return Transcript(
            direction,
            text[:MAX_TEXT] if isinstance(text, str) else "",
            _identifier(payload.get("event_id")),
            _seconds(payload.get("start_ms")),
            _seconds(payload.get("end_ms")),
            "own" if payload.get(_OWN) else "expected" if live else "given",
            upcoming[:MAX_TEXT] if isinstance(upcoming, str) else None,
            at=at,
            raw=payload,
        )
    if is_trigger_result(payload) and (decision := _read_decision(payload, at)):
        return decision
    if kind == "error" and (code := _object(payload.get("error")).get("code")):
        if code in (_FAILED, _NO_TRIGGERS):
            return DecisionFailure(code == _NO_TRIGGERS, at=at, raw=payload)
    elif kind == _BUSY and isinstance(busy := payload.get("busy"), bool):
        return Busy(busy, at=at)
    elif kind == _SHOW:
        start, hold_s = _seconds(payload.get("start_ms")), _seconds(payload.get("hold_ms"))
        return Cue(_strings(payload), start, hold_s, at=at)
    elif kind == _APP_DECISION and (decision := _read_app_decision(payload, at)):
        return decision
    return Message(at=at, raw=payload)


def write_event(event: Message) -> Mapping[str, Any] | None:
    """What a recording stores of an event, if anything."""
    raw = dict(event.raw or {})
    match event:
        case Transcript(direction, text, name, start, end, "own", upcoming):
            rest = {} if upcoming is None else {_UPCOMING: upcoming}
            return {**delta_event(direction, name, text, start, end), _OWN: True, **rest}
        case Transcript(direction, text, name, start, end):
            return raw | delta_event(direction, name, text, start, end)
        case Decision(direction, source_id, answers, by_app=True):
            source = {"source_event_type": DELTA_TYPES[direction], "source_event_id": source_id}
            choices = {question: answer.choice for question, answer in answers.items()}
            return {"type": _APP_DECISION, **source, "choices": choices}
        case Decision(source_id=source_id) if raw:
            return raw | {"source_event_id": source_id}
        case DecisionFailure(final) if not raw:
            return {"type": "error", "error": {"code": _NO_TRIGGERS if final else _FAILED}}
        case Busy(busy):
            return {"type": _BUSY, "busy": busy}
        case Cue(choices, start, hold_s):
            return {"type": _SHOW, **choices, **_milliseconds(start_ms=start, hold_ms=hold_s)}
    return raw or None


def is_trigger_result(payload: Mapping[str, Any]) -> bool:
    """A delegation's decision has the same type."""
    return payload.get("type") == "decision.event" and payload.get("delegation_id") is None


def count_answers(payload: Mapping[str, Any]) -> int:
    """All that a decision lists but refusals, whether they can be read or not."""
    return sum(_object(answer).get("type") != "refusal" for answer in _answers(payload) or ())


def delta_event(
    direction: Direction,
    event_id: str | None,
    text: str,
    start: float | None = None,
    end: float | None = None,
) -> dict[str, Any]:
    times = _milliseconds(start_ms=start, end_ms=end)
    return {"type": DELTA_TYPES[direction], "event_id": event_id, "delta": text, **times}


def decision_event(
    direction: Direction, source_id: str, answers: list[dict[str, Any]]
) -> dict[str, Any]:
    return {
        "type": "decision.event",
        "delegation_id": None,
        "source_event_type": DELTA_TYPES[direction],
        "source_event_id": source_id,
        "event": {"type": "decision.completed", "decision": {"answers": answers}},
    }


def choice_answers(**choices: str) -> list[dict[str, Any]]:
    return [{"type": "choice", "name": name, "choice": value} for name, value in choices.items()]


def number(value: object) -> float | None:
    """A JSON value as a finite number, if it is one."""
    if isinstance(value, (int, float)) and not isinstance(value, bool) and abs(value) < _MAX_NUMBER:
        return float(value)
    return None


def _seconds(ms: object) -> float | None:
    return None if (value := number(ms)) is None else value / 1000


def _milliseconds(**times: float | None) -> dict[str, int]:
    return {name: round(seconds * 1000) for name, seconds in times.items() if seconds is not None}


def _strings(table: Mapping[str, Any]) -> dict[str, str]:
    return {key: value for key, value in table.items() if key != "type" and isinstance(value, str)}


def _identifier(value: object) -> str | None:
    return value if isinstance(value, str) and 0 < len(value) <= _MAX_ID else None


def _direction(kind: object) -> Direction | None:
    return _DIRECTIONS.get(kind) if isinstance(kind, str) else None


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _answers(payload: Mapping[str, Any]) -> list[Any] | None:
    event = _object(payload.get("event"))
    answers = _object(event.get("decision")).get("answers")
    completed = event.get("type") == "decision.completed"
    return answers if completed and isinstance(answers, list) else None


def _source(payload: Mapping[str, Any]) -> tuple[Direction, str] | None:
    direction = _direction(payload.get("source_event_type"))
    source_id = _identifier(payload.get("source_event_id"))
    return (direction, source_id) if direction and source_id else None


def _read_decision(payload: Mapping[str, Any], at: float | None) -> Decision | None:
    if not (source := _source(payload)) or (answers := _answers(payload)) is None:
        return None
    return Decision(*source, read_answers(answers), at=at, raw=payload)


def _read_app_decision(payload: Mapping[str, Any], at: float | None) -> Decision | None:
    answers = {q: Answer(choice) for q, choice in _strings(_object(payload.get("choices"))).items()}
    return Decision(*source, answers, by_app=True, at=at) if (source := _source(payload)) else None


def read_answers(answers: list[Any]) -> dict[str, Answer]:
    """By question. Live and the Decisions endpoint give them alike."""
    read = {}
    for answer in map(_object, answers):
        kind, name, choice = answer.get("type"), answer.get("name"), answer.get("choice")
        if kind == "choice" and isinstance(name, str) and isinstance(choice, str):
            read[name] = Answer(choice, None, _read_probabilities(answer.get("probabilities")))
        elif kind == "score" and isinstance(name, str) and "score" in answer:
            read[name] = Answer(score=number(answer["score"]))
    return read


def _read_probabilities(entries: object) -> dict[str, float]:
    read = {}
    for entry in map(_object, entries) if isinstance(entries, list) else ():
        value, chance = entry.get("value"), number(entry.get("probability"))
        if isinstance(value, str) and chance and 0 < chance <= 1:
            read[value] = chance
    return read
