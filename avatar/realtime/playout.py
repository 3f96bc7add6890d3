"""The one place that decides when the agent's sound is heard.

An utterance follows the one before it. In a stream that never stops, delay that a stall or a burst
adds never drains by itself, so silence is trimmed until the sound is back on time. Speech, and the
pauses inside it, are never cut.
"""

import bisect
import itertools
import logging
from collections import deque
from operator import itemgetter

import numpy as np

from avatar.events import LOOKAHEAD_S, Samples, Sound

log = logging.getLogger(__name__)

MAX_BACKLOG_S = 600.0

_CUSHION_S = 0.02  # on top of the look-ahead, for the next piece to be late by
_UTTERANCE_CUSHION_S = 0.05  # the same past the sink's lead, where no stream shows the jitter
_EARLY_S, _LATE_S = 0.012, 0.015  # the drift that is left alone
_MAX_MARGIN_S = 0.1  # more cushion, for a network that has been breaking speech up
_MARGIN_DECAY = 0.008  # seconds a second
_BLOCK_S = 0.01
_SILENT_POWER = 10 ** (-60 / 10)
_PAUSE_S = 0.4  # of each silence is kept
_LONG_SILENCE_S = 1.5  # a stream that leaves silence out holds none this long
_BREAK_S = 0.3  # between two runs of sound, or two phrases of transcript
_FURTHEST_WORDS_S = 30.0  # ahead of the sound, past which their times mean something else
_ADRIFT_S = 4.0  # the same, for the first words of a run of sound that has already come
_MAX_MARKS = 512


