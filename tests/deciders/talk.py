"""Words going into a decider, and what comes out."""

import itertools
import time

from avatar.base.words import split_words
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
    for index, word in enumerate(split_words(f" {text}")):
        at = start + index * WORD_S
        events.append(
            Transcript(direction, word, f"d{next(_ids)}", at, at + WORD_S, "expected", at=at)
        )
    return events


def route(through, events):
    return [routed for event in events for routed in through.route(event)]


def decisions(events):
    return [event for event in events if isinstance(event, Decision)]


def faces(events):
    """The expressions chosen, without repeats."""
    return [expression for expression, _ in itertools.groupby(choices(events, "expression"))]


def choices(events, question):
    return [d.answers[question].choice for d in decisions(events) if question in d.answers]


def converse(*turns):
    """What the local decider makes of each turn. The user speaks first; "" passes the turn."""
    local, results, start = decider("local"), [], 0.0
    for direction, text in zip(itertools.cycle(("input", "output")), turns):
        words = deltas(text, direction, start)
        start += len(words) * WORD_S + 0.5
        results.append(route(local, words))
    return results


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
