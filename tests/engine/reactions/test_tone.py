from dataclasses import replace

import pytest

from avatar import Face
from avatar.engine.engine import Engine
from avatar.events import Answer, Sound
from avatar.sources.demo import demo
from avatar.stage import frames
from avatar.vocabulary import Vocabulary
from tests.conversation import RATE, cue, engine_with, poses, speech, wearing

GRAVE = cue("input", 0, "sad")


def smile(pose):
    return max(pose.blendshapes.get(f"mouthSmile{side}", 0) for side in ("Left", "Right"))


def with_tone(events, tone):
    delta, decision = events
    return delta, replace(decision, answers={**decision.answers, "tone": Answer(tone)})


@pytest.mark.parametrize("reply", ["happy", "grateful", "amused", "curious"])
@pytest.mark.parametrize("at", [0.5, 30])
def test_no_courtesy_smiles_after_grave_news(reply, at):
    said = Sound("output", speech(2), RATE, at)
    seen = poses(
        engine_with(*GRAVE, said, *cue("output", at, reply, "high", "chuckle")), at + 3, 10
    )
    assert not any(pose.gesture or reply in pose.expressions for pose in seen)
    assert all(smile(p) < 0.01 and p.blendshapes["mouthFrownLeft"] > 0.35 for p in seen[5:])


def test_a_smile_that_came_before_the_news_is_taken_back():
    engine = engine_with(Sound("output", speech(3), RATE, 0), *cue("output", 0.2, "grateful"))
    assert smile(engine.pose(1)) > 0.2
    for event in cue("input", 1, "sad"):
        engine.feed(event)
    assert smile(engine.pose(1.4)) < 0.02


def test_the_hands_are_still_just_after_grave_news():
    def highest(*events):
        seen = poses(engine_with(*events, Sound("output", speech(5), RATE, 1)), 6, 10)
        return max(arm.up for pose in seen for arm in pose.arms)

    assert highest(*GRAVE) < -0.9 < highest()


def test_the_first_smile_after_grave_news_is_gentle():
    engine = engine_with(*GRAVE, *cue("input", 20, "happy", "high"), *cue("output", 25, "happy"))
    assert 0.2 < engine.pose(22).expressions["happy"] < 0.45 < engine.pose(26).expressions["happy"]


def test_sympathy_lasts_into_a_courteous_reply():
    said = Sound("output", speech(2), RATE, 1)
    assert wearing(engine_with(*GRAVE, said, *cue("output", 1.2, "grateful")).pose(2.5)) == "sad"


@pytest.mark.parametrize(("seconds", "face"), [(0.8, "happy"), (4, None)])
def test_an_old_smile_is_not_worn_while_the_user_talks_on(seconds, face):
    said = Sound("input", speech(seconds, voice="user"), RATE, 0.5)
    assert wearing(engine_with(*cue("output", 0, "happy"), said).pose(3.2)) == face


@pytest.mark.parametrize(
    ("events", "is_sober"),
    [
        (cue("input", 0, "concerned", "high"), True),
        (cue("input", 0, "concerned"), False),
        (cue("input", 0, "apologetic", "high"), False),
        (cue("output", 0, "sad", "high"), False),
        ([*GRAVE, *cue("input", 1, "neutral")], True),
        ([*GRAVE, *cue("input", 1, "grateful", "high")], True),
        ([*GRAVE, *cue("input", 1, "happy", "low")], True),
        ([*GRAVE, *cue("input", 1, "happy")], False),
        ([*GRAVE, *cue("input", 1, "amused", "low")], False),
        (with_tone(GRAVE, "light"), False),
        (with_tone(cue("input", 0, "happy"), "sober"), True),
        ([*GRAVE, *with_tone(cue("output", 1, "neutral"), "light")], False),
    ],
)
def test_what_sets_the_tone(events, is_sober):
    engine = engine_with(*events, *cue("output", 16, "happy"))
    assert engine.pose(15).sober == pytest.approx(float(is_sober), abs=0.01)
    assert wearing(engine.pose(17)) == (None if is_sober else "happy")


def test_the_demo_is_sober_after_its_bad_news_and_still_laughs_at_its_joke():
    with demo() as source:
        seen = [frame.pose for frame in frames(source, Face(None, fps=2, lipsync="envelope"))]
    sad = next(n for n, pose in enumerate(seen) if wearing(pose) == "sad")
    assert all(pose.sober > 0.9 for pose in seen[sad + 1 : sad + 12])
    assert any(pose.gesture == "chuckle" and smile(pose) > 0.5 for pose in seen[sad:])


def test_an_apps_own_expressions_count_by_their_mouths(tmp_path):
    path = tmp_path / "more.toml"
    path.write_text(
        "[expressions.grieving]\nshapes = { mouthFrown = 1 }\n"
        "[expressions.beaming]\nshapes = { mouthSmile = 1 }"
    )
    engine = Engine(Vocabulary.load(path))
    for event in [*cue("input", 0, "grieving"), *cue("output", 9, "beaming")]:
        engine.feed(event)
    assert wearing(engine.pose(10)) is None


def test_an_expression_that_is_decided_again_and_again_fades():
    engine = engine_with(*(e for n in range(40) for e in cue("output", n * 0.3, "sad", "high")))
    assert engine.pose(4).expressions["sad"] > 0.9
    assert all(0.2 < engine.pose(t).expressions["sad"] < 0.3 for t in range(6, 12))
    assert engine.now == 11 and engine.pose(11).sober > 0.99


def test_it_comes_back_in_a_new_turn():
    talk = [Sound("output", speech(5), RATE, 0), Sound("output", speech(2), RATE, 6.5)]
    again = [e for at in (0.2, 2, 4.5, 6.8) for e in cue("output", at, "happy")]
    assert engine_with(*talk, *again).pose(7.8).expressions["happy"] > 0.7


def test_an_apology_has_no_smile_while_it_speaks():
    events = [Sound("output", speech(2), RATE, 0), *cue("output", 0, "apologetic", "low")]
    for pose in poses(engine_with(*events), 2)[25:]:
        assert smile(pose) < 0.01 and pose.blendshapes["mouthFrownLeft"] > 0.35


@pytest.mark.parametrize("character", ["maya", "theo"])
def test_a_sober_resting_mouth_is_level(character):
    from avatar.rigs.vector.character import load_character

    drawn = load_character(character)
    line = drawn.keys.spans[[shape.name for shape in drawn.shapes].index("lip-line")]

    def upturn(tone):
        face = Face(None)
        face.show(tone=tone)
        points = drawn.keys.mix(face.frame(at=9).pose)[0][line]
        return points[abs(points.real - points.real.mean()).argmin()].imag - points[0].imag

    assert abs(upturn("sober")) < upturn("light") / 4
