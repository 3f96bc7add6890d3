"""A histogram of each measure, against its target."""

from collections.abc import Sequence

import numpy as np

from avatar.base.graphics import skia
from avatar.bench.results import PERCENTILES, Measure
from avatar.desktop.sketch import Layer, Sketch

_WIDTH, _ROW, _MARGIN, _LEFT, _BARS, _BINS, _SCALE = 860, 76, 20, 300, 42, 60, 1.5
_DARK, _GREY, _MET, _MISSED, _TARGET = "#1c2030", "#667085", "#2457c5", "#c2410c", "#dcf2e3"


def plot(measures: Sequence[Measure], title: str) -> bytes:
    """As a PNG."""
    sketch = Sketch(_WIDTH, 76 + _ROW * len(measures))
    sketch.box(0, 0, sketch.width, sketch.height, "white")
    sketch.text(title, _MARGIN, 14, size=17, colour=_DARK, bold=True)
    sketch.text("The green band is the target.", _MARGIN, 38, size=12, colour=_GREY)
    for number, measure in enumerate(measures):
        _histogram(sketch, measure, 66 + _ROW * number)
    surface = skia.Surface(int(sketch.width * _SCALE), int(sketch.height * _SCALE))
    Layer().show(sketch, surface.getCanvas(), _SCALE)
    return bytes(surface.makeImageSnapshot().encodeToData())


def _histogram(sketch: Sketch, measure: Measure, top: float) -> None:
    figures = "   ".join(f"p{rank} {measure.percentile(rank):g}" for rank in PERCENTILES)
    sketch.text(measure.name, _MARGIN, top, size=14, colour=_DARK, bold=True)
    about = f"{measure.scenario}, in {measure.unit}\n{figures}"
    sketch.text(about, _MARGIN, top + 20, size=12, colour=_GREY)
    reach = [0.0, *measure.samples, *(measure.target or ())]
    ticks = _ticks(min(reach), max(reach))
    width, foot = _WIDTH - _LEFT - 2 * _MARGIN, top + _BARS

    def place(value: float) -> float:
        return _LEFT + width * (value - ticks[0]) / (ticks[-1] - ticks[0])

    if measure.target:
        low, high = map(place, measure.target)
        sketch.box(low, top, high - low, _BARS, _TARGET)
    counts, edges = np.histogram(measure.samples, _BINS, (ticks[0], ticks[-1]))
    colour = _MISSED if measure.met is False else _MET
    for count, edge in zip(counts.tolist(), edges.tolist(), strict=False):
        height = max(2, (_BARS - 4) * count / max(counts)) if count else 0
        sketch.box(place(edge), foot - height, width / _BINS - 1, height, colour)
    sketch.box(_LEFT, foot, width, 1, _GREY)
    for tick in ticks:
        x = place(tick) - 30
        sketch.text(f"{tick:g}", x, foot + 3, size=11, colour=_GREY, width=60, align="center")


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that span a range."""
    span = max(high - low, 1.0)
    power = 10 ** np.floor(np.log10(span / 6))
    step = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= span / 6)
    return [float(step * n) for n in range(int(low // step), int(high // step) + 2)]
