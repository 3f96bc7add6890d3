"""The labelled lines in data/, and how answers are scored against them.

A heading, `[direction expression intensity gesture]`, labels the lines under it. `a|b` allows
either expression, the first being the best. In a line, ` |` marks where the reaction becomes clear.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from avatar.deciders.smoother import SMILES
from avatar.events import Direction

DATA = Path(__file__).parent / "data"


@dataclass(frozen=True)
class Line:
    text: str
    clear_at: int | None  # words
    direction: str  # input, output or any
    expressions: tuple[str, ...]
    intensity: str = "medium"
    gesture: str = "none"

    @property
    def speaker(self) -> Direction:
        return "output" if self.direction == "output" else "input"

    @property
    def is_bad_news(self) -> bool:
        return self.expressions[0] in ("sad", "concerned")


def read_lines(*paths: Path) -> list[Line]:
    lines = []
    for path in paths:
        for row in path.read_text(encoding="utf-8").splitlines():
            if row.startswith(("[any ", "[input ", "[output ")):
                direction, expressions, *rest = row[1:-1].split()
            elif row and not row.startswith("#"):
                start, mark, end = row.partition(" |")
                clear_at = len(start.split()) if mark else None
                labels = tuple(expressions.split("|"))
                lines.append(Line(start + end, clear_at, direction, labels, *rest))
    return lines


def unpunctuated(text: str) -> str:
    """As a plain speech recogniser would write it."""
    return " ".join(word.strip('.,!?;:"') for word in text.lower().split())


def score(lines: Sequence[Line], answers: Sequence[str]) -> dict[str, float]:
    pairs = list(zip(lines, answers, strict=True))
    groups = {
        "fitting": [answer in line.expressions for line, answer in pairs],
        "wrong face": [answer not in (*line.expressions, "neutral") for line, answer in pairs],
        "smile at bad news": [answer in SMILES for line, answer in pairs if line.is_bad_news],
        "plain left neutral": [
            answer in ("neutral", "thinking")
            for line, answer in pairs
            if line.expressions[0] == "neutral"
        ],
    }
    return {name: sum(hits) / len(hits) for name, hits in groups.items()}
