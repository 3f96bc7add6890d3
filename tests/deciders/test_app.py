"""The app's own decider function."""

import asyncio
import json
import threading

import numpy as np
import pytest

from avatar import Face, Speech
from avatar.devices.card import SoundCard
from avatar.sources.agent import AgentSource
from avatar.stage import frames as frames_of
from tests.conversation import (
    RATE,
    SCRIPT,
    avatar,
    by_keyword,
    read_curves,
    script_sounds,
    speech,
    wearing,
    write_wav,
)
from tests.deciders.talk import collect, decider, decisions, deltas, faces, route, wait_until


async def by_keyword_later(said):
    await asyncio.sleep(0)
    return by_keyword(said)


class Stateful:
    async def __call__(self, said):
        return by_keyword(said)


@pytest.mark.parametrize("real_time", [False, True])
@pytest.mark.parametrize("function", [by_keyword, by_keyword_later, Stateful()])
def test_plain_and_async_functions_decide(function, real_time):
    app = decider(function, real_time)
    results = route(app, deltas("news!"))
    assert faces(collect(app, faces) if real_time else results) == ["happy"]
    app.close()
    assert all(thread.name != "avatar-decider-loop" for thread in threading.enumerate())


def test_it_is_told_the_sentence_and_its_context():
    asked = []
    face = Face(None, decider=asked.append)
    face.transcript("Hello. I have a problem.", "input")
    face.transcript("Oh dear. Tell me.")
    list(face.animate(speech(1.2), RATE))
    face.transcript(" My card", "input")
    assert asked == [
        Speech("input", "Hello. I have a problem.", True, "", ""),
        Speech("output", "Oh dear.", True, "", "Hello. I have a problem."),
        Speech("output", "Tell me.", True, "Oh dear.", "Hello. I have a problem."),
        Speech("input", "My card", False, "", "Oh dear. Tell me."),
    ]


def test_it_may_choose_the_apps_own_names_and_the_tone(tmp_path):
    (path := tmp_path / "more.toml").write_text("[expressions.stern]\nshapes = { browDown = 1 }")
    chosen = {"expression": "stern", "intensity": "high", "gesture": "shake", "tone": "sober"}
    face = Face(None, vocabulary=path, decider=lambda said: chosen)
    face.transcript("No.", "input")
    pose = face.frame(at=0.9).pose
    assert pose.expressions["stern"] > 0.9 and pose.gesture == "shake" and pose.sober > 0.9


def test_a_function_that_blocks_holds_up_no_frame_and_its_backlog_merges():
    gate, asked = threading.Event(), []
    face = Face(
        None, real_time=True, decider=lambda s: asked.append(s.text) or (gate.wait() and "sad")
    )
    for word in ("one", " two", " three"):
        face.transcript(word, "input")
        wait_until(lambda: asked)
        assert not face.frame().pose.expressions
    gate.set()
    wait_until(lambda: len(asked) == 2 and wearing(face.frame().pose))
    assert asked == ["one", "one two three"]


@pytest.mark.parametrize("real_time", [False, True])
def test_a_function_that_hangs_is_reported(real_time, caplog, monkeypatch):
    for limit in ("TIMEOUT_S", "RENDER_TIMEOUT_S"):
        monkeypatch.setattr(f"avatar.deciders.app.{limit}", 0.01)
    app = decider(lambda said: wait_until(lambda: caplog.messages) or "sad", real_time)
    results = route(app, deltas("One."))
    assert faces(collect(app, faces) if real_time else results) == ["sad"]
    assert ["has not returned" in each for each in caplog.messages] == [True]


def test_a_slow_function_skips_to_each_sides_latest_sentence(monkeypatch):
    monkeypatch.setattr("avatar.deciders.asking.MAX_WAIT_S", -1)
    gate, asked = threading.Event(), []
    app = decider(lambda said: asked.append(said.text) or (gate.wait() and None), True)
    route(app, deltas("One."))
    wait_until(lambda: asked)
    route(app, deltas("Two. Three.") + deltas("Four. Five.", "output"))
    gate.set()
    wait_until(lambda: "Five." in asked)
    assert asked == ["One.", "Three.", "Five."]


