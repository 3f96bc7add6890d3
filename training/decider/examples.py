"""An epoch's examples: the lines as a live transcript would show them."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from avatar.events import DIRECTIONS, Direction
from training.decider.corpus import Line, unpunctuated

_OPENERS = ("So", "Um,", "Well,", "Okay so", "Oh,", "Yeah, so", "Hey,", "Honestly,", "And", "Uh")
_OPENERS += ("Listen,", "You know,", "Actually,", "By the way,", "Anyway,", "Guess what,")
_NEUTRAL = {"expressions": ("neutral",), "intensity": "low", "gesture": "none"}


@dataclass(frozen=True)
class Example:
    direction: Direction
    text: str
    line: Line  # whose labels apply
    age: str = "fresh"


def epoch(lines: Sequence[Line], rng: random.Random) -> Iterator[Example]:
    spoken_by = {d: [line for line in lines if line.direction in (d, "any")] for d in DIRECTIONS}
    plain = [line for line in lines if _is_neutral(line) and line.text.endswith((".", "?"))]
    plain = [line for line in plain if line.text.isascii()]
    for line in lines:
        # The agent says a user's kind of line only when it narrates, so that is the rarer case.
        anyone: Direction = "input" if rng.random() < 0.75 else "output"
        direction = next((d for d in DIRECTIONS if d == line.direction), anyone)
        yield _as_heard(Example(direction, line.text, line), rng)
        if line.clear_at and rng.random() < 0.5:
            yield _as_heard(_cut_short(direction, line, rng), rng)
        if not line.clear_at and len(line.text.split()) > 3 and rng.random() < 0.3:
            yield _as_heard(_opening(direction, line, rng), rng)
        if rng.random() < 0.22:
            earlier = rng.choice(spoken_by[direction])
            latest = Example(direction, line.text, line)
            if rng.random() < (0.8 if line.clear_at else 0.4 * _is_neutral(line)):
                latest = _cut_short(direction, line, rng)
            # English after another language, or after half a sentence, is too rare to learn.
            if earlier.text.isascii() and earlier.text.endswith((".", "!", "?")):
                yield _as_heard(_after(earlier, latest), rng)
        if rng.random() < 0.05 and line.text.isascii():
            run_on = " ".join(each.text for each in rng.sample(plain, rng.randint(1, 3)))
            example = _after(line, Example(direction, run_on, replace(line, **_NEUTRAL)))
            yield replace(example, text=unpunctuated(example.text))


def _is_neutral(line: Line) -> bool:
    return line.expressions[0] == "neutral"


def _cut_short(direction: Direction, line: Line, rng: random.Random) -> Example:
    words = line.text.split()
    count = rng.randint(1, len(words))
    if count < (line.clear_at or len(words)):
        line = replace(line, **_NEUTRAL)
    return Example(direction, " ".join(words[:count]), line)


def _opening(direction: Direction, line: Line, rng: random.Random) -> Example:
    """The start of a line, which mostly gives too little away to show a face."""
    words = line.text.split()
    text = " ".join(words[: rng.randint(2, round(0.6 * len(words)))])
    if any(mark in text for mark in ".!?"):
        return Example(direction, line.text, line)
    return Example(direction, text, replace(line, expressions=("neutral", line.expressions[0])))


def _after(earlier: Line, latest: Example) -> Example:
    """The latest feeling counts. Plain words leave the one before standing, but stale."""
    text = f"{earlier.text} {latest.text}"
    if _is_neutral(latest.line) and not _is_neutral(earlier):
        return Example(latest.direction, text, earlier, "stale")
    return replace(latest, text=text)


def _as_heard(example: Example, rng: random.Random) -> Example:
    text, chance = example.text, rng.random()
    if rng.random() < 0.1 and len(text.split()) > 2:
        text = f"{rng.choice(_OPENERS)} {text}"
    if chance < 0.3:
        text = unpunctuated(text)
        text = text.replace("'", "") if chance < 0.05 else text
    elif chance < 0.4:
        text = text.rstrip(".!?")
    elif chance < 0.55 and text.endswith((".", "!")) and len(text.split()) > 2:
        # Bad news is shouted too, and good news is said flatly.
        text = text[:-1] + ("!" if text.endswith(".") else ".")
    return replace(example, text=text)
