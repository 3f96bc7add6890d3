import os
import subprocess
import sys
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.agents.gpt_live.wire import delta_event, read_event
from avatar.deciders import model
from avatar.deciders.transcript import MAX_WORDS
from avatar.errors import AvatarError
from tests.conversation import cue
from tests.deciders.talk import collect, decider, decisions, deltas, faces, route, wait_until


def local(*events):
    return route(decider("local"), [event for group in events for event in group])


@pytest.mark.parametrize(
    ("direction", "text", "expected"),
    [
        ("input", "I got the job!", ["happy"]),
        ("input", "I didn't get the job.", ["sad"]),
        ("input", "i didn't get the job", ["sad"]),
        ("input", "Cancel my alarm.", ["neutral"]),
        ("input", "You booked the wrong hotel for me.", ["apologetic"]),
        ("input", "I just heard that my", []),
        ("output", "Let me look into that for you.", ["thinking"]),
        ("output", "I'm so sorry for your loss.", ["sad"]),
    ],
)
def test_a_sentence_gets_one_fitting_face(direction, text, expected):
    assert faces(local(deltas(text, direction)))[-1:] == expected


def test_it_answers_in_mid_sentence_and_holds_that_face():
    words = deltas("My dog died last night while we were all out at dinner")
    results = local(words)
    assert faces(results) == ["sad"]
    assert decisions(results)[0].source_id in [word.id for word in words[2:4]]
    assert sum(d.answers["gesture"].choice != "none" for d in decisions(results)) <= 1


def test_a_smile_goes_when_the_sentence_turns():
    assert faces(local(deltas("I got the job but then they withdrew the offer.")))[-1] == "sad"


def test_one_cue_is_not_renewed_through_plain_speech():
    plain = " the meeting is at noon and the room is on the second floor" * 6
    for text in ("I got the job!" + plain, "i got the job" + plain):
        smiles = [event for event in local(deltas(text)) if faces([event]) == ["happy"]]
        assert smiles
        assert smiles[-1].at < 4


def test_rendering_is_repeatable_and_stamped_with_the_deltas_time():
    words = deltas("We won the final!", start=7)
    results = local(words)
    assert results == local(words)
    assert results[-1].at == words[-1].at
    answers = decisions(results)[-1].answers
    assert set(answers) == {"expression", "intensity", "gesture"}
    assert sum(answers["expression"].probabilities.values()) == pytest.approx(1, abs=0.01)


def test_words_may_come_in_pieces():
    pieces = ["I", " did", "n't", " ", "get", " the", " schol", "arship", "."]
    events = [read_event(delta_event("input", str(n), piece)) for n, piece in enumerate(pieces)]
    assert faces(local(events))[-1] == "sad"


@pytest.mark.parametrize("name", ["local", "none"])
def test_lives_reactions_are_dropped_and_delegations_kept(name):
    _, reaction = cue("input", 0, "happy")
    delegated = read_event({**reaction.raw, "delegation_id": "del_1"})
    assert route(decider(name), [reaction, delegated]) == [delegated]


def test_a_long_call_costs_no_more_than_a_short_one(monkeypatch):
    asked = []
    opinion = model.shared_model().opinion("input", "okay")
    monkeypatch.setattr(model.shared_model(), "opinion", lambda _, t, q: asked.append(t) or opinion)
    local(deltas("on and on " * 500), [read_event(delta_event("input", "big", "x" * 10**6))])
    assert max(len(text.split()) for text in asked) == MAX_WORDS
    assert max(map(len, asked)) < 1000


_JUNK = st.none() | st.floats() | st.integers() | st.text() | st.lists(st.text(), max_size=2)


@given(text=st.text(st.characters()) | _JUNK, start=_JUNK, event_id=_JUNK)
def test_no_event_raises(text, start, event_id):
    fields = {"delta": text, "start_ms": start, "event_id": event_id}
    event = read_event(delta_event("input", "", "") | fields)
    assert local([event])[0] is event


def test_half_a_surrogate_pair_is_ignored():
    assert faces(local(deltas("\ud83d I got the job!"))) == ["happy"]


def test_real_time_never_waits_for_the_model(monkeypatch):
    loaded, release = model.shared_model(), threading.Event()
    monkeypatch.setattr(model, "shared_model", lambda: release.wait() and loaded)
    monkeypatch.setattr("avatar.deciders.local._TOO_LATE_S", 600)
    first, second = decider("local", real_time=True), decider("local", real_time=True)
    good, bad = deltas("I got the job!"), deltas("My dog died.")
    try:
        assert route(first, good) + route(second, bad) == good + bad
        assert not list(first.ready(0))
    finally:
        release.set()
    assert faces(collect(first, faces)) == ["happy"]
    assert faces(collect(second, faces)) == ["sad"]


def test_a_burst_of_words_does_not_hold_up_another_conversation(monkeypatch):
    loaded, release, asked = model.shared_model(), threading.Event(), []
    opinion = loaded.opinion("input", "okay")
    monkeypatch.setattr(loaded, "opinion", lambda _, text, q: asked.append(text) or opinion)
    monkeypatch.setattr(model, "shared_model", lambda: release.wait() and loaded)
    monkeypatch.setattr("avatar.deciders.local._TOO_LATE_S", 600)
    route(decider("local", real_time=True), deltas("word " * 100, "output"))
    route(decider("local", real_time=True), deltas("Hello."))
    release.set()
    wait_until(lambda: "Hello." in asked and sum("word" in text for text in asked) == 100)
    assert asked.index("Hello.") < asked.index("word word word")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_a_forked_process_gets_reactions():
    program = (
        "import os; from tests.deciders.talk import *\n"
        "from avatar.deciders.model import shared_model; shared_model()\n"
        "def react(): route(d := decider('local', True), deltas('We won!')); collect(d, faces)\n"
        "react()\n"
        "if os.fork(): os._exit(os.waitstatus_to_exitcode(os.wait()[1]))\n"
        "react(); os._exit(0)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_without_the_model_a_call_goes_on_and_a_render_stops(monkeypatch, caplog, tmp_path):
    monkeypatch.setenv("AVATAR_DECIDER_MODEL", str(tmp_path))
    monkeypatch.setattr(model, "shared_model", model.Model)
    with pytest.raises(AvatarError, match="hf download"):
        local(deltas("Hello."))
    route(decider("local", real_time=True), deltas("Hello there, you."))
    wait_until(lambda: caplog.records)
    assert ["hf download" in message for message in caplog.messages] == [True]


def test_nothing_is_loaded_until_there_are_words():
    script = (
        "import sys; from tests.deciders.talk import *;"
        "[list(decider(name, True).ready(0)) for name in ('local', 'both')];"
        "route(decider('live'), deltas('Hello there.'));"
        "sys.exit(bool({'onnxruntime', 'huggingface_hub', 'openai'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_an_unknown_decider_is_refused():
    with pytest.raises(AvatarError, match="live, local, api, both, none"):
        decider("cloud")


def test_a_program_may_end_in_the_middle_of_a_decision():
    program = (
        "import time, avatar\n"
        "avatar.Face(size=(32, 32)).transcript('Load the model.')\n"
        "face = avatar.Face(size=(32, 32), real_time=True)\n"
        "for n in range(50): face.transcript(f' I got {n} jobs!', 'input')\n"
        "time.sleep(0.01)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
