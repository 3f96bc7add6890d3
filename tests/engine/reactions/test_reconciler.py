import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.agents.gpt_live.wire import choice_answers, decision_event, delta_event, read_event
from avatar.engine.reactions.reconciler import Reconciler, Verdict
from avatar.events import Decision, Transcript
from avatar.vocabulary import Vocabulary

VOCABULARY = Vocabulary.load()


class Call:
    """A reconciler, and the answers that it has let through."""

    def __init__(self):
        self.reconciler = Reconciler(VOCABULARY)
        self.applied = []

    def send(self, *payloads, now=0.0):
        for payload in payloads:
            if isinstance(event := read_event(payload), Transcript | Decision):
                self.reconciler.receive(event, now)
            self.wait(now)
        return self

    def wait(self, now):
        for note in self.reconciler.due(now):
            if isinstance(note, Verdict) and note.outcome == "applied":
                self.applied.append(note)
        return self

    def state(self, direction="input"):
        state = {}
        for verdict in self.applied:
            if verdict.direction == direction:
                state |= verdict.reaction
        return state


def delta(event_id, direction="input", start=None):
    return delta_event(direction, event_id, "word", start)


def result(event_id, direction="input", **choices):
    return decision_event(direction, event_id, choice_answers(**choices))


def test_the_minimal_form_is_a_reaction():
    minimal = json.loads(
        '{"type":"decision.event","delegation_id":null,"trigger_id":"trg_1","source_event_type":'
        '"session.input_transcript.delta","source_event_id":"evt_input_42","event":{"type":'
        '"decision.completed","decision":{"answers":[{"type":"choice","name":"expression",'
        '"choice":"happy"},{"type":"choice","name":"intensity","choice":"medium"},'
        '{"type":"choice","name":"gesture","choice":"nod"}]}}}'
    )
    assert Call().send(delta("evt_input_42"), minimal).state() == {
        "expression": {"happy": 1.0},
        "intensity": VOCABULARY.intensities["medium"].weight,
        "gesture": "nod",
    }


def test_rank_is_delivery_order_and_not_the_id():
    call = Call().send(delta("z9"), delta("a1"))
    call.send(result("a1", expression="sad"), result("z9", expression="happy"))
    assert call.state() == {"expression": {"sad": 1.0}}


def test_a_stale_result_still_answers_a_question_that_the_newer_one_left_open():
    call = Call().send(delta("1"), delta("2"), result("2", expression="sad"))
    call.send(result("1", expression="happy", gesture="nod"))
    assert call.state() == {"expression": {"sad": 1.0}, "gesture": "nod"}


def test_directions_do_not_outrank_each_other():
    call = Call().send(delta("1"), delta("1", "output"))
    call.send(result("1", "output", expression="sad"), result("1", expression="happy"))
    assert call.state("input")["expression"] == {"happy": 1.0}
    assert call.state("output")["expression"] == {"sad": 1.0}


@pytest.mark.parametrize(
    "useless",
    [
        decision_event("input", "2", [{"type": "refusal", "name": "expression"}]),
        decision_event("input", "2", []),
        result("2", expression="smug"),
        result("2", expression="sad") | {"delegation_id": "del_1"},
        result("2", expression="sad") | {"event": {"type": "decision.created"}},
        {"type": "session.something_new"},
    ],
)
def test_what_is_no_answer_changes_nothing_and_blocks_nothing(useless):
    call = Call().send(delta("1"), delta("2"), useless, result("1", expression="happy"))
    assert call.state() == {"expression": {"happy": 1.0}}


@pytest.mark.parametrize(("delta_at", "shown"), [(1.0, True), (60.0, False)])
def test_a_result_waits_a_while_for_its_delta(delta_at, shown):
    call = Call().send(result("1", expression="happy")).send(delta("1"), now=delta_at)
    assert bool(call.state()) == shown


def test_a_held_result_does_not_make_an_audible_one_stale():
    call = Call().send(delta("1", "output", 1.0), delta("2", "output", 5.0))
    call.send(result("2", "output", expression="sad"), result("1", "output", expression="happy"))
    assert call.wait(0.99).state("output") == {}
    assert call.wait(1.0).state("output") == {"expression": {"happy": 1.0}}
    assert call.wait(5.0).state("output") == {"expression": {"sad": 1.0}}


def test_a_late_result_keeps_its_expression_and_loses_its_gesture():
    call = Call().send(delta("1", "output", 0.0))
    call.send(result("1", "output", expression="happy", gesture="nod"), now=3.0)
    assert call.state("output") == {"expression": {"happy": 1.0}}


def mixed(**chances):
    odds = [{"value": name, "probability": chance} for name, chance in chances.items()]
    answer = choice_answers(expression=next(iter(chances)))[0] | {"probabilities": odds}
    return Call().send(delta("1"), decision_event("input", "1", [answer])).state()["expression"]


def test_probabilities_mix_a_close_call_and_leave_a_clear_one():
    assert mixed(happy=0.75, surprised=0.15, sad=0.1) == {"happy": 1.0}
    close = mixed(happy=0.5, surprised=0.45, sad=0.05)
    assert list(close) == ["happy", "surprised"]
    assert close["happy"] > close["surprised"] > 0.3
    assert sum(close.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("score", "between"), [(0, "low low"), (1.5, "medium high"), (9, "high high")]
)
def test_intensity_may_be_a_score(score, between):
    answer = {"type": "score", "name": "intensity", "score": score}
    state = Call().send(delta("1"), decision_event("input", "1", [answer])).state()
    weights = [VOCABULARY.intensities[level].weight for level in between.split()]
    assert state["intensity"] == pytest.approx(sum(weights) / 2)


@given(st.data())
def test_any_order_merging_and_duplication_ends_on_the_newest(data):
    names = data.draw(st.permutations(list(VOCABULARY.expressions)))
    ids = data.draw(st.permutations([f"evt_{n}" for n in range(len(names))]))
    answered = data.draw(st.lists(st.integers(0, len(names) - 1), min_size=1, max_size=30))
    arrivals = [delta(event_id) for event_id in ids]
    for index in answered:
        place = data.draw(st.integers(0, len(arrivals)))
        arrivals.insert(place, result(ids[index], expression=names[index]))
    arrivals += data.draw(st.lists(st.sampled_from(arrivals), max_size=10))

    call = Call().send(*arrivals)
    ranks = [names.index(*verdict.reaction["expression"]) for verdict in call.applied]
    assert ranks == sorted(set(ranks))
    assert ranks[-1] == max(answered)


_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=5,
)


@given(st.sampled_from(["choice", "score", "probabilities", "name", "type"]), _JSON)
def test_a_mangled_answer_never_spoils_the_others(field, value):
    answers = choice_answers(expression="happy", gesture="nod")
    answers[0][field] = value
    answers.append({"type": "score", "name": "intensity", "score": value})
    state = Call().send(delta("1"), decision_event("input", "1", answers)).state()
    assert state["gesture"] == "nod"
    assert 0 <= state.get("intensity", 0) <= 1


def test_memory_stays_flat():
    reconciler = Reconciler(VOCABULARY)

    def talk(numbers):
        for n in numbers:
            for payload in (delta(f"{n}"), result(f"{n}", gesture="nod"), result(f"lost {n}")):
                reconciler.receive(read_event(payload), n / 5)
            reconciler.due(n / 5)
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    early, late = talk(range(5000)), talk(range(5000, 10_000))
    tracemalloc.stop()
    assert late < early * 1.2
