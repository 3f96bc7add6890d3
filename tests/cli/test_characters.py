"""`avatar new` and `avatar sheet`."""

import numpy as np
import pytest
from PIL import Image

from avatar.outputs.sheet import sections
from avatar.pose import VISEMES
from avatar.vocabulary import Vocabulary
from tests.conversation import avatar
from tests.rigs.vector.sketch import differing, painted, picture


def test_a_copy_draws_as_its_original_until_it_is_recoloured(tmp_path):
    folder = tmp_path / "new" / "my face"
    assert avatar("new", folder, "--avatar", "theo").exit_code == 0
    assert differing(picture(folder, visemes={"aa": 1}), picture("theo", visemes={"aa": 1})) == 0
    manifest = folder / "character.toml"
    manifest.write_text(manifest.read_text().replace("# sweater", "sweater"))
    assert painted(picture(folder), (0x7A, 0x3B, 0x5E)).sum() > 500


def test_new_overwrites_nothing(tmp_path):
    (tmp_path / "rest.svg").write_text("mine")
    for target in (tmp_path, tmp_path / "rest.svg"):
        result = avatar("new", target)
        assert result.exit_code == 1
        assert "already exists" in result.output
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_sheet_has_every_choice():
    vocabulary = Vocabulary.load()
    cells = sections(vocabulary)
    assert len(cells["Expressions"]) == 12 * 3
    assert [label for label, _ in cells["Visemes"]] == list(VISEMES)
    assert {pose.gesture for _, pose in cells["Gestures"]} == set(vocabulary.gestures) - {"none"}


def test_a_sheet_grows_with_the_vocabulary(tmp_path):
    extra = tmp_path / "extra.toml"
    extra.write_text('[expressions.wink]\ndescription = "x"\nshapes = { eyeBlinkLeft = 1 }')
    common = ["--size", "32", "--background", "blue", "-o"]
    assert avatar("sheet", *common, tmp_path / "a.png").exit_code == 0
    assert avatar("sheet", *common, tmp_path / "b.png", "--vocabulary", extra).exit_code == 0
    with Image.open(tmp_path / "a.png") as plain, Image.open(tmp_path / "b.png") as longer:
        blue = [painted(np.asarray(each), (0, 0, 255)).sum() for each in (plain, longer)]
    assert blue[1] / blue[0] == pytest.approx(84 / 81, abs=0.01)


@pytest.mark.parametrize(
    ("name", "more", "message"),
    [
        ("sheet.mp4", [], ".png or .jpg"),
        ("missing/sheet.png", [], "Cannot write"),
        ("sheet.png", ["--size", "2000"], "smaller --size"),
        ("sheet.png", ["--avatar", "nobody"], "No character named nobody"),
    ],
)
def test_a_sheet_that_cannot_be_made_says_why_and_leaves_nothing(tmp_path, name, more, message):
    result = avatar("sheet", "-o", tmp_path / name, *more)
    assert result.exit_code == 1
    assert message in result.output
    assert not list(tmp_path.iterdir())


def test_a_sheet_replaces_no_file_that_was_not_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sheet.png").write_text("precious")
    assert "sheet-2.png" in avatar("sheet", "--size", "16").output
    assert (tmp_path / "sheet.png").read_text() == "precious"
    assert Image.open(tmp_path / "sheet-2.png").width > 16
