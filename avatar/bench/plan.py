"""What is said and decided in a round, and the simplest way for it to reach the face."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Any

import numpy as np

from avatar.agents.gpt_live.wire import choice_answers, decision_event, delta_event
from avatar.devices.card import SoundCard
from avatar.events import Sound
from avatar.resources import asset
from avatar.sources import RealTimeSource
from avatar.sources.card import InboxSource
from avatar.sources.media import Media
from avatar.vocabulary import NEUTRAL, NO_GESTURE, Vocabulary

CUES_PER_ROUND = 10
_FIRST_CUE_S, _BETWEEN_CUES_S = 0.6, (0.36, 0.46)


@dataclass(frozen=True)
class Cue:
    """A word of the agent's, and the decision about it, to be sent `at` seconds into the round."""

    at: float
    id: str
    expression: str

    def delta(self) -> dict[str, Any]:
        return delta_event("output", self.id, " word", 0.0, self.at)

    def decision(self) -> dict[str, Any]:
        answers = choice_answers(expression=self.expression, intensity="high", gesture=NO_GESTURE)
        return decision_event("output", self.id, answers)


@dataclass(frozen=True)
class Plan:
    speech: Sound  # the agent's, for the whole round
    cues: list[Cue]
    duration: float


# A scenario gives an open source that carries out a plan. It calls its second argument with a
# decision's `source_event_id`, on any thread, at the moment from which latency is to be counted.
Scenario = Callable[[Plan, Callable[[str], None]], AbstractContextManager[RealTimeSource]]


def make_plan(round_number: int, cue_count: int = CUES_PER_ROUND) -> Plan:
    """Every expression in turn, at times that bear no relation to the frames'."""
    chance, at, cues = Random(round_number), _FIRST_CUE_S, []
    names = [name for name in Vocabulary.load().expressions if name != NEUTRAL]
    for number in range(cue_count):
        expression = names[(round_number * CUES_PER_ROUND + number) % len(names)]
        cues.append(Cue(at + chance.uniform(0, 0.04), f"cue_{number}", expression))
        at += chance.uniform(*_BETWEEN_CUES_S)
    voice = _voice()
    length = round(at * voice.rate)
    samples = np.resize(np.roll(voice.samples, -round_number * length), length)
    return Plan(Sound("output", samples, voice.rate), cues, at)


@cache
def _voice() -> Sound:
    """The demo's agent, without its waits for the user."""
    blocks = list(Media(asset("demo/agent.opus")))
    quarters = (quarter for block in blocks for quarter in np.array_split(block.samples, 4))
    spoken = [quarter for quarter in quarters if np.abs(quarter).max() > 0.01]
    return Sound("output", np.concatenate(spoken), blocks[0].rate)


@contextmanager
def local(plan: Plan, arrived: Callable[[str], None]) -> Iterator[RealTimeSource]:
    """Decisions come from another thread of this process, as they would from a connection's."""
    source, over = InboxSource(SoundCard()), threading.Event()
    inbox = source.inbox

    def send() -> None:
        for cue in plan.cues:
            inbox.event(cue.delta())
            if over.wait(cue.at - inbox.now()):
                return
            arrived(cue.id)
            inbox.event(cue.decision())

    inbox.feed(plan.speech)
    sender = threading.Thread(target=send)
    with source:
        sender.start()
        try:
            yield source
        finally:
            over.set()
            sender.join()
