import threading
from dataclasses import replace

import pytest
from openai.types.decision_create_params import DecisionCreateParams
from pydantic import TypeAdapter

from avatar.deciders.api import MAX_IN_FLIGHT
from avatar.errors import AvatarError
from tests.conversation import cue
from tests.deciders.talk import KEY, collect, decider, decisions, deltas, faces, route, wait_until


def completed(**choices):
    answers = [
        {"type": "choice", "name": name, "choice": choice, "confidence": 1, "probabilities": []}
        for name, choice in choices.items()
    ]
    return {"answers": answers}


@pytest.fixture
def server(service, monkeypatch):
    service.path, service.reply = "/v1/decisions", completed(expression="happy", gesture="nod")
    monkeypatch.setattr("avatar.deciders.api._REST_S", 0)
    return service


def test_requests_have_the_sdks_shape_and_answers_name_their_delta(server):
    words = deltas("Any news?", "output") + deltas("I won!", start=1)
    _, from_live = cue("input", 0, "sad")
    results = route(decider("api"), [*words, from_live])
    assert faces(results) == ["happy"]
    assert [d.source_id for d in decisions(results)] == [w.id for w in words]
    assert results[-1].at == words[-1].at
    adapter = TypeAdapter(DecisionCreateParams)
    request = adapter.validate_python(server.asked[-1])
    assert [q["name"] for q in request["questions"]] == ["expression", "intensity", "gesture"]
    assert list(request["input"]) == [
        {"role": "assistant", "content": "Any news?"},
        {"role": "user", "content": "I won!"},
    ]


def test_a_sentence_known_in_advance_is_asked_about_once(server):
    words = zip(deltas("I won it!"), (" won it!", " it!", ""), strict=True)
    results = route(decider("api"), [replace(w, upcoming=u) for w, u in words])
    assert len(server.asked) == 1
    assert ["gesture" in d.answers for d in decisions(results)] == [True, False, False]


def test_pending_deltas_merge_and_requests_in_flight_are_bounded(server):
    server.gate.clear()
    api, words = decider("api", real_time=True), deltas("one two three four five six. Then more")
    for count, word in enumerate(words, 1):
        assert route(api, [word]) == [word]
        wait_until(lambda count=count: len(server.asked) >= min(count, MAX_IN_FLIGHT))
    server.gate.set()
    results = collect(api, lambda results: len(results) == MAX_IN_FLIGHT + 2)
    answered = {decision.source_id for decision in decisions(results)}
    assert answered == {words[index].id for index in (0, 1, 5, 7)}
    assert len(server.asked) == 4
    api.close()


@pytest.mark.parametrize(
    ("status", "reply", "remedy"),
    [
        (401, {"error": {"message": f"Incorrect API key {KEY}"}}, "OPENAI_API_KEY"),
        (403, {}, "api.decisions.write"),
        (429, {"error": {"code": "insufficient_quota"}}, "Add credit"),
        (429, {"error": {"type": "insufficient_quota", "code": None}}, "Add credit"),
        (500, {}, "HTTP 500"),
        (200, ["nonsense"], "no answers"),
    ],
)
def test_a_failure_stops_a_render_and_is_told_once_in_a_call(server, caplog, status, reply, remedy):
    server.status, server.reply = status, reply
    with pytest.raises(AvatarError, match=remedy) as raised:
        route(decider("api"), deltas("Hi."))
    api = decider("api", real_time=True)
    route(api, deltas("One. Two. Three."))
    wait_until(lambda: all(t.name != "avatar-decisions" for t in threading.enumerate()))
    assert [remedy in message for message in caplog.messages] == [True]
    assert KEY not in caplog.text + str(raised.value)


def test_it_recovers_after_an_outage(server, caplog):
    server.status = 503
    api = decider("api", real_time=True)
    route(api, deltas("Hi."))
    wait_until(lambda: caplog.records)
    server.status = 200
    route(api, deltas("Again."))
    assert faces(collect(api, faces)) == ["happy"]


def test_it_needs_a_key(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with pytest.raises(AvatarError, match="OPENAI_API_KEY"):
        decider("api")


@pytest.mark.parametrize("port", ["abc", "99999"])
def test_an_address_that_is_none_is_refused(monkeypatch, port):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
    with pytest.raises(AvatarError, match="OPENAI_BASE_URL"):
        decider("api")


def test_half_a_surrogate_pair_is_no_failure(server):
    assert faces(route(decider("api"), deltas("\ud83d I won!"))) == ["happy"]
