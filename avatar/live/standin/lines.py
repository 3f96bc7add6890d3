"""What the stand-in's two sides say: lines of timed words, with their sound and their answers."""

import itertools
import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from avatar.agents.gpt_live.settings import RATE
from avatar.base.audio import Resampler
from avatar.events import Decision, Direction, Samples, Transcript
from avatar.live.standin.behaviour import Answers
from avatar.resources import asset
from avatar.sources.events import read_events
from avatar.sources.media import read_sound

_WORD_S = 0.24
_FORMANTS = {"a": (750, 1250), "e": (500, 1900), "i": (320, 2300), "o": (480, 850), "u": (330, 800)}
_MARGIN_S = 0.1


@dataclass(frozen=True)
class Word:
    text: str
    start: float  # from the start of its line
    end: float
    answers: Answers


@dataclass(frozen=True)
class Line:
    direction: Direction
    words: list[Word]
    sound: Samples


def written(direction: Direction, text: str, answers: Answers, sound: Samples | None) -> Line:
    """The words are spread evenly over `sound`, or over a hum of their vowels."""
    texts = text.split() or ["..."]
    if sound is None:
        sound = np.concatenate([_hum(word, n / len(texts)) for n, word in enumerate(texts)])
    step = len(sound) / RATE / len(texts)
    words = [Word(f" {word}", n * step, (n + 1) * step, answers) for n, word in enumerate(texts)]
    return Line(direction, words, sound)


def _hum(word: str, progress: float) -> Samples:
    vowel = re.search("[aeiou]", word.lower())
    t = np.arange(round(_WORD_S * RATE)) / RATE
    harmonics = (220 - 50 * progress) * np.arange(1, 16)
    gains = sum(
        1 / (1 + ((harmonics - f) / 120) ** 2) for f in _FORMANTS[vowel[0] if vowel else "e"]
    )
    tone = gains @ np.sin(2 * np.pi * np.outer(harmonics, t))
    hum: Samples = (0.25 * tone / np.abs(tone).max() * np.sin(np.pi * t / _WORD_S)).astype("f4")
    return hum


@cache
def demo_lines() -> list[Line]:
    """The turns of the bundled conversation. A word with no decision keeps the one before."""
    events = list(read_events(asset("demo/events.jsonl")))
    decided = {
        event.source_id: {name: answer.choice for name, answer in event.answers.items()}
        for event in events
        if isinstance(event, Decision)
    }
    voice = Resampler(RATE).convert(*read_sound(asset("demo/agent.opus")))
    deltas = sorted((e for e in events if isinstance(e, Transcript)), key=lambda d: d.start or 0)
    lines = []
    for direction, turn in itertools.groupby(deltas, lambda delta: delta.direction):
        spoken, words = list(turn), []
        start, end = (spoken[0].start or 0) - _MARGIN_S, (spoken[-1].end or 0) + _MARGIN_S
        answers: Answers = {}
        for delta in spoken:
            answers = decided.get(delta.id or "", {**answers, "gesture": "none"})
            times = (delta.start or 0) - start, (delta.end or 0) - start
            words.append(Word(delta.text, *times, answers))
        lines.append(Line(direction, words, voice[round(start * RATE) : round(end * RATE)]))
    return lines
