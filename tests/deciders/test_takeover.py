"""Which words the local decider is given, when the agent's own decisions fail or do not come."""

from dataclasses import replace

import pytest

from avatar.deciders.live import LiveDecider
from avatar.deciders.transcript import RunningTranscript
from avatar.events import Answer, Decision, DecisionFailure, Transcript


class Local:
    def __init__(self):
        self.transcript, self.asked, self.results = RunningTranscript(), [], []

    def route(self, words):
        self.asked.append(words.id)
        return [words]

    def decide(self, passage, source_id, at):
        self.asked.append(source_id)
        return []

    def ready(self, now):
        return self.results


def word(at, direction="input"):
    return Transcript(direction, " word", f"{direction} {at}", decisions="expected", at=at)


def answer(words):
    return Decision(words.direction, words.id, {"expression": Answer("happy")})


@pytest.fixture
def local():
    return Local()


@pytest.fixture
def live(local):
    return LiveDecider(local, local_leads=False)


def test_more_words_do_not_restart_the_wait_and_only_that_side_is_taken_over(live, local):
    for at in 0, 1, 2, 3.5:
        live.route(word(at))
        list(live.ready(at))
    for direction in "input", "output":
        live.route(word(4, direction))
    assert local.asked == ["input 3.5", "input 4"]


def test_words_that_the_local_decider_has_had_end_the_wait(live, local):
    live.route(word(0))
    live.route(replace(word(1), decisions="own"))
    list(live.ready(9))
    assert local.asked == ["input 1"]


def test_a_second_kind_of_failure_does_not_shorten_the_first_ones_recovery(live):
    for failure in [DecisionFailure()] * 3 + [DecisionFailure(final=True)]:
        live.route(failure)
    assert [bool(live.route(answer(word(0)))) for _ in range(10)] == [False] * 9 + [True]


def test_the_local_deciders_late_results_come_through(live, local):
    local.results.append(result := answer(word(0)))
    assert list(live.ready(0)) == [result]


def test_a_takeover_in_a_file_knows_the_words_before_it(live, local):
    given = [replace(word(at), text=text, decisions="given") for at, text in enumerate("ab")]
    for event in given[0], DecisionFailure(final=True), given[1]:
        live.route(event)
    assert local.asked == ["input 1"]
    assert local.transcript.add(word(0.1)).text == "a word"
