"""Rough times for words that have none, from where the sound has speech and pauses."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from avatar.base.sentences import ends_sentence
from avatar.events import Sound

Span = tuple[float, float]  # start and end, in seconds

_WINDOW_S = 0.02
_SHORTEST_PAUSE_S = 0.2  # the closure of a stop consonant is shorter
_BELOW_SPEECH, _ABOVE_NOISE = 0.05, 2.5  # ratios of amplitude
# How far from its place by the count of letters a pause is moved, to follow punctuation.
_SENTENCE_PULL_S, _CLAUSE_PULL_S = 1.5, 1.0
_NEARBY_WORDS = 10


def speech_spans(sounds: Iterable[Sound]) -> list[Span]:
    """Where there is speech, by loudness. Sound with no pause, or silent, is one span."""
    times, levels, end = [np.zeros(0)], [np.zeros(0)], 0.0
    for sound in sounds:
        start = end if sound.at is None else sound.at
        firsts = np.arange(0, len(sound.samples), round(_WINDOW_S * sound.rate))
        energy = np.add.reduceat(np.square(sound.samples), firsts)
        times.append(start + firsts / sound.rate)
        levels.append(np.sqrt(energy / np.diff(firsts, append=len(sound.samples))))
        end = start + sound.seconds
    time, level = np.concatenate(times), np.concatenate(levels)
    if not level.any():
        return [(float(time[0]) if len(time) else end, end)]
    noise = np.percentile(level, 10)
    above_noise = level[level > _ABOVE_NOISE * noise]
    speech = np.percentile(above_noise if len(above_noise) else level, 90)
    loud = time[level > np.clip(_ABOVE_NOISE * noise, _BELOW_SPEECH * speech, speech / 4)]
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > _SHORTEST_PAUSE_S + _WINDOW_S) + 1)
    return [(float(run[0]), min(float(run[-1]) + _WINDOW_S, end)) for run in runs]


def spread(words: Sequence[str], spans: Sequence[Span]) -> list[Span]:
    """A time for each word, inside one of `spans`, which are in order. Longer words last longer.

    The longest pause is put between two words, by choice after punctuation, and each side is then
    divided in the same way.
    """
    letters = [0, *accumulate(len(word) + 1 for word in words)]
    spoken = [0.0, *accumulate(end - start for start, end in spans)]
    pauses = np.array([following[0] - span[1] for span, following in pairwise(spans)])
    times: list[Span] = []
    pending = [(0, len(words), 0, len(spans))]  # a range of words, and the range of their spans
    while pending:
        first, last, low, high = pending.pop()
        if first == last:
            continue
        pace = (spoken[high] - spoken[low]) / (letters[last] - letters[first])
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
    return _SENTENCE_PULL_S if ends_sentence(word) else _CLAUSE_PULL_S * (not word[-1].isalnum())
