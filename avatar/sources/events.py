"""Events files: JSON Lines, each a Live server event plus `at_ms`, the time of its arrival."""

import json
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path

from avatar.errors import AvatarError
from avatar.reactions.wire import number
from avatar.textfiles import read_text
from avatar.timeline import Event

MAX_FILE_MB = 250
MAX_LINE = 1_000_000


def read_events(path: Path) -> Iterator[Event]:
    """The events by time. Every line is checked now, so that a render never fails half-way."""
    lines = enumerate(read_text(path, MAX_FILE_MB).split("\n"), 1)
    # Parsed events take ten times the memory of their text, so each is parsed again when due.
    timed = [(_arrival(line, f"{path}, line {n}"), line) for n, line in lines if line.strip()]
    timed.sort(key=itemgetter(0))
    return (Event(json.loads(line), at) for at, line in timed)


def _arrival(line: str, place: str) -> float:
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
    return at_ms / 1000
