"""The engine's promises about sound and time."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avatar.engine.speech.track import LIPSYNCS
from avatar.errors import AvatarError
from avatar.events import LOOKAHEAD_S, Interruption, Sound
from tests.conversation import RATE, cue, engine_with, opening, poses, silence, speech

each_lipsync = pytest.mark.parametrize("lipsync", LIPSYNCS)


def openings(engine, until, fps=50):
    return np.array([opening(pose) for pose in poses(engine, until, fps)])


def numbers(pose):
    return {**pose.visemes, **pose.blendshapes, **pose.head._asdict(), **pose.body._asdict()}


def assert_same(ours, theirs):
    for one, other in zip(map(numbers, ours), map(numbers, theirs), strict=True):
        assert max(abs(one.get(k, 0) - other.get(k, 0)) for k in one | other) < 0.005


@each_lipsync
@pytest.mark.parametrize("trailing_silence", [0, 2])
def test_the_mouth_shuts_soon_after_speech_and_stays_shut(lipsync, trailing_silence):
    sound = Sound("output", np.append(speech(1.2), silence(trailing_silence)), RATE)
    curve = openings(engine_with(sound, lipsync=lipsync), 3)
    assert curve[:60].max() > 0.5
    assert curve[70:].max() < 0.17
    assert curve[90:].max() < 0.01


@each_lipsync
@pytest.mark.parametrize("rate", [8000, 16_000, 22_050, 24_000, 44_100])
def test_the_sample_rate_does_not_move_the_onset(lipsync, rate):
    def onset(rate):
        sound = Sound("output", np.append(silence(1, rate), speech(1, rate)), rate)
        return np.argmax(openings(engine_with(sound, lipsync=lipsync), 2, fps=100) > 0.3) / 100

    assert 0.85 < onset(rate) < 1.15
    assert onset(rate) == pytest.approx(onset(48_000), abs=1 / 30)


def test_the_envelope_mouth_leads_the_sound_a_little():
    samples = np.append(silence(0.5), speech(4))
    curve = openings(engine_with(Sound("output", samples, RATE), lipsync="envelope"), 4.5, 100)
    loudness = np.sqrt((samples[240:-240].reshape(-1, 480) ** 2).mean(1))  # centred on 10, 20.. ms
    fits = [np.corrcoef(curve[11 - lead : 401 - lead], loudness[10:400])[0, 1] for lead in range(9)]
    assert 1 <= np.argmax(fits) <= 4


@each_lipsync
@settings(max_examples=10)
@given(sizes=st.lists(st.integers(0, 3000), min_size=1, max_size=8).filter(lambda s: sum(s) > 200))
def test_a_stream_that_keeps_its_lookahead_moves_as_a_file_does(lipsync, sizes):
    samples = np.append(speech(1, 24_000), silence(0.5, 24_000))
    whole = poses(engine_with(Sound("output", samples, 24_000), lipsync=lipsync), 1.2)
    engine, sent, streamed, cuts = engine_with(lipsync=lipsync), 0, [], 0
    for pose in whole:
        while sent < (pose.t + LOOKAHEAD_S) * 24_000:
            size = sizes[cuts % len(sizes)]
            engine.feed(Sound("output", samples[sent : sent + size], 24_000))
            sent, cuts = sent + size, cuts + 1
        streamed.append(engine.pose(pose.t))
    assert_same(streamed, whole)


def conversation(**settings):
    return engine_with(
        Sound("input", np.append(speech(1.5, voice="user"), silence(5)), RATE, 0.0),
        *cue("input", 1.777, "happy", gesture="nod"),
        Sound("output", np.append(speech(2), silence(2)), RATE, 2.5),
        **settings,
    )


def test_the_frame_rate_changes_no_pose():
    assert_same(poses(conversation(), 6, fps=5), poses(conversation(), 6, fps=100)[::20])


def test_the_seed_alone_varies_the_motion():
    assert conversation(seed=1).pose(5) == conversation(seed=1).pose(5)
    assert conversation(seed=1).pose(5).head != conversation(seed=2).pose(5).head


@each_lipsync
def test_an_interruption_drops_unheard_sound_and_reactions(lipsync):
    unheard = cue("output", 0, "sad", gesture="shake", heard=4.0)
    answered_later = cue("output", 0, "surprised", heard=5.0)
    engine = engine_with(
        Sound("output", speech(30), RATE), *unheard, answered_later[0], lipsync=lipsync
    )
    engine.pose(2.0)
    engine.feed(Interruption())
    engine.feed(answered_later[1])
    after = poses(engine, 7)
    assert max(map(opening, after[10:])) < 0.1
    assert not any(pose.expressions or pose.gesture for pose in after)

    for _ in range(20):
        engine.feed(Sound("output", speech(5), RATE))
        engine.pose(engine.now + 0.05)
        engine.feed(Interruption())
    for event in (Sound("output", speech(2), RATE), *cue("output", 8.5, "happy")):
        engine.feed(event)
    reply = poses(engine, 9.5)
    assert max(map(opening, reply)) > 0.5
    assert reply[-1].expressions["happy"] > 0.5


@pytest.mark.parametrize("time", [math.nan, math.inf, 1.8e9])
def test_an_absurd_time_is_refused(time):
    with pytest.raises(AvatarError, match="start of the conversation"):
        engine_with().pose(time)
