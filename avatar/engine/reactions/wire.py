"""Live's events, read into the two things that matter to the face. Their shapes stop here."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from avatar.events import Direction

DELTA_TYPES: dict[Direction, str] = {
    "input": "session.input_transcript.delta",
    "output": "session.output_transcript.delta",
}
_DIRECTIONS = {event_type: direction for direction, event_type in DELTA_TYPES.items()}

MAX_TEXT = 10_000  # characters of a delta that are read
_MAX_ID = 512
_MAX_NUMBER = 1e15


class Delta(NamedTuple):
    """A piece of transcript, heard from `start` to `end` if it says so."""

    direction: Direction
    id: str | None
    text: str
    start: float | None = None
    end: float | None = None


class Answer(NamedTuple):
    choice: str | None = None
    score: float | None = None
    probabilities: Mapping[str, float] = {}


class Decision(NamedTuple):
    """Answers by question, about the transcript up to the delta `source_id`."""

    direction: Direction
    source_id: str
    answers: Mapping[str, Answer]


def read_event(payload: Mapping[str, Any]) -> Delta | Decision | None:
    """None for whatever is not a delta or a reaction to one, however malformed."""
    # Every event comes through here several times, and `match` takes thrice as long as `get`.
    if not isinstance(payload, Mapping):
        return None
    if is_trigger_result(payload):
        return _read_decision(payload)
    if (direction := _direction(payload.get("type"))) is None:
        return None
    text = payload.get("delta")
    start, end = number(payload.get("start_ms")), number(payload.get("end_ms"))
    return Delta(
        direction,
        _identifier(payload.get("event_id")),
        text[:MAX_TEXT] if isinstance(text, str) else "",
        None if start is None else start / 1000,
        None if end is None else end / 1000,
    )


def is_trigger_result(payload: Mapping[str, Any]) -> bool:
    """A delegation's decision has the same type."""
    return payload.get("type") == "decision.event" and payload.get("delegation_id") is None


def count_answers(payload: Mapping[str, Any]) -> int:
    """All that a decision lists but refusals, whether they can be read or not."""
    return sum(_object(answer).get("type") != "refusal" for answer in _answers(payload) or ())


def delta_event(
    direction: Direction,
    event_id: str,
    text: str,
    start: float | None = None,
    end: float | None = None,
) -> dict[str, Any]:
    times = {"start_ms": start, "end_ms": end}
    return {"type": DELTA_TYPES[direction], "event_id": event_id, "delta": text} | {
        name: round(seconds * 1000) for name, seconds in times.items() if seconds is not None
    }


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


def _read_decision(payload: Mapping[str, Any]) -> Decision | None:
    direction = _direction(payload.get("source_event_type"))
    source_id = _identifier(payload.get("source_event_id"))
    if not (direction and source_id) or (answers := _answers(payload)) is None:
        return None
    read = {}
    for answer in map(_object, answers):
        kind, name, choice = answer.get("type"), answer.get("name"), answer.get("choice")
        if kind == "choice" and isinstance(name, str) and isinstance(choice, str):
            read[name] = Answer(choice, None, _read_probabilities(answer.get("probabilities")))
        elif kind == "score" and isinstance(name, str) and "score" in answer:
            read[name] = Answer(score=number(answer["score"]))
    return Decision(direction, source_id, read)


def _read_probabilities(entries: object) -> dict[str, float]:
    read = {}
    for entry in map(_object, entries) if isinstance(entries, list) else ():
        value, chance = entry.get("value"), number(entry.get("probability"))
        if isinstance(value, str) and chance and 0 < chance <= 1:
            read[value] = chance
    return read
