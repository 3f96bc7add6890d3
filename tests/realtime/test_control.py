"""The app has the last word: `show`, tags, and the limit on feeling."""

import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avatar import AvatarError, Face
from tests.conversation import (
    RATE,
    SCRIPT,
    avatar,
    by_keyword,
    captions,
    cue,
    read_curves,
    script_sounds,
    speech,
    wearing,
    write_wav,
)

WHOLE = np.concatenate(script_sounds())
TAGGED = f"[concerned] {SCRIPT[0]} [Nod]{SCRIPT[1]} [surprised, high]{SCRIPT[2]}"


def new_face(**options):
    return Face(None, **{"fps": 10, "lipsync": "envelope", "decider": by_keyword} | options)


def faces(face, *times):
    return [wearing(face.frame(at).pose) for at in times]


def test_show_is_not_lost_to_a_transcript_that_follows_it():
    face = new_face(decider=lambda said: {"expression": "happy", "gesture": "chuckle"})
    face.show("sad", "high")
    face.transcript("Good news, your refund is approved, and it is on its way to you now!")
    frames = list(face.animate(speech(5), RATE))
    assert {wearing(frame.pose) for frame in frames[3:35]} == {"sad"}
    assert not any(frame.pose.gesture for frame in frames[:35])
    assert wearing(frames[41].pose) == "happy"


def test_show_keeps_its_times():
    face = new_face()
    face.show("skeptical", at=2, hold_s=8)
    face.transcript("I have news", "input")
    assert faces(face, 1.9, 2.5, 9.9, 12) == ["happy", "skeptical", "skeptical", None]


def test_show_wins_over_the_tone_and_over_thinking_and_leaves_them_be():
    face = new_face()
    face.transcript("He died.", "input")
    face.think()
    face.show("happy", hold_s=math.inf)
    pose = face.frame(at=100).pose
    assert set(pose.expressions) == {"happy"} and pose.blendshapes["mouthSmileLeft"] > 0.5
    face.show("neutral", hold_s=0)
    pose = face.frame(at=102).pose
    assert pose.sober > 0.99 and wearing(pose) == "thinking"


def test_the_apps_gesture_may_be_repeated_and_no_decider_replaces_it():
    face = new_face(decider=None)
    for at in (0, 1.2):
        face.show(gesture="nod", at=at)
    for event in cue("output", 1.4, "neutral", gesture="shake"):
        face.feed(event)
    assert [face.frame(at).pose.gesture for at in (0.5, 1.1, 1.8)] == ["nod", None, "nod"]


def test_a_tone_that_the_app_holds_is_lightened_only_afterwards():
    face = new_face()
    face.show(tone="sober", hold_s=5)
    face.transcript("I have news.", "input")
    assert faces(face, 1, 5) == [None, None]
    face.transcript(" I have more news.", "input")
    assert faces(face, 6) == ["happy"]


@pytest.mark.parametrize(
    "sadden", [lambda face: face.show("sad"), lambda face: face.transcript("Died.", "input")]
)
def test_a_deciders_chuckle_does_not_play_on_under_a_sad_face(sadden):
    face = new_face(decider=lambda said: {"gesture": "chuckle"} if "Ha" in said.text else "sad")
    face.transcript("Ha.", "input")
    assert face.frame(0.1).pose.gesture == "chuckle"
    sadden(face)
    assert face.frame(0.2).pose.gesture is None


def test_an_interrupted_tag_does_not_smile_through_bad_news():
    face = new_face()
    face.transcript("[happy] Hello there, my very good friend of many years.")
    face.speak(speech(3), RATE)
    assert [wearing(face.frame().pose) for _ in range(10)][-1] == "happy"
    face.interrupt()
    face.transcript("He died.", "input")
    assert faces(face, 1.8) == ["sad"]


def test_an_interruption_drops_what_is_yet_to_show():
    face = new_face()
    face.show("happy", at=face.speak(speech(3), RATE) + 2)
    face.frame(at=1)
    face.interrupt()
    assert faces(face, 3) == [None]


def check_tagged(expressions, gestures):
    """Of ten frames a second."""
    assert [max(expressions[n], key=expressions[n].get) for n in (5, 28, 56)] == [
        *["concerned"] * 2,
        "surprised",
    ]
    assert "surprised" not in expressions[49] and expressions[60]["surprised"] > 0.9
    assert gestures.index("nod") == pytest.approx(30, abs=2)


