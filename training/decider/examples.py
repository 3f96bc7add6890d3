"""An epoch's examples: the lines as a live transcript would show them."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from avatar.base.words import split_words
from avatar.deciders.encoder import SHORT_ANSWER_WORDS
from avatar.events import DIRECTIONS, Direction
from training.decider.corpus import Line, unpunctuated

_OPENERS = ("So", "Um,", "Well,", "Okay so", "Oh,", "Yeah, so", "Hey,", "Honestly,", "And", "Uh")
_OPENERS += ("Listen,", "You know,", "Actually,", "By the way,", "Anyway,", "Guess what,")
_FILLERS = (" um", " uh", " like", " you know", " I mean", " er")
_NEUTRAL = {"expressions": ("neutral",), "intensity": "low", "gesture": "none", "topic": None}
_SENTENCE_ENDS = (".", "!", "?", "\u3002", "\uff01", "\uff1f")
_EMOJI = re.compile(r"[\u2600-\u27bf\ufe0f\U0001f000-\U0001faff]|[:;=]-?[()DP]+|[()]{2,}")


@dataclass(frozen=True)
class Example:
    direction: Direction
    text: str
    line: Line  # whose labels apply
    age: str = "fresh"
    question: str = ""


def epoch(lines: Sequence[Line], rng: random.Random) -> Iterator[Example]:
    """`lines` are of one language, since some are joined."""
    whole = [line for line in lines if line.text.endswith(_SENTENCE_ENDS) and not line.question]
    spoken_by = {d: [line for line in whole if line.direction in (d, "any")] for d in DIRECTIONS}
    plain = [line for line in whole if _is_neutral(line)]
    asked = [line.question for line in lines if line.question]
    asked += [line.text for line in whole if line.direction == "output"]
    for line in lines:
        for example in _variants(line, spoken_by, plain, rng):
            question = line.question
            is_short = len(split_words(example.text)) <= SHORT_ANSWER_WORDS
            # What came before must not colour words that speak for themselves.
            if asked and not question and is_short and example.direction == "input":
                question = rng.choice(asked) if rng.random() < 0.4 else ""
            question = unpunctuated(question) if rng.random() < 0.25 else question
            yield replace(example, question=question)


def public_epoch(lines: Sequence[Line], rng: random.Random) -> Iterator[Example]:
    for line in lines:
        text = _EMOJI.sub("", line.text) if rng.random() < 0.6 else line.text  # nobody says them
        if line.topic and rng.random() < 0.5:  # CLINC150 has neither capitals nor stops
            text = text.capitalize() + rng.choice(".?")
        yield _as_heard(Example("input", text, line), rng)


def _variants(
    line: Line, spoken_by: dict[Direction, list[Line]], plain: list[Line], rng: random.Random
) -> Iterator[Example]:
    # The agent says a user's kind of line only when it narrates, so that is the rarer case.
    anyone: Direction = "input" if rng.random() < 0.75 else "output"
    direction = next((d for d in DIRECTIONS if d == line.direction), anyone)
    yield _as_heard(Example(direction, line.text, line), rng)
    if line.question:  # these are few, and harder to learn than the rest
        yield from (_as_heard(Example(direction, line.text, line), rng) for _ in range(2))
        return
    if line.clear_at and rng.random() < 0.5:
        yield _as_heard(_cut_short(direction, line, rng), rng)
    if not line.clear_at and len(split_words(line.text)) > 3 and rng.random() < 0.25:
        yield _as_heard(_opening(direction, line, rng), rng)
    if rng.random() < 0.2 and spoken_by[direction]:
        latest = Example(direction, line.text, line)
        if rng.random() < (0.8 if line.clear_at else 0.4 * _is_neutral(line)):
            latest = _cut_short(direction, line, rng)
        yield _as_heard(_after(rng.choice(spoken_by[direction]), latest), rng)
    if rng.random() < 0.04 and plain:
        run_on = " ".join(each.text for each in rng.choices(plain, k=rng.randint(1, 3)))
        example = _after(line, Example(direction, run_on, replace(line, **_NEUTRAL)))
        yield replace(example, text=unpunctuated(example.text))


def _is_neutral(line: Line) -> bool:
    return line.expressions[0] == "neutral"


def _cut_short(direction: Direction, line: Line, rng: random.Random) -> Example:
    words = split_words(line.text)
    count = rng.randint(1, len(words))
    if count < (line.clear_at or len(words)):
        line = replace(line, **_NEUTRAL)
    return Example(direction, "".join(words[:count]), line)


def _opening(direction: Direction, line: Line, rng: random.Random) -> Example:
    """The start of a line, which mostly gives too little away to show a face."""
    words = split_words(line.text)
    text = "".join(words[: rng.randint(2, min(5, round(0.6 * len(words))))])
    if any(mark in text for mark in _SENTENCE_ENDS):
        return Example(direction, line.text, line)
    unclear = replace(line, expressions=("neutral", line.expressions[0]), topic="unknown")
    return Example(direction, text, unclear)


def _after(earlier: Line, latest: Example) -> Example:
    """The latest feeling counts. Plain words leave the one before standing, but stale."""
    text = f"{earlier.text} {latest.text}"
    if _is_neutral(latest.line) and not _is_neutral(earlier) and not latest.line.topic:
        return Example(latest.direction, text, earlier, "stale")
    return replace(latest, text=text)


def _as_heard(example: Example, rng: random.Random) -> Example:
    text, chance = example.text, rng.random()
    words = split_words(text)
    if len(words) > 4 and rng.random() < 0.2:
        text = "".join(_stumble(words, rng))
    if len(words) > 2 and text.isascii() and rng.random() < 0.08:
        text = f"{rng.choice(_OPENERS)} {text}"
    if chance < 0.3:
        text = unpunctuated(text)
        text = text.replace("'", "") if chance < 0.05 else text
    elif chance < 0.4:
        text = text.rstrip("".join(_SENTENCE_ENDS))
    elif chance < 0.55 and text.endswith((".", "!")) and len(words) > 2:
        # Bad news is shouted too, and good news is said flatly.
        text = text[:-1] + ("!" if text.endswith(".") else ".")
    return replace(example, text=text)


def _stumble(words: list[str], rng: random.Random) -> list[str]:
    """A filler, a repeated word or a misrecognised one."""
    at, chance = rng.randrange(1, len(words)), rng.random()
    word = words[at]
    if chance < 0.4 and word.isascii():
        word = rng.choice(_FILLERS) + word
    elif chance < 0.65 or len(word) < 6:
        word += word
    else:
        lost = rng.randrange(3, len(word))
        word = word[:lost] + word[lost + 1 :]
    return [*words[:at], word, *words[at + 1 :]]
