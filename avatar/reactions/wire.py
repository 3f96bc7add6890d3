"""Live's events, read into the two things that matter to the face. Their shapes stop here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from avatar.timeline import Direction

DELTA_TYPES: dict[Direction, str] = {
    "input": "session.input_transcript.delta",
    "output": "session.output_transcript.delta",
}
_DIRECTIONS = {event_type: direction for direction, event_type in DELTA_TYPES.items()}

MAX_TEXT = 10_000  # characters of a delta that are read
_MAX_ID = 512
_MAX_NUMBER = 1e15


@dataclass(frozen=True, slots=True)
class Delta:
    """A piece of transcript, heard from `start` to `end` if it says so."""

    direction: Direction
    id: str | None
    text: str
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True, slots=True)
class Answer:
    choice: str | None = None
    score: float | None = None
    probabilities: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Decision:
    """Answers by question, about the transcript up to the delta `source_id`."""

    direction: Direction
    source_id: str
    answers: Mapping[str, Answer]


def read_event(payload: Mapping[str, Any]) -> Delta | Decision | None:
    """None for whatever is not a delta or a reaction to one, however malformed."""
    match payload:
        case {"type": str(kind)} if kind in _DIRECTIONS:
            text = payload.get("delta")
            start, end = number(payload.get("start_ms")), number(payload.get("end_ms"))
            return Delta(
                _DIRECTIONS[kind],
                _identifier(payload.get("event_id")),
                text[:MAX_TEXT] if isinstance(text, str) else "",
                None if start is None else start / 1000,
                None if end is None else end / 1000,
            )
        case {
            "type": "decision.event",
            "source_event_type": str(kind),
            "source_event_id": str(source_id),
            "event": {"type": "decision.completed", "decision": {"answers": list(answers)}},
        } if kind in _DIRECTIONS and payload.get("delegation_id") is None:
            if _identifier(source_id):
                return Decision(_DIRECTIONS[kind], source_id, _read_answers(answers))
    return None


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
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < _MAX_NUMBER:
        return float(value)
    return None


def _identifier(value: object) -> str | None:
    return value if isinstance(value, str) and 0 < len(value) <= _MAX_ID else None


def _read_answers(answers: list[Any]) -> dict[str, Answer]:
    read = {}
    for answer in answers:
        match answer:
            case {"type": "choice", "name": str(name), "choice": str(choice)}:
                read[name] = Answer(choice, None, _read_probabilities(answer.get("probabilities")))
            case {"type": "score", "name": str(name), "score": score}:
                read[name] = Answer(score=number(score))
    return read


def _read_probabilities(entries: object) -> dict[str, float]:
    read = {}
    for entry in entries if isinstance(entries, list) else ():
        match entry:
            case {"value": str(value), "probability": int(chance) | float(chance)} if (
                0 < chance <= 1
            ):
                read[value] = float(chance)
    return read
