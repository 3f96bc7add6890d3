import json

import pytest

from avatar.agents.gpt_live.wire import (
    choice_answers,
    decision_event,
    delta_event,
    read_event,
    write_event,
)
from avatar.events import MAX_TEXT, Busy, Cue, Decision, DecisionFailure, Message, Transcript

HAPPY = decision_event("input", "a", choice_answers(expression="happy"))


@pytest.mark.parametrize(
    "event",
    [
        Transcript("output", "Mine", start=1.5, end=2),
        Transcript("input", "Live's", "2:a", 1, 1.25, "expected"),
        Decision("input", "2:a", read_event(HAPPY).answers, raw=HAPPY),
        DecisionFailure(final=True),
        DecisionFailure(),
        Cue({"expression": "happy", "gesture": "nod"}),
        Busy(True),
    ],
    ids=lambda event: type(event).__name__,
)
def test_what_a_recording_stores_is_read_back_the_same(event):
    assert read_event(json.loads(json.dumps(write_event(event))), live=True) == event


def test_a_delegations_decision_is_not_about_the_face():
    assert read_event(HAPPY | {"delegation_id": "d"}) == Message()


def test_values_out_of_range_are_left_out():
    words = read_event(delta_event("input", "a", "x" * 2 * MAX_TEXT) | {"start_ms": True})
    assert (len(words.text), words.start) == (MAX_TEXT, None)
    chances = [{"value": v, "probability": p} for v, p in {"a": 0.5, "b": 7, "c": -1}.items()]
    answer = choice_answers(expression="a")[0] | {"probabilities": chances}
    decision = read_event(decision_event("input", "a", [answer]))
    assert decision.answers["expression"].probabilities == {"a": 0.5}
