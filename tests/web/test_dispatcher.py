"""Admission, with workers that do nothing but report."""

import asyncio
import math

import pytest

from avatar import AvatarError
from avatar.web.dispatcher import Dispatcher, Limits
from avatar.web.messages import Hello, Refused


class Idle:
    """A call costs it a tenth of a core with one character, and two cores with the other."""

    def __init__(self):
        self.about = {"revision": "r", "characters": [{"name": "Light"}, {"name": "Heavy"}]}
        self.costs, self.available = [0.1, 2.0], True

    def send(self, message):
        pass

    def measure(self, call, samples):
        usage = {"seconds": 1, "frames": 30, "late": 0, "tokens": 0, "latencies": []}
        for used, late_share in samples:
            self.report({"type": "usage", "call": call.id, **usage})
            load = {"used": used, "expected": call.cost, "late_share": late_share}
            self.report({"type": "load", **load})


def fill(dispatcher, most=math.inf, **hello):
    """The calls that are admitted before one is refused."""
    calls = []
    while len(calls) < most:
        try:
            calls.append(dispatcher.admit(Hello(sdp="", revision="r", **hello), True, [].append))
        except Refused:
            break
    return calls


def test_a_burst_is_shared_out_and_stops_short_of_overfilling_any_worker():
    workers = [Idle(), Idle(), Idle()]
    calls = fill(Dispatcher(workers, Limits(max_calls=100)))
    assert [call.worker for call in calls] == workers * 7


def test_the_limit_holds_across_workers_and_an_ended_call_frees_its_place_at_once():
    dispatcher = Dispatcher([Idle(), Idle()], Limits(max_calls=3))
    calls = fill(dispatcher)
    dispatcher.end(calls[0], "left")
    assert (len(calls), len(fill(dispatcher))) == (3, 1) and not calls[0].closed.is_set()


def test_a_page_replaces_its_own_call_but_cannot_pile_up_closing_ones():
    dispatcher = Dispatcher([Idle()], Limits(max_calls=1))
    first, second = fill(dispatcher, 2, key="mine")
    assert (first.reason, second.reason) == ("left", None) and not fill(dispatcher, key="other")
    assert len(fill(dispatcher, 100, key="mine")) < 10


@pytest.mark.parametrize(
    "samples, room",
    [
        ([(0.1, 0)] * 3, 6),
        ([(0.28, 0)] * 3, 2),
        ([(0.01, 0)] * 3, 7),
        ([(0.1, 0.3)] * 3, 0),
        ([(0.1, 0), (1.0, 0.9), (0.1, 0)], 6),
    ],
    ids=["as expected", "a costly agent", "cheaper", "a shared core", "one hiccup"],
)
def test_what_a_worker_really_uses_decides_its_room(samples, room):
    dispatcher = Dispatcher([worker := Idle()], Limits(max_calls=100))
    worker.measure(*fill(dispatcher, 1), samples)
    assert len(fill(dispatcher)) == room


def test_a_character_too_heavy_for_a_core_gets_a_worker_to_itself():
    hung, working = Idle(), Idle()
    hung.available = False
    dispatcher = Dispatcher([hung, working], Limits(max_calls=100))
    assert [call.worker for call in fill(dispatcher, character=1)] == [working]
    assert not fill(dispatcher)


async def test_draining_waits_for_calls_and_then_ends_the_rest():
    dispatcher = Dispatcher([worker := Idle()], Limits())
    quick, slow = fill(dispatcher, 2)
    draining = asyncio.create_task(dispatcher.drain(0.05))
    await asyncio.sleep(0)
    assert not dispatcher.healthy and not fill(dispatcher) and not slow.reason
    for kind in ("ended", "closed"):
        worker.report({"type": kind, "call": quick.id, "reason": "finished"})
    while not slow.reason:
        await asyncio.sleep(0.01)
    assert (quick.reason, slow.reason, draining.done()) == ("finished", "stopping", False)
    worker.report({"type": "closed", "call": slow.id})
    await draining


@pytest.mark.parametrize("name", ["max_calls", "max_minutes", "max_load"])
@pytest.mark.parametrize("value", [math.nan, math.inf, 0, -1])
def test_a_limit_is_a_positive_number(name, value):
    with pytest.raises(AvatarError, match=name):
        Limits(**{name: value})
