"""Hands, breath and weight, seen through the engine's poses."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avatar import Face
from avatar.events import Cue, Interruption, Sound
from avatar.pose import Arms
from avatar.sources.script import Script
from avatar.stage import frames
from avatar.vocabulary import Vocabulary
from tests.conversation import RATE, cue, engine_with, opening, poses, silence, speech

VOCABULARY = Vocabulary.load()
WITH_ARMS = [name for name, gesture in VOCABULARY.gestures.items() if any(gesture.arms)]


def talk(seconds, at=0.0):
    return Sound("output", speech(seconds), RATE, at)


def heights(seen):
    return np.array([[arm.up for arm in pose.arms] for pose in seen])


def strokes(seen):
    """The frame, at 50 a second, at which each quick fall of a raised wrist ends, and its depth."""
    up = heights(seen)
    fall = up[:-11] - up[10:-1]
    ends = (up[10:-1] < up[9:-2]) & (up[10:-1] <= up[11:]) & (fall > 0.015) & (up[10:-1] > -0.6)
    return {index + 10: fall[index].max() for index in np.flatnonzero(ends.any(1))}


def test_a_speaker_beats_in_varied_ways_and_then_rests():
    seen = poses(engine_with(talk(60)), 63)
    beats = strokes(seen)
    assert 14 <= len(beats) <= 26
    assert len({tuple(heights(seen[index : index + 1])[0] > -0.6) for index in beats}) == 3
    assert np.ptp([seen[index].arms.right.twist for index in beats]) > 40
    assert seen[-1].arms == Arms()


def test_beats_fall_on_the_loud_long_syllables():
    def syllable(seconds, gain, hertz):
        t = np.arange(round(seconds * RATE)) / RATE
        tone = sum(np.sin(2 * np.pi * hertz * k * t) / k for k in range(1, 12))
        sound = gain * tone * np.hanning(len(t)) ** 0.4
        return np.append(sound, silence(0.3 - seconds)).astype(np.float32)

    bar = np.concatenate([syllable(0.22, 0.2, 170), *[syllable(0.09, 0.13, 130)] * 3])
    beats = strokes(poses(engine_with(Sound("output", np.tile(bar, 25), RATE)), 30))
    late = (np.array(list(beats)) / 50 + 0.6) % 1.2 - 0.6
    assert len(late) > 6
    assert ((late > -0.2) & (late < 0.05)).all()


def test_beats_grow_with_intensity():
    def depth(intensity):
        engine = engine_with(talk(15), *cue("output", 0, "happy", intensity))
        return np.mean(list(strokes(poses(engine, 15)).values()))

    assert depth("high") > 1.3 * depth("low")


def test_beats_are_few_and_small_in_a_sober_conversation():
    usual, sober = (
        strokes(poses(engine_with(talk(40), Cue(choices)), 40))
        for choices in ({}, {"tone": "sober"})
    )
    assert 0 < len(sober) < 0.6 * len(usual)
    assert np.mean(list(sober.values())) < 0.7 * np.mean(list(usual.values()))


@pytest.mark.parametrize(
    "events, calm",
    [
        ([Sound("input", speech(4, voice="user"), RATE, 0.0)], False),
        ([talk(0.3, at=1)], False),
        ([talk(4), Cue({"gesture": "wave"})], True),
    ],
    ids=["listening", "mm-hm", "calm"],
)
def test_the_hands_rest(events, calm):
    assert {pose.arms for pose in poses(engine_with(*events, calm=calm), 4)} == {Arms()}


@pytest.mark.parametrize("gesture", ["none", "hand_to_chin"])
def test_an_interruption_brings_the_hands_down(gesture):
    engine = engine_with(talk(20), Cue({"gesture": gesture}))
    assert heights([engine.pose(1.2)]).max() > -0.5
    engine.feed(Interruption())
    after = poses(engine, 3)
    assert heights(after[:5]).max(1).min() > -0.55
    assert after[1].gesture is None
    assert after[52].arms == after[-1].arms == Arms()


def test_a_nod_leaves_a_wave_to_finish():
    waving, nodding = (engine_with(Cue({"gesture": "wave"})) for _ in range(2))
    nodding.pose(0.4)
    nodding.feed(Cue({"gesture": "nod"}))
    assert nodding.pose(1.2).arms == waving.pose(1.2).arms != Arms()


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.sampled_from([*WITH_ARMS, "interrupt", "speak"]), st.integers(1, 90)),
        min_size=2,
        max_size=8,
    )
)
def test_no_order_of_gestures_and_interruptions_makes_a_wrist_jump(steps):
    engine = engine_with()
    seen = [engine.pose(0)]
    others = {"interrupt": Interruption(), "speak": replace(talk(2), at=None)}
    for step, ticks in steps:
        engine.feed(others.get(step) or Cue({"gesture": step}))
        seen += poses(engine, engine.now + ticks / 100, fps=100)[1:]
    seen += poses(engine, engine.now + 1, fps=100)[1:]
    arms = np.array([pose.arms for pose in seen])
    speed = np.diff(arms[..., :3], axis=0) * 100  # arm lengths a second
    assert np.abs(speed).max() < 4
    assert np.abs(np.diff(speed, axis=0)).max() < 0.8
    assert np.abs(np.diff(arms[..., 3:6], axis=0)).max() < 9


def test_a_file_gives_the_same_arms_and_lips_at_any_frame_rate():
    sound = np.concatenate([silence(0.7), speech(6), silence(0.6), speech(3)])

    def rendered(fps):
        chunks = [
            Sound("output", sound[i : i + 960], RATE, i / RATE) for i in range(0, len(sound), 960)
        ]
        seen = [frame.pose for frame in frames(Script([chunks]), Face(None, fps=fps))]
        return np.array([[*np.ravel(p.arms), opening(p)] for p in seen[:: fps // 5]])

    slow = rendered(5)
    assert np.ptp(slow[:, 14]) > 0.5
    assert slow == pytest.approx(rendered(60), abs=0.005)


def test_the_lips_part_before_queued_speech_and_close_gently_after_it():
    seen = poses(engine_with(talk(1.2, at=1)), 3.5)
    curve = np.array([opening(pose) for pose in seen])
    assert curve[:28].max() == 0
    assert 0.08 < curve[43] < 0.2
    assert curve[120] > curve[124] > 0
    assert curve[150:].max() == 0
    assert all(sum(pose.visemes.values()) == pytest.approx(1, abs=0.02) for pose in seen)
    assert seen[48].body.breath > poses(engine_with(), 1)[48].body.breath + 0.2


def test_the_lips_part_when_the_user_has_finished_and_close_if_no_reply_comes():
    seen = poses(engine_with(Sound("input", speech(1.8, voice="user"), RATE, 0.0)), 4.5)
    assert opening(seen[100]) == 0 < opening(seen[145]) < 0.15
    assert opening(seen[-1]) == 0


def test_the_weight_shifts_now_and_then():
    sway = np.array([pose.body.sway for pose in poses(engine_with(), 90, fps=1)])
    assert np.ptp(np.convolve(sway, np.ones(7) / 7, "valid")) > 1.8


def test_gestures_of_the_hands_are_offered_only_for_the_agents_words():
    def offered(direction):
        return {choice["value"] for choice in VOCABULARY.questions(direction)[2]["choices"]}

    assert offered("input") & set(WITH_ARMS) == {"shrug"}
    assert {"wave", "hand_on_heart", "count_two"} < offered("output")
    assert "point_left" not in offered("output")