class Playout:
    """A `position` is seconds into the agent's stream. A sink has taken the next `lead_s`."""

    def __init__(self) -> None:
        self.end = 0.0  # when the placed sound has been heard
        self.voiced_until = 0.0
        self._margin = 0.0
        self._overflowed = False
        self.restart(0.0)

    def restart(self, now: float, *, joined_late: bool = False) -> None:
        """A new stream begins now, or at an unknown time before. The last one's sound plays out."""
        self._joined_late = joined_late
        self.origin = now  # of the stream's timeline
        self._quiet_s = self._sent_quiet_s = _PAUSE_S  # the second leaves gaps out
        self._position: float | None = None
        self._marks: deque[tuple[float, float]] = deque(maxlen=_MAX_MARKS)  # position, time
        # An agent may leave silence out of an untimed stream, which then falls behind its words'
        # timeline by `_skew`. Each run's first word shows by how much.
        self._skew = 0.0
        self._runs: deque[tuple[float, float]] = deque(maxlen=_MAX_MARKS)  # onset, greatest skew
        self._absent_s: float | None = None
        self._words_end: float | None = None
        self.carries_silence = False

    def place(self, sound: Sound, deadline: float, start: float | None = None) -> Sound:
        """Untimed sound follows on if the sound before it lasts until `deadline`.

        Otherwise it is heard from `start`, which is by default that deadline.
        """
        if (at := sound.at) is None:
            at = self.end if self.end >= deadline else start or deadline
            sound = Sound("output", sound.samples, sound.rate, at)
        if len(sound.samples):
            self.end = self.voiced_until = at + sound.seconds
        return sound

    def place_live(self, sound: Sound, now: float, lead_s: float) -> Sound:
        """Part of an utterance that has just arrived."""
        wait_s = max(LOOKAHEAD_S, lead_s + _UTTERANCE_CUSHION_S)
        return self.place(sound, now + max(0.0, lead_s), now + wait_s)

    def clear(self, now: float) -> None:
        self.end, self.voiced_until = min(self.end, now), min(self.voiced_until, now)

    def place_stream(
        self, sound: Sound, now: float, lead_s: float, position: float | None = None
    ) -> list[Sound]:
        """Part of a stream that has just arrived."""
        samples, rate = sound.samples, sound.rate
        if not len(samples) or self._is_full(now):
            return []
        self._margin = max(0.0, self._margin - _MARGIN_DECAY * len(samples) / rate)
        target = now + max(LOOKAHEAD_S, lead_s) + _CUSHION_S + self._margin
        start = self._follow(position, now, target)
        late = now + lead_s - self.end
        in_silence = self._quiet_s >= _PAUSE_S
        if not in_silence and 0 < late < _BREAK_S:
            self._margin = min(_MAX_MARGIN_S, self._margin + late + _CUSHION_S)
        if late > 0 or (in_silence and self.end < target - _LATE_S):
            self.end = target
        excess = self.end - target if self.end > target + _EARLY_S else 0.0
        sounds = []
        for piece, loud in _split(samples, rate):
            length = len(piece) / rate
            if loud and self._absent_s is not None:
                self._runs.append((start, self._absent_s))
                self._absent_s = None
            if not loud:
                cut = min(excess, length, max(0.0, self._quiet_s + length - _PAUSE_S))
                piece, excess = piece[: len(piece) - round(cut * rate)], excess - cut
            self._quiet_s = 0.0 if loud else self._quiet_s + length
            self._sent_quiet_s = 0.0 if loud else self._sent_quiet_s + length
            self.carries_silence |= self._sent_quiet_s > _LONG_SILENCE_S
            if len(piece):
                sounds.append(self._append(piece, rate, start))
            if loud:
                self.voiced_until = self.end
            start += length
        self._position = start
        return sounds

    def stream_words(self, start: float, end: float, now: float) -> tuple[float, float]:
        """When the agent's words are heard, from their times in the stream. Ask in order."""
        before, self._words_end = self._words_end, end
        may_skew = before is None or (start - before >= _BREAK_S and not self.carries_silence)
        while self._runs and self._runs[0][0] - _BREAK_S <= start - self._skew:
            onset, most = self._runs.popleft()
            if start - self._skew > max(self._position or 0.0, now - self.origin) + _ADRIFT_S:
                self._skew = start - onset  # the words' timeline does not start with the sound's
            elif may_skew:
                # Words that cannot be the run's first say little, and late is better than early.
                first = start - onset <= most + _BREAK_S
                self._skew = max(self._skew, min(start - onset, most if first else most - 1))
        heard = self._heard_at(start - self._skew, now)
        return heard, heard + max(0.0, end - start)

    def _follow(self, position: float | None, now: float, target: float) -> float:
        """The position of new sound. A gap before it counts as silence."""
        expected = self._position or 0.0
        gap = 0.0 if position is None else max(0.0, position - expected)
        if self._position is None or self.end < now - _BREAK_S:
            self._absent_s = now - self.origin - expected - gap
        if gap > _BLOCK_S / 2:
            kept = min(gap, max(0.0, _PAUSE_S - self._quiet_s))
            self.end = max(self.end + kept, min(self.end + gap, target))
            self._quiet_s += gap
        return expected + gap

    def _append(self, piece: Samples, rate: int, position: float) -> Sound:
        at, self.end = self.end, self.end + len(piece) / rate
        if not self._marks or abs(self._marks[-1][1] - self._marks[-1][0] - at + position) > 1e-3:
            self._marks.append((position, at))
        return Sound("output", piece, rate, at)

    def _heard_at(self, position: float, now: float) -> float:
        if self._position is None:
            heard = now if self._joined_late else self.origin + position
        elif position < self._position and self._marks:
            index = bisect.bisect_right(self._marks, position, key=itemgetter(0))
            mark, at = self._marks[max(0, index - 1)]
            following = self._marks[index][1] if index < len(self._marks) else self.end
            return max(0.0, min(at + max(0.0, position - mark), following))
        else:
            heard = self.end + position - self._position
        soonest = max(self.end, now + LOOKAHEAD_S + _CUSHION_S)  # their sound is yet to come
        return heard if soonest < heard < soonest + _FURTHEST_WORDS_S else soonest

    def _is_full(self, now: float) -> bool:
        full = self.end - now > MAX_BACKLOG_S
        if full and not self._overflowed:
            log.warning("The agent sent over %d s of sound ahead. Dropping some.", MAX_BACKLOG_S)
        self._overflowed |= full
        return full


def _split(samples: Samples, rate: int) -> list[tuple[Samples, bool]]:
    """Runs of sound and of silence, and which each is."""
    block = round(rate * _BLOCK_S)
    energy = np.add.reduceat(samples * samples, np.arange(0, len(samples), block))
    runs, start = [], 0
    for loud, blocks in itertools.groupby((energy > _SILENT_POWER * block).tolist()):
        stop = start + block * len(list(blocks))
        runs.append((samples[start:stop], loud))
        start = stop
    return runs
