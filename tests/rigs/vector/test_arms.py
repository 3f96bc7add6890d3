"""Arms and hands of drawn characters, judged by their pixels."""

import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avatar import AvatarError
from avatar.engine.motion.beats import SHAPES, in_stroke
from avatar.engine.motion.stills import still
from avatar.pose import Arm, Arms, Pose
from avatar.resources import asset
from avatar.rigs import Framing
from avatar.rigs.vector import VectorRig
from avatar.vocabulary import Vocabulary
from tests.rigs.vector.sketch import differing, painted, picture, sketch

VOCABULARY = Vocabulary.load()
WITH_ARMS = [name for name, gesture in VOCABULARY.gestures.items() if any(gesture.arms)]
SKIN = {"maya": (0xE9, 0xAC, 0x82), "theo": (0xB8, 0x7A, 0x50)}
THROAT = (0x4A, 0x15, 0x24)
WAVE = still(VOCABULARY, gesture="wave", phase=0.5).arms
each_character = pytest.mark.parametrize("name", SKIN)


@cache
def rig(name, size, view):
    return VectorRig(name, Framing(size, view=view))


def draw(name, pose, size=(400, 400), view="bust"):
    rig(name, size, view).draw(Pose(t=100))  # a jump back in time settles the hair
    return rig(name, size, view).draw(pose).copy()


def hands(name, pose, size=(400, 400)):
    """The pixels that the arms turn to skin."""
    raised, resting = (draw(name, p, size) for p in (pose, replace(pose, arms=Arms())))
    return painted(raised, SKIN[name], within=2) & ~painted(resting, SKIN[name], within=2)


@each_character
@pytest.mark.parametrize("size", [(400, 400), (270, 480)])
def test_every_hand_is_whole_in_the_default_view_and_clear_of_the_mouth(name, size):
    named = [
        still(VOCABULARY, viseme="aa", gesture=g, phase=p) for g in WITH_ARMS for p in (0.25, 0.6)
    ]
    beats = [Pose(arms=Arms(*[in_stroke(shape.arm, 1)] * 2)) for shape in SHAPES]
    for pose in named + beats:
        shown = hands(name, pose, size)
        assert shown.sum() > 200, pose.gesture
        assert not (shown[:, 0].any() or shown[:, -1].any() or shown[-1].any()), pose.gesture
        mouths = (
            painted(draw(name, p, size), THROAT, 2) for p in (pose, replace(pose, arms=Arms()))
        )
        assert np.array_equal(*mouths), pose.gesture


@each_character
def test_it_points_to_the_viewers_left_and_right(name):
    left, right = (
        hands(name, still(VOCABULARY, gesture=f"point_{s}", phase=0.5)) for s in ("left", "right")
    )
    assert np.nonzero(left)[1].max() < 150 < 250 < np.nonzero(right)[1].min()


@each_character
@pytest.mark.parametrize("count, gesture", [(1, "count_one"), (2, "count_two"), (3, "count_three")])
def test_the_fingers_can_be_counted(name, count, gesture):
    shown = hands(name, still(VOCABULARY, gesture=gesture, phase=0.6), (800, 800))
    row = shown[np.nonzero(shown)[0].min() + 25]
    assert (np.diff(row.astype(int)) == 1).sum() == count


def test_a_close_up_and_a_character_without_arms_show_none(tmp_path):
    for character, view in ("maya", "head"), (sketch(tmp_path), "bust"):
        assert differing(*(picture(character, view=view, arms=a) for a in (WAVE, Arms()))) == 0


@settings(max_examples=60)
@given(
    st.tuples(
        *[st.floats(-1.5, 1.5)] * 3,
        *[st.integers(-4, 4).map(lambda n: 45 * n)] * 3,
        *[st.floats(0, 1)] * 7,
    )
)
def test_any_arm_that_a_vocabulary_allows_is_drawn_and_leaves_the_next_frame_alone(values):
    before = draw("maya", Pose(), (64, 64), "full")
    draw("maya", Pose(arms=Arms(Arm(*values), Arm(*values))), (64, 64), "full")
    assert np.array_equal(before, draw("maya", Pose(), (64, 64), "full"))


def edited(tmp_path, old, new):
    manifest = shutil.copytree(asset("characters/maya"), tmp_path / "ava") / "character.toml"
    manifest.write_text(manifest.read_text().replace(old, new))
    return manifest.parent


def test_hands_and_sleeves_take_the_characters_colours(tmp_path):
    ava = edited(tmp_path, "[colours]\n", '[colours]\nskin = "#00FF00"\njacket = "#0000FF"\n')
    waving = picture(ava, (400, 400), arms=WAVE)
    assert not painted(waving, SKIN["maya"], 2).any()
    assert not painted(waving, (0xF0, 0xAE, 0x3A), 2).any()
    assert painted(waving[:, :90], (0, 255, 0)).sum() > 300
    assert painted(waving[:, :85], (0, 0, 255)).sum() > 300


def test_an_elbow_above_its_shoulder_is_refused(tmp_path):
    with pytest.raises(AvatarError, match=r"arms.*below the shoulder"):
        picture(edited(tmp_path, "elbow = [790, 1386]", "elbow = [755, 920]"))