@pytest.mark.parametrize("real_time", [False, True])
def test_an_async_function_runs_on_the_apps_loop_unless_a_render_blocks_it(real_time):
    loops = []

    async def decide(said):
        loops.append(asyncio.get_running_loop())

    async def main():
        with Face(None, real_time=real_time, decider=decide) as face:
            face.transcript("Hi.", "input")
            await asyncio.to_thread(wait_until, lambda: loops)
        assert (loops == [asyncio.get_running_loop()]) == real_time

    asyncio.run(main())


def refused(said):
    raise ValueError("sk-0123456789 is no key")


async def exits(said):
    raise SystemExit


async def cancelled(said):
    raise asyncio.CancelledError


@pytest.mark.parametrize("real_time", [False, True])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (refused, "ValueError at test_app.py"),
        (exits, "SystemExit"),
        (cancelled, "CancelledError"),
        (lambda said: asyncio.sleep(99), "timed out"),
        (lambda said: "smug", "Use one of: neutral"),
        (lambda said: {"mood": "sad"}, "no question 'mood'"),
        (lambda said: {"expression": ["sad"]}, "no expression ['sad']"),
        (lambda said: 7, "returned int"),
    ],
)
def test_a_failure_is_told_once_and_the_next_words_ask_again(
    fault, message, real_time, caplog, monkeypatch
):
    monkeypatch.setenv("MY_API_KEY", "sk-0123456789")
    for limit in ("TIMEOUT_S", "RENDER_TIMEOUT_S"):
        monkeypatch.setattr(f"avatar.deciders.app.{limit}", 0.2 if message == "timed out" else 30)
    app = decider(lambda said: "happy" if said.text == "Three." else fault(said), real_time)
    results = route(app, deltas("One. Two. Three."))
    assert faces(collect(app, decisions) if real_time else results) == ["happy"]
    assert [message in each for each in caplog.messages] == [True]
    assert "sk-0123456789" not in caplog.text
    app.close()


def test_the_command_line_takes_a_function_and_a_limit(tmp_path):
    (script := tmp_path / "a.txt").write_text("".join(SCRIPT))
    sound, curves = (
        write_wav(tmp_path / "a.wav", np.concatenate(script_sounds())),
        tmp_path / "a.jsonl",
    )
    render = ("render", sound, "--transcript", script, "--fps", 5, "-o", curves, "--decider")
    assert avatar(*render, "tests.conversation:by_keyword", "--expressiveness", 0.5).exit_code == 0
    rows = read_curves(curves)
    assert [rows[n]["expressions"] for n in (10, 35)] == [
        {name: pytest.approx(0.36, abs=0.01)} for name in ("sad", "happy")
    ]
    for name, remedy in [("loacl", "module:function"), ("json:nope", "def nope(speech)")]:
        result = avatar(*render, name)
        assert result.exit_code == 2 and remedy in result.output


def test_a_recording_replays_the_function_tags_and_show_without_the_app(tmp_path):
    async def agent(channel):
        async def listen():
            await anext(channel.listen())

        await listen()
        channel.transcript("Good news. [nod] So sorry.")
        start = channel.speak(speech(1.4), RATE)
        channel.show("skeptical", at=start + 1.4, hold_s=0.4)
        await asyncio.sleep(2.2)

    folder, curves = tmp_path / "call", tmp_path / "a.jsonl"
    face = Face(None, fps=20, real_time=True, decider=by_keyword)
    with AgentSource(agent, SoundCard(), record=folder) as source:
        live = [frame.pose for frame in frames_of(source, face)]
    assert json.loads((folder / "recording.json").read_text())["decider"] == "app"
    assert avatar("render", folder, "--fps", 20, "-o", curves).exit_code == 0
    replayed = {round(row["t"] * 20): row for row in read_curves(curves)}

    def onsets(rows):
        rows = list(rows)
        names = ("happy", "sad", "skeptical")
        return [
            *(next(t for t, weights, _ in rows if weights.get(name, 0) > 0.2) for name in names),
            next(t for t, _, gesture in rows if gesture == "nod"),
        ]

    assert onsets((r["t"], r["expressions"], r["gesture"]) for r in replayed.values()) == (
        pytest.approx(onsets((p.t, p.expressions, p.gesture) for p in live), abs=0.25)
    )