@pytest.mark.parametrize("size", [1, 5, 999])
def test_tags_show_with_their_words_and_reach_neither_captions_nor_decider(size):
    asked = []
    face = new_face(decider=lambda said: asked.append(said) or "happy")
    for first in range(0, len(TAGGED), size):
        face.transcript(TAGGED[first : first + size])
    frames = list(face.animate(WHOLE, RATE))
    assert wearing(frames[40].pose) == "happy"  # the tag's sentence is over
    check_tagged([f.pose.expressions for f in frames], [f.pose.gesture for f in frames])
    assert "".join(text for _, text in captions(frames)).strip() == "".join(SCRIPT)
    assert [said.text for said in asked] == [sentence.strip() for sentence in SCRIPT]


@pytest.mark.parametrize("suffix", [".txt", ".srt"])
def test_tags_in_transcript_files(tmp_path, suffix):
    text = TAGGED
    if suffix == ".srt":
        lines = zip((0, 3, 5), (3, 5, 7), TAGGED.replace(" [", "\0[").split("\0"), strict=True)
        text = "".join(f"1\n00:00:0{a},000 --> 00:00:0{b},000\n{s}\n\n" for a, b, s in lines)
    (script := tmp_path / f"script{suffix}").write_text(text)
    sound, curves = write_wav(tmp_path / "a.wav", WHOLE), tmp_path / "a.jsonl"
    avatar("render", sound, "--transcript", script, "--fps", 10, "--decider", "none", "-o", curves)
    rows = read_curves(curves)
    check_tagged([row["expressions"] for row in rows], [row["gesture"] for row in rows])


def test_a_tag_lasts_for_a_long_sentence_and_yields_to_show():
    face = new_face()
    face.transcript("[curious] " + "and news " * 14)
    face.speak(speech(8), RATE)
    face.show("sad", at=5, hold_s=1)
    assert faces(face, 1, 4.9, 5.8, 7.5) == ["curious", "curious", "sad", "curious"]


def test_a_tag_may_be_the_apps_own_name_and_is_never_the_users(tmp_path):
    (path := tmp_path / "more.toml").write_text("[expressions.smug]\nshapes = { mouthLeft = 1 }")
    face = new_face(vocabulary=path)
    face.transcript("[happy] hello", "input")
    assert faces(face, 1) == [None]
    face.transcript("[smug] Quite.")
    assert faces(face, 2) == ["smug"]


@settings(max_examples=60, deadline=None)
@given(st.lists(st.integers(0, 70), max_size=12))
def test_timed_deltas_may_cut_a_tag_anywhere(cuts):
    text, face = "Oh [sad] no[nod], see [1] and [happy hour] or a[ b [tilt]here.", new_face()
    edges = [0, *sorted(cuts), None]
    for first, last in pairwise(edges):
        face.event({"type": "session.output_transcript.delta", "delta": text[first:last]})
    frames = [face.frame(), face.frame(at=0.5)]
    shown = "".join(text for _, text in captions(frames))
    assert " ".join(shown.split()) == "Oh no, see [1] and [happy hour] or a[ b here."
    assert (wearing(frames[1].pose), frames[1].pose.gesture) == ("sad", "tilt")


@pytest.mark.parametrize("limit", [0, 0.4])
def test_expressiveness_limits_every_source_of_feeling(limit):
    chosen = {"expression": "amused", "intensity": "high", "gesture": "chuckle"}
    face = new_face(expressiveness=limit, decider=lambda said: chosen)
    face.transcript("Ha. That is a good one. [surprised high] Is it?")
    face.show("happy", "high", at=4)
    frames = list(face.animate(speech(6), RATE))
    assert max(sum(f.pose.expressions.values()) for f in frames) == pytest.approx(limit, abs=0.1)
    assert max(f.pose.blendshapes.get("mouthSmileLeft", 0) for f in frames) <= limit
    assert not any(frame.pose.gesture for frame in frames)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: new_face(expressiveness=40), "0 to 1"),
        (lambda: new_face(expressiveness="low"), "0 to 1"),
        (lambda: new_face().show("sad", hold_s=-1), "seconds"),
        (lambda: new_face().show("sad", hold_s=math.nan), "seconds"),
        (lambda: new_face().show("sad", at="now"), "seconds"),
        (lambda: new_face().show(tone="grim"), "sober, light"),
        (lambda: new_face(decider=3), "or a function"),
    ],
)
def test_mistakes_name_their_remedy(mistake, message):
    with pytest.raises(AvatarError, match=message):
        mistake()
