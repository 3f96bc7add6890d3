"""Runs a scenario in real time, in short rounds, and measures each once it is over."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from avatar.bench.plan import CUES_PER_ROUND, Plan, Scenario, make_plan
from avatar.bench.probe import Probe, Shown
from avatar.bench.results import Measure
from avatar.bench.sync import held, lead_s, loudness
from avatar.bench.twin import first_changed
from avatar.engine.engine import Engine
from avatar.errors import AvatarError
from avatar.events import Decision
from avatar.face import Face
from avatar.outputs import Output
from avatar.rigs import DEFAULT_CHARACTER, Framing, Rig, Size, load_rig
from avatar.stage import perform
from avatar.vocabulary import Vocabulary

_HALF_WAY_MS = 200
_MOUTH_AHEAD_MS = (0, 40)
_RATE = 48_000


@dataclass(frozen=True)
class Setup:
    character: str = DEFAULT_CHARACTER
    size: Size = (1280, 720)
    fps: Fraction = Fraction(60)
    decisions: int = 40
    window: bool = False

    def __str__(self) -> str:
        where = " in a window" * self.window
        return f"{self.character} at {self.size[0]}x{self.size[1]}, {float(self.fps):g} fps{where}"

    def face(self) -> Face:
        return Face(
            self.character, size=self.size, fps=self.fps, rate=_RATE, decider="live", real_time=True
        )


def measure(name: str, scenario: Scenario, setup: Setup, allowance_ms: float) -> Iterator[Measure]:
    found: dict[str, list[float]] = defaultdict(list)
    with closing(load_rig(setup.character, Framing(setup.size))) as rig:
        for number, done in enumerate(range(0, setup.decisions, CUES_PER_ROUND)):
            plan = make_plan(number, min(CUES_PER_ROUND, setup.decisions - done))
            shown, arrivals, cpu = _perform(scenario, plan, setup)
            for first, half in _reactions(shown, arrivals, rig):
                found["first"].append(1000 * first)
                found["half"].append(1000 * half)
            found["mouth"].append(1000 * _mouth_lead_s(shown))
            found["work"] += [1000 * (frame.done - frame.began) for frame in shown]
            found["cpu"].append(100 * cpu)
    if not found["first"]:
        raise AvatarError(f"No decision arrived in scenario {name}. Try again with less running.")
    frame_ms = float(1000 / setup.fps)
    first_limit = (0, frame_ms + allowance_ms)
    yield Measure(name, "decision to first changed frame", "ms", found["first"], first_limit, 99)
    yield Measure(name, "decision to half-way", "ms", found["half"], (0, _HALF_WAY_MS), 99)
    yield Measure(name, "mouth ahead of sound", "ms", found["mouth"], _MOUTH_AHEAD_MS, 50)
    yield Measure(name, "pose and draw", "ms", found["work"], (0, frame_ms), 99)
    yield Measure(name, "processor", "% of a core", found["cpu"])


def _perform(
    scenario: Scenario, plan: Plan, setup: Setup
) -> tuple[list[Shown], dict[str, float], float]:
    """The frames, when each decision arrived, and the share of a core that was used."""
    arrivals: dict[str, float] = {}

    def arrived(source_id: str) -> None:
        arrivals.setdefault(source_id, time.perf_counter())

    with ExitStack() as stack:
        face = stack.enter_context(setup.face())
        source = stack.enter_context(scenario(plan, arrived))
        outputs: list[Output] = []
        if setup.window:
            from avatar.desktop.window import WindowOutput

            outputs.append(stack.enter_context(WindowOutput(face, source)))
        probe = Probe(source, plan.duration)
        wall, cpu = time.perf_counter(), time.process_time()
        perform(probe, face, [*outputs, probe])
        if not probe.dismissed:
            raise AvatarError("The window was closed. Leave it alone until the figures appear.")
        return probe.shown, arrivals, (time.process_time() - cpu) / (time.perf_counter() - wall)


def _reactions(
    shown: Sequence[Shown], arrivals: dict[str, float], rig: Rig
) -> Iterator[tuple[float, float]]:
    """For each decision, the seconds to its first sign and to half its strength.

    One that never gets there counts as the time to the end of its round.
    """
    vocabulary = Vocabulary.load()
    half = vocabulary.intensities["high"].weight / 2
    for index, frame in enumerate(shown):
        for decision in (event for event in frame.fed if isinstance(event, Decision)):
            wanted = decision.answers["expression"].choice or ""
            first = first_changed(shown, decision.source_id, Engine(vocabulary), rig)
            half_way = (f for f in shown[index:] if f.pose.expressions.get(wanted, 0) >= half)
            arrived = arrivals[decision.source_id]
            yield (first or shown[-1]).done - arrived, next(half_way, shown[-1]).done - arrived


def _mouth_lead_s(shown: Sequence[Shown]) -> float:
    jaw = np.array([frame.pose.arkit().get("jawOpen", 0.0) for frame in shown])
    sound = loudness(np.concatenate([frame.audio for frame in shown]), _RATE)
    return lead_s(held(np.array([frame.heard for frame in shown]), jaw), sound)
