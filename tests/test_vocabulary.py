import pytest

from avatar import AvatarError, Face
from avatar.vocabulary import Vocabulary

WINK = """
[expressions.cheeky]
description = "Teasing, à la française."
shapes = { eyeBlinkLeft = 1.0, mouthSmile = 0.5 }
"""


def test_an_added_expression_is_asked_about_and_shown(tmp_path):
    path = tmp_path / "my words.toml"
    path.write_text(WINK, encoding="utf-8-sig", newline="\r\n")
    face = Face(size=(64, 64), vocabulary=path)
    choices = face.vocabulary.questions("input")[0]["choices"]
    assert [choice["value"] for choice in choices] == [*Vocabulary.load().expressions, "cheeky"]
    face.show("cheeky", "high")
    assert face.frame(at=0.7).pose.blendshapes["mouthSmileRight"] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WINK.replace("mouthSmile", "mouthGrin"), "cheeky.shapes.*mouthGrin"),
        (WINK.replace("1.0", "nan"), "eyeBlinkLeft"),
        (WINK.replace("]", ""), "line 2"),
        ("version = 2", "version"),
        ("a = " + "[" * 100_000, "not valid TOML"),
        ("version = " + "9" * 5000, "not valid TOML"),
    ],
    ids=["unknown shape", "nan", "syntax", "version", "nesting", "long number"],
)
def test_a_faulty_vocabulary_names_the_place(tmp_path, text, message):
    path = tmp_path / "words.toml"
    path.write_text(text, encoding="utf-8")
    with pytest.raises(AvatarError, match=message):
        Vocabulary.load(path)


def test_an_added_gesture_moves_the_arm_that_it_names(tmp_path):
    path = tmp_path / "words.toml"
    path.write_text("[gestures.stop]\nleft_arm = { up = [0, 0.1], curl = 0, thumb = 0.5 }")
    face = Face(None, vocabulary=path)
    face.show(gesture="stop")
    left, right = face.frame(at=0.9).pose.arms
    assert (left.up, left.index, left.thumb) == pytest.approx((0.1, 0, 0.5), abs=0.01)
    assert right.up < -0.9


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        ("{ elbow = 1 }", "right_arm.*elbow.*none of out, up"),
        ("{ up = 30 }", "up must lie between"),
        ("{ curl = nan }", "curl must lie between"),
        ("{ yaw = [] }", "yaw"),
    ],
)
def test_a_faulty_arm_names_the_channel(tmp_path, arm, message):
    path = tmp_path / "words.toml"
    path.write_text(f"[gestures.stop]\nright_arm = {arm}")
    with pytest.raises(AvatarError, match=message):
        Vocabulary.load(path)
