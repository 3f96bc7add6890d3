"""Events files: JSON Lines, each a Live server event plus `at_ms`, the time of its arrival."""

import json
import logging
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

from avatar.agents.gpt_live.wire import (
    DELTA_TYPES,
    count_answers,
    is_trigger_result,
    number,
    read_event,
)
from avatar.base.textfiles import read_text
from avatar.engine.reactions.answers import TONE, TONES
from avatar.errors import AvatarError
from avatar.events import Decision, Direction, Message, Transcript
from avatar.vocabulary import QUESTIONS, Vocabulary

MAX_FILE_MB = 250
MAX_LINE = 1_000_000
_ANSWER = '{"type": "choice", "name": ..., "choice": ...}'


def read_events(path: Path, vocabulary: Vocabulary | None = None) -> Iterator[Message]:
    """The events by time. Every line is checked now, so that a render never fails half-way.

    Given a vocabulary, a notice names the first decision that would be ignored.
    """
    timed, validator = [], vocabulary and _Validator(vocabulary)
    for place, line in enumerate(read_text(path, MAX_FILE_MB).split("\n"), 1):
        if line.strip():
            at, event = _parse(line, f"{path}, line {place}")
            # Parsed events take ten times the memory of their text, so each is parsed again.
            timed.append((at, line))
            if validator:
                validator.read(event, place)
    if validator and (mistake := validator.first_mistake()):
        logging.getLogger(__name__).warning("%s, line %d: %s, so it is ignored.", path, *mistake)
    if not timed:
        logging.getLogger(__name__).warning("%s holds no events, so the face will not react.", path)
    timed.sort(key=itemgetter(0))
    return (_event(json.loads(line), at) for at, line in timed)


def _event(payload: dict[str, Any], at: float) -> Message:
    # Live, untimed words wait for the sound that is queued. From a file, that is just what is read.
    if payload["type"] == DELTA_TYPES["output"] and payload.get("start_ms") is None:
        payload["start_ms"] = payload["at_ms"]
    return read_event(payload, at)


class _Validator:
    """The face passes over what it cannot use, which would hide a mistake in a typed file."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._deltas: set[tuple[Direction, str | None]] = set()
        self._sources: dict[tuple[Direction, str], int] = {}
        self._mistake: tuple[int, str] | None = None

    def read(self, payload: dict[str, Any], place: int) -> None:
        match read_event(payload):
            case Transcript(direction, _, name):
                self._deltas.add((direction, name))
            case Decision(direction, source, _) as decision:
                self._sources.setdefault((direction, source), place)
                if self._mistake is None and (unknown := self._unknown(payload, decision)):
                    self._mistake = place, unknown
            case _ if self._mistake is None and is_trigger_result(payload):
                self._mistake = place, "this decision lacks a transcript's source, or its answers"

    def first_mistake(self) -> tuple[int, str] | None:
        orphans = [
            (place, f"this decision is about {source!r}, which is no {direction} delta's event_id")
            for (direction, source), place in self._sources.items()
            if (direction, source) not in self._deltas
        ]
        return min(filter(None, [self._mistake, *orphans]), default=None)

    def _unknown(self, payload: dict[str, Any], decision: Decision) -> str | None:
        for question, answer in decision.answers.items():
            if question == TONE and answer.choice in TONES:
                continue
            if question not in QUESTIONS:
                return f"the question {question[:40]!r} is none of {', '.join(QUESTIONS)}"
            known = self._vocabulary.choices(question)
            if answer.choice is not None and answer.choice not in known:
                return f"the {question} {answer.choice[:40]!r} is none of {', '.join(known)}"
        if len(decision.answers) < count_answers(payload):
            return f"an answer is repeated, or not like {_ANSWER}"
        return None


def _parse(line: str, place: str) -> tuple[float, dict[str, Any]]:
    if len(line) > MAX_LINE:
        raise AvatarError(f"{place} is over {MAX_LINE:,} characters. Put one event on each line.")
    try:
        event = json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = error.msg if isinstance(error, json.JSONDecodeError) else "too deep or too long"
        raise AvatarError(f"{place} is not JSON ({cause}). Put one event on each line.") from error
    if not isinstance(event, dict) or not isinstance(event.get("type"), str):
        raise AvatarError(f'{place} is not an event. Each line needs an object with a "type".')
    at_ms = number(event.get("at_ms"))
    if at_ms is None or at_ms < 0:
        raise AvatarError(f'{place} needs "at_ms": milliseconds from the start, as a number.')
    return at_ms / 1000, event
