"""Measures, as rows of a table and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

PERCENTILES = (50, 95, 99)
HEADER = ("scenario", "measure", "unit", "n", *(f"p{p}" for p in PERCENTILES), "target", "met")


@dataclass(frozen=True)
class Measure:
    scenario: str
    name: str
    unit: str
    samples: list[float]
    target: tuple[float, float] | None = None  # the range in which the `judged` percentile lies
    judged: int = 50

    def percentile(self, rank: float) -> float:
        return round(float(np.percentile(self.samples, rank)), 1) + 0.0

    @property
    def met(self) -> bool | None:
        return self.target and self.target[0] <= self.percentile(self.judged) <= self.target[1]

    def row(self) -> list[str]:
        figures = [f"{self.percentile(rank):.1f}" for rank in PERCENTILES]
        verdict = ["", ""]
        if self.target:
            aim = f"p{self.judged} in {self.target[0]:.4g} to {round(self.target[1], 1):g}"
            verdict = [aim, "yes" if self.met else "NO"]
        return [self.scenario, self.name, self.unit, str(len(self.samples)), *figures, *verdict]

    def as_json(self) -> dict[str, Any]:
        figures = {f"p{rank}": self.percentile(rank) for rank in PERCENTILES}
        samples = [round(sample, 2) for sample in self.samples]
        return asdict(self) | figures | {"met": self.met, "samples": samples}


def as_text(measures: Sequence[Measure]) -> str:
    rows = [HEADER, *(measure.row() for measure in measures)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = "<<<>>>><<"
    return "\n".join("  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in rows)
