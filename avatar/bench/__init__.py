"""`avatar bench`: latency through the real-time loop, to changed pixels."""

from collections.abc import Iterable, Iterator
from importlib import import_module

from avatar.bench.results import Measure
from avatar.bench.rounds import Setup, measure
from avatar.bench.start import measure_start

# Name: the module whose function of that name is a `plan.Scenario`, and the time allowed beyond
# one frame, in ms.
SCENARIOS = {
    "local": ("avatar.bench.plan", 5),
    "webrtc": ("avatar.bench.wire", 10),
    "websocket": ("avatar.bench.wire", 10),
    "sideband": ("avatar.bench.wire", 10),
}


def run(setup: Setup, scenarios: Iterable[str]) -> Iterator[Measure]:
    for name in scenarios:
        module, allowance_ms = SCENARIOS[name]
        yield from measure(name, getattr(import_module(module), name), setup, allowance_ms)
    yield from measure_start(setup)
