"""What the engine was told and what it made of it: a column for each side, and the frame rate."""

import time
from collections import deque

from avatar.desktop.sketch import FAINT, INK, PAPER, Sketch
from avatar.engine.reactions.reconciler import Note, Verdict
from avatar.events import DIRECTIONS
from avatar.vocabulary import NO_GESTURE, Vocabulary

_TITLES = {"input": "User", "output": "Agent"}
_OUTCOMES = {"applied": "#7ee2a8", "stale": "#f2a65a"}
_VERDICTS, _TRANSCRIPT = 6, 64
_WIDTH, _MARGIN, _PAD, _ROW = 184, 12, 12, 38
_TOP = 56  # under the status line
_COUNTING_S = 1.0


class Overlay:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._levels = {name: level.weight for name, level in vocabulary.intensities.items()}
        self._deltas = dict.fromkeys(DIRECTIONS, "")
        self._verdicts = {direction: deque[Verdict](maxlen=_VERDICTS) for direction in DIRECTIONS}
        self._costs: list[float] = []
        self._counted_from = time.perf_counter()
        self.pace = ""

    def add(self, note: Note) -> None:
        if isinstance(note, Verdict):
            self._verdicts[note.direction].appendleft(note)
        else:
            deltas = f"{self._deltas[note.direction]} {note.text.strip()} |"
            if len(deltas) > _TRANSCRIPT:
                deltas = deltas[-_TRANSCRIPT:-1].split("|", 1)[-1] + "|"
            self._deltas[note.direction] = " ".join(deltas.split())

    def count_frame(self, cost_s: float) -> None:
        self._costs.append(cost_s)
        elapsed = time.perf_counter() - self._counted_from
        if elapsed >= _COUNTING_S:
            cost_ms = 1000 * sum(self._costs) / len(self._costs)
            self.pace = f"{len(self._costs) / elapsed:.0f} fps · {cost_ms:.1f} ms a frame"
            self._costs.clear()
            self._counted_from += elapsed

    def draw(self, sketch: Sketch) -> None:
        width = min(_WIDTH, (sketch.width - 3 * _MARGIN) / 2)
        room = width - 2 * _PAD
        lefts = _MARGIN, sketch.width - _MARGIN - width
        for direction, left in zip(DIRECTIONS, lefts, strict=True):
            verdicts, x, y = self._verdicts[direction], left + _PAD, _TOP + 108
            sketch.box(left, _TOP, width, 114 + _ROW * len(verdicts), PAPER, 12)
            sketch.text(_TITLES[direction], x, _TOP + 8, size=15, bold=True, width=room)
            sketch.text(self._deltas[direction], x, _TOP + 32, size=13, colour=FAINT, width=room)
            for verdict in verdicts:
                colour = _OUTCOMES[verdict.outcome]
                ink = INK if verdict.outcome == "applied" else FAINT
                sketch.box(x, y + 2, 3, _ROW - 8, colour, 1.5)
                sketch.text(
                    _describe(verdict, self._levels), x + 10, y, size=13, colour=ink, width=2 * room
                )
                outcome = f"{verdict.outcome} · {verdict.latency_s * 1000:.0f} ms"
                sketch.text(outcome, x + 10, y + 17, size=12, colour=colour, width=room)
                y += _ROW


def _describe(verdict: Verdict, levels: dict[str, float]) -> str:
    reaction = verdict.reaction
    parts = list(reaction.get("expression", ()))[:1]
    if "intensity" in reaction:
        parts.append(min(levels, key=lambda name: abs(levels[name] - reaction["intensity"])))
    if reaction.get("gesture", NO_GESTURE) != NO_GESTURE:
        parts.append(reaction["gesture"])
    if "sober" in reaction:
        parts.append("sober" if reaction["sober"] else "light")
    return ", ".join(parts) or "no change"
