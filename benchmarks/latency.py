"""`avatar bench` for every scenario, at the frame rates of a call and of a window."""

from fractions import Fraction

from avatar.bench import SCENARIOS, run
from avatar.bench.plot import plot
from avatar.bench.results import HEADER
from avatar.bench.rounds import Setup
from benchmarks.report import PAGES, publish, table


def main() -> None:
    window = Setup(decisions=100)
    call = Setup(fps=Fraction(30), decisions=50)
    results = {window: list(run(window, ["local"]))}
    results[call] = [measure for measure in run(call, SCENARIOS) if measure.scenario != "start"]
    (PAGES.parent / "images" / "latency.png").write_bytes(plot(results[window], str(window)))
    tables = [
        f"{setup}:\n\n{table(HEADER, [measure.row() for measure in measures])}"
        for setup, measures in results.items()
    ]
    publish("latency", "\n\n".join(tables))


if __name__ == "__main__":
    main()
