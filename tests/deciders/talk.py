"""Words going into a decider, and what comes out."""

import itertools
import time

from avatar.deciders import open_decider
from avatar.events import Decision, Transcript
from avatar.vocabulary import Vocabulary

KEY = "sk-test-0123456789"
WORD_S = 0.3
_ids = itertools.count()


def decider(name, real_time=False):
    return open_decider(name, Vocabulary.load(), real_time=real_time)


def deltas(text, direction="input", start=0.0):
    events = []
    for index, word in enumerate(text.split()):
        at = start + index * WORD_S
        events.append(
            Transcript(direction, f" {word}", f"d{next(_ids)}", at, at + WORD_S, "expected", at=at)
        )
    return events


def route(through, events):
    return [routed for event in events for routed in through.route(event)]


def decisions(events):
    return [event for event in events if isinstance(event, Decision)]


def faces(events):
    """The expressions chosen, without repeats."""
    chosen = (decision.answers["expression"].choice for decision in decisions(events))
    return [expression for expression, _ in itertools.groupby(chosen)]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def collect(through, enough):
    """Poll as a frame loop does, until `enough(results)`."""
    results = []
    wait_until(lambda: results.extend(through.ready(0)) or enough(results))
    return results
