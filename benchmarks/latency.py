"""`avatar bench` at the frame rates of a window and of a call."""

from fractions import Fraction

from avatar.bench import run
from avatar.bench.rounds import Setup
from benchmarks.report import publish, table

RUNS = {
    "from a thread, 60 fps": (Setup(decisions=100), "local"),
    "over WebRTC, 30 fps": (Setup(fps=Fraction(30), decisions=50), "webrtc"),
}


def main() -> None:
    rows: dict[tuple[str, str], list[str]] = {}
    for setup, scenario in RUNS.values():
        for measure in run(setup, [scenario]):
            figures = f"{measure.percentile(50):.0f} ({measure.percentile(99):.0f})"
            cells = rows.setdefault((measure.name, measure.unit), [])
            cells.append("" if cells and measure.scenario == "start" else figures)
    header = "median (p99)", "unit", *RUNS
    publish("speed", table(header, ([*name, *cells] for name, cells in rows.items())), "latency")


if __name__ == "__main__":
    main()
