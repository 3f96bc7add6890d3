"""How the face behaves, seen through the engine's poses."""

from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avatar.engine.motion.stills import still
from avatar.events import Busy, Sound
from avatar.pose import Body, Gaze, Head
from avatar.vocabulary import Vocabulary
from tests.conversation import RATE, cue, engine_with, opening, poses, silence, speech

VOCABULARY = Vocabulary.load()


def strongest(pose):
    return max(pose.expressions, key=pose.expressions.get, default=None)


def runs(flags):
    return sum(bool(flag) for flag, _ in groupby(flags))


def talk(direction, at, seconds):
    return Sound(
        direction, speech(seconds, voice="user" if direction == "input" else "agent"), RATE, at
    )


@pytest.mark.parametrize("name", [name for name in VOCABULARY.expressions if name != "neutral"])
def test_an_expression_shows_in_the_next_frame_and_is_half_there_in_200_ms(name):
    engine = engine_with()
    engine.pose(1.0)
    for event in cue("input", 1.0, name):
        engine.feed(replace(event, at=None))
    first, soon, full = (engine.pose(1 + wait).expressions[name] for wait in (1 / 60, 0.2, 0.9))
    assert 0 < first < 0.15
    assert soon > full / 2


def test_one_cue_relaxes_through_plain_speech():
    engine = engine_with(talk("output", 0, 8), *cue("output", 0.5, "happy", "high"))
    assert engine.pose(1.5).expressions["happy"] > 0.8
    assert engine.pose(6.5).expressions.get("happy", 0) < 0.05


def test_five_nods_in_a_second_are_one():
    cues = [event for n in range(5) for event in cue("input", 1 + n / 5, "happy", gesture="nod")]
    seen = poses(engine_with(*cues), 5)
    assert runs(pose.gesture for pose in seen) == 1
    playing = sum(pose.gesture == "nod" for pose in seen) / 50
    assert playing == pytest.approx(VOCABULARY.gestures["nod"].duration_s, abs=0.05)
    assert np.ptp([pose.head.pitch for pose in seen[50:100]]) > 5


def test_a_reaction_waits_for_the_agents_words():
    engine = engine_with(*cue("output", 0.1, "happy", gesture="nod", heard=2.0))
    assert not any(pose.expressions or pose.gesture for pose in poses(engine, 1.98))
    assert engine.pose(2.3).gesture == "nod"


@pytest.mark.parametrize(("holder", "other"), [("input", "output"), ("output", "input")])
def test_the_face_follows_whoever_has_the_floor(holder, other):
    engine = engine_with(
        talk(holder, 0, 3),
        talk(other, 1.6, 0.4),
        *cue(holder, 1, "surprised"),
        *cue(other, 2, "sad"),
    )
    assert strongest(engine.pose(2.9)) == "surprised"
    assert strongest(engine.pose(4.6)) == "sad"


def test_news_shows_though_the_agent_has_begun_a_plain_reply():
    plain = [event for n in range(8) for event in cue("output", 0.5 + n / 3, "neutral")]
    seen = poses(engine_with(talk("output", 0, 4), *plain, *cue("input", 0.9, "sad")), 3.5)
    assert {strongest(pose) for pose in seen[50:]} == {"sad"}


def test_a_listener_nods_at_pauses_then_thinks_until_the_reply():
    phrase = np.append(speech(1.8, voice="user"), silence(0.45))
    user = Sound("input", np.tile(phrase, 9), RATE, 0.0)
    seen = poses(engine_with(user, talk("output", 23, 2)), 24)
    listening = seen[: 20 * 50]
    assert max(map(opening, listening)) < 0.01
    assert not any(pose.expressions or pose.gesture for pose in listening)
    pitch = np.array([pose.head.pitch for pose in listening])
    assert 2 <= runs(pitch[8:] - pitch[:-8] < -3) <= 7
    assert seen[22 * 50].expressions["thinking"] > 0.4
    assert seen[-1].expressions.get("thinking", 0) < 0.02


def test_the_agents_own_echo_is_not_listened_to():
    voice = speech(4)
    alone = engine_with(Sound("output", voice, RATE, 0.0))
    echoed = engine_with(
        Sound("output", voice, RATE, 0.0), Sound("input", voice * 0.18, RATE, 0.08)
    )
    for one, other in zip(poses(alone, 7), poses(echoed, 7), strict=True):
        assert (one.body, one.expressions) == (other.body, other.expressions)


def test_a_busy_agent_looks_thoughtful():
    engine = engine_with(Busy(True))
    assert strongest(engine.pose(10)) == "thinking"
    engine.feed(Busy(False))
    assert strongest(engine.pose(12)) is None


def test_calm_stills_head_body_and_gaze_but_not_lips_or_lids():
    cued = cue("output", 1, "thinking", gesture="nod")
    seen = poses(engine_with(talk("output", 0, 8), *cued, calm=True), 8)
    assert {(pose.head, pose.body, pose.gaze) for pose in seen} == {(Head(), Body(), Gaze())}
    assert max(map(opening, seen)) > 0.5
    assert max(pose.blendshapes.get("eyeBlinkLeft", 0) for pose in seen) == pytest.approx(1)


@pytest.mark.parametrize("name", ["surprised", "sad", "amused"])
def test_blinks_shut_fully_under_any_expression_and_no_further(name):
    held = [event for second in range(60) for event in cue("input", second, name, "high")]
    lids = [
        [pose.blendshapes.get(f"eye{shape}Left", 0) for shape in ("Blink", "Squint", "Wide")]
        for pose in poses(engine_with(*held), 60, fps=25)
    ]
    assert 10 <= runs(blink > 0.99 for blink, _, _ in lids) <= 26
    assert all(blink + max(squint, wide) <= 1 + 1e-9 for blink, squint, wide in lids)


@pytest.mark.parametrize("name", VOCABULARY.expressions)
def test_lips_meet_under_any_expression(name):
    shapes = still(VOCABULARY, name, "high", viseme="PP").arkit()
    assert not shapes.keys() & {"jawOpen", "mouthLowerDownLeft", "mouthUpperUpLeft", "mouthFunnel"}


_CUES = st.tuples(
    st.sampled_from(["input", "output"]),
    st.floats(0, 3),
    st.sampled_from(list(VOCABULARY.expressions)),
    st.sampled_from(list(VOCABULARY.intensities)),
    st.sampled_from(list(VOCABULARY.gestures)),
)


@settings(max_examples=20)
@given(st.lists(_CUES, max_size=20))
def test_whatever_is_decided_stays_bounded_and_never_snaps(cues):
    events = [event for each in cues for event in cue(*each)]
    seen = poses(engine_with(talk("output", 1, 1.5), *events, lipsync="envelope"), 4, fps=100)
    for before, after in pairwise(seen):
        assert all(0 < weight <= 1 for weight in after.arkit().values() if weight)
        assert sum(after.expressions.values()) < 1.25
        assert max(abs(a - b) for a, b in zip(before.head, after.head, strict=True)) < 3.5
        for name in before.expressions | after.expressions:
            assert abs(after.expressions.get(name, 0) - before.expressions.get(name, 0)) < 0.15
