"""Rough times for words that have none, from where the sound has speech and pauses."""

import math
import re
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from avatar.base.sentences import ends_sentence
from avatar.base.words import CJK, split_words
from avatar.events import Sound

Span = tuple[float, float]  # start and end, in seconds

_WINDOW_S = 0.02
SHORTEST_PAUSE_S = 0.2  # the closure of a stop consonant is shorter
_BELOW_SPEECH, _ABOVE_NOISE = 0.05, 2.5  # ratios of amplitude
# How far from its place by the count of letters a pause is moved, to follow punctuation.
_SENTENCE_PULL_S, _CLAUSE_PULL_S = 1.5, 1.0
_NEARBY_WORDS = 10
_BRACKETED = re.compile(r"((?:(?<!\s)\s+)?\[[^\[\]]{1,80}\])")
_SYLLABLE = re.compile(rf"[{CJK}\uac00-\ud7a3]")
_SYLLABLE_LETTERS, _DIGIT_LETTERS = 2, 5  # that each counts for beyond itself


class Loudness:
    """Where a side's sound has speech in it. Sound is added in order."""

    def __init__(self) -> None:
        self._times, self._levels = array("d"), array("d")
        self._threshold: float | None = None
        self.end = 0.0

    def add(self, sound: Sound) -> None:
        start = self.end if sound.at is None else sound.at
        self.cut(start)
        size = round(_WINDOW_S * sound.rate)
        if len(sound.samples) <= size:  # as most live sound is, and this is much quicker
            self._times.append(start)
            power = float(sound.samples @ sound.samples) / max(1, len(sound.samples))
            self._levels.append(power**0.5)
        else:
            firsts = np.arange(0, len(sound.samples), size)
            energy = np.add.reduceat(np.square(sound.samples), firsts)
            self._times.extend(start + firsts / sound.rate)
            self._levels.extend(np.sqrt(energy / np.diff(firsts, append=len(sound.samples))))
        self.end = start + sound.seconds

    def cut(self, at: float) -> None:
        """Drop the sound from `at` on."""
        first = bisect_left(self._times, at)
        del self._times[first:], self._levels[first:]
        self.end, self._threshold = min(self.end, at), None

    def forget(self, before: float) -> None:
        if (count := bisect_left(self._times, before)) > len(self._times) // 2:
            del self._times[:count], self._levels[:count]

    def speech(self, start: float = 0.0, end: float = math.inf) -> list[Span]:
        first, last = (bisect_left(self._times, t - 1e-6) for t in (start, end))
        if first >= last:
            return []
        if self._threshold is None:
            self._threshold = _threshold(np.array(self._levels))
        is_loud = np.array(self._levels[first:last]) > self._threshold
        loud = np.array(self._times[first:last])[is_loud]
        runs = np.split(loud, np.flatnonzero(np.diff(loud) > SHORTEST_PAUSE_S + _WINDOW_S) + 1)
        end = min(end, self.end)
        return [(float(r[0]), min(float(r[-1]) + _WINDOW_S, end)) for r in runs if len(r)]


def speech_spans(sounds: Iterable[Sound]) -> list[Span]:
    """Where there is speech, by loudness. Sound with no pause, or silent, is one span."""
    loudness, start = Loudness(), None
    for sound in sounds:
        start = (sound.at or 0.0) if start is None else start
        loudness.add(sound)
    return loudness.speech() or [(start or 0.0, loudness.end)]


def split_script(text: str) -> list[str]:
    """Words that join again to make the text. What is in brackets is one word."""
    words: list[str] = []
    for index, part in enumerate(_BRACKETED.split(text)):
        words += [part] if index % 2 else split_words(part)
    if space := text[len(text.rstrip()) :]:
        words[-1:] = ["".join(words[-1:]) + space]
    return words


def count_letters(word: str) -> int:
    """How long a word takes to say, in letters, with one for its space. Brackets are not said."""
    said = _BRACKETED.sub("", word).strip() if "[" in word else word.strip()
    syllables, digits = len(_SYLLABLE.findall(said)), sum(map(str.isdigit, said))
    return bool(said) + len(said) + _SYLLABLE_LETTERS * syllables + _DIGIT_LETTERS * digits


def spread(words: Sequence[str], spans: Sequence[Span]) -> list[Span]:
    """A time for each word, inside one of `spans`, which are in order. Longer words last longer.

    The longest pause is put between two words, by choice after punctuation, and each side is then
    divided in the same way.
    """
    letters = [0, *accumulate(map(count_letters, words))]
    spoken = [0.0, *accumulate(end - start for start, end in spans)]
    pauses = np.array([following[0] - span[1] for span, following in pairwise(spans)])
    times: list[Span] = []
    pending = [(0, len(words), 0, len(spans))]  # a range of words, and the range of their spans
    while pending:
        first, last, low, high = pending.pop()
        if first == last:
            continue
        pace = (spoken[high] - spoken[low]) / max(1, letters[last] - letters[first])
        if high - low == 1 or not pace:
            edges = (spans[low][0] + pace * (n - letters[first]) for n in letters[first : last + 1])
            times += pairwise(edges)
            continue
        split = low + 1 + int(pauses[low : high - 1].argmax())
        due = letters[first] + (spoken[split] - spoken[low]) / pace
        nearest = bisect_left(letters, due, first, last)
        nearby = range(max(first, nearest - _NEARBY_WORDS), min(last, nearest + _NEARBY_WORDS) + 1)
        _, cut = min(
            (abs(letters[n] - due) * pace - (_pull(words[n - 1]) if first < n < last else 0), n)
            for n in nearby
        )
        pending += [(cut, last, split, high), (first, cut, low, split)]
    return times


def _pull(word: str) -> float:
    if ends_sentence(word):
        return _SENTENCE_PULL_S
    return _CLAUSE_PULL_S * (count_letters(word) > 0 and not word.rstrip()[-1].isalnum())


def _threshold(levels: NDArray[np.float64]) -> float:
    noise = np.percentile(levels, 10)
    above_noise = levels[levels > _ABOVE_NOISE * noise]
    speech = np.percentile(above_noise if len(above_noise) else levels, 90)
    return float(np.clip(_ABOVE_NOISE * noise, _BELOW_SPEECH * speech, speech / 4))
