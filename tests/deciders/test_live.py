from dataclasses import replace

import pytest

from avatar.agents.gpt_live.wire import choice_answers, decision_event, read_event
from avatar.engine.reactions.reconciler import Reconciler, Verdict
from avatar.vocabulary import Vocabulary
from tests.deciders.talk import decider, deltas, faces, route

FAILED = read_event({"type": "error", "error": {"code": "decision_failed"}})
REFUSED = read_event({"type": "error", "error": {"code": "triggers_refused"}})


def live_says(expression, delta):
    answers = choice_answers(expression=expression)
    return read_event(decision_event("input", delta.id, answers))


def applied(name, events):
    """The expressions that get past the reconciler."""
    reconciler = Reconciler(Vocabulary.load())
    for event in route(decider(name), events):
        reconciler.receive(event, 0)
    verdicts = [note for note in reconciler.due(0) if isinstance(note, Verdict)]
    shown = [v.reaction.get("expression") for v in verdicts if v.outcome == "applied"]
    return [next(iter(shares)) for shares in shown if shares]


def test_live_passes_everything_and_adds_nothing():
    words = deltas("I got the job!")
    events = [*words, live_says("amused", words[-1]), read_event({"type": "error", "error": 3})]
    assert route(decider("live"), events) == events


@pytest.mark.parametrize("trouble", [[REFUSED, REFUSED], [FAILED] * 9])
@pytest.mark.parametrize("name", ["live", "both"])
def test_the_local_decider_takes_over_and_says_so_once(name, trouble, caplog):
    words = deltas("I didn't get the job.")
    assert faces(route(decider(name), [*words[:2], *trouble, *words[2:]])) == ["sad"]
    # A call gives its own notice of a refusal.
    assert ["takes over" in message for message in caplog.messages] == [True] * (FAILED in trouble)


def test_an_occasional_failure_changes_nothing(caplog):
    events = [e for w in deltas("My dog died. " * 5) for e in (w, FAILED, live_says("curious", w))]
    assert route(decider("live"), events) == events
    assert not caplog.records


def test_live_rules_again_once_it_has_recovered():
    events = [e for w in deltas("My dog died. " * 5) for e in (w, live_says("curious", w))]
    assert faces(route(decider("live"), [FAILED] * 3 + events)) == ["sad", "curious"]


def test_in_both_the_local_one_moves_first_and_live_has_the_last_word():
    words = deltas("I got the job!")
    assert applied("both", [*words, live_says("surprised", words[-1])]) == ["happy", "surprised"]


def test_in_both_lives_answer_about_older_words_comes_too_late():
    words = deltas("I got the job!")
    assert applied("both", [*words, live_says("neutral", words[1])]) == ["happy"]


def test_in_both_a_lagging_live_is_not_starved():
    words = deltas("My dog died last night and I miss him terribly.")
    events = words[:2]
    for word, answered in zip(words[2:], words, strict=False):
        events += [word, live_says("concerned", answered)]
    shown = applied("both", events)
    assert shown.count("sad") == 1
    assert shown[-4:] == ["concerned"] * 4


def test_after_a_refusal_only_a_result_about_the_face_hands_back():
    words = deltas("I didn't get the job.")
    others = [read_event(decision_event("input", "x", choice_answers(topic="work")))] * 20
    assert faces(route(decider("live"), [REFUSED, *others, *words])) == ["sad"]
    events = [REFUSED, words[0], live_says("curious", words[0]), *words[1:]]
    assert faces(route(decider("live"), events)) == ["curious"]


def lived(events, until):
    """The expressions that a face shows in a call."""
    live = decider("live")
    routed = route(live, events)
    return faces(routed + [e for tick in range(until * 10) for e in live.ready(tick / 10)])


@pytest.mark.parametrize("code", [None, "rate_limit_exceeded", "server_error"])
def test_words_that_go_unanswered_are_decided_locally_whatever_the_cause(code, caplog):
    events = [*deltas("My dog died."), read_event({"type": "error", "error": {"code": code}})]
    assert (lived(events, 2), lived(events, 5)) == ([], ["sad"])
    assert ["do not come" in message for message in caplog.messages] == [True]


def test_answers_about_one_side_do_not_hide_the_silence_about_the_other():
    (word,), news = deltas("Hm"), deltas("I'm so sorry, your flight is cancelled.", "output")
    assert len(lived([*news, word, live_says("curious", word)], 9)) == 2


def test_merged_answers_and_a_files_sparse_decisions_are_no_fault(caplog):
    words = deltas("My dog died.")
    assert lived([*words, live_says("curious", words[-1])], 9) == ["curious"]
    assert lived([replace(word, decisions="given") for word in words], 9) == []
    assert not caplog.records
