import json
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner
from PIL import Image

from avatar.cli import cli
from avatar.errors import AvatarError
from avatar.rigs import check_character, kind_of


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)))


def replace_text(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_a_stored_portrait_opens_with_no_face_model_or_scipy(opengl, folder):
    program = (
        "import avatar, sys; assert avatar.Face(sys.argv[1]).frame().pixels.any(); "
        "assert not {'scipy', 'ai_edge_litert', 'pooch', 'skia'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, folder], check=True)


def test_the_commands_take_a_stored_portrait(opengl, copy, tmp_path):
    replace_text(copy / "portrait.toml", "glasses = false", "glasses = true")
    assert run("new", tmp_path / "new", "--avatar", copy / "portrait.toml").exit_code == 0
    assert "held rigid" in run("inspect", tmp_path / "new").output
    assert "not empty" in run("new", tmp_path / "new", "--avatar", copy).output
    assert run("sheet", "--avatar", copy, "--size", 64, "-o", tmp_path / "sheet.png").exit_code == 0


def test_kinds_are_told_by_suffix_and_manifest(copy, monkeypatch):
    monkeypatch.chdir(copy.parent)
    copy.rename("maya")
    kinds = {name: kind_of(name) for name in ("maya", "./maya", "ME.JPG", "a.vrm", "other")}
    assert list(kinds.values()) == ["drawing", "portrait", "portrait", "model", "drawing"]


def test_version_1_keeps_its_outlines(folder):
    """Folders that users have stored list exactly these points."""
    outlines = json.loads((folder / "fit.json").read_text())["outlines"]
    lips = {f"{lip}_lip{part}": 25 for lip in ("upper", "lower") for part in ("", "_border")}
    lids = {f"{side}_{lid}_lid": 15 for side in ("left", "right") for lid in ("upper", "lower")}
    rest = {"jaw": 17, "brows": 10, "under_brows": 10, "nose": 9}
    assert {name: len(points) for name, points in outlines.items()} == lips | lids | rest


def shorten_outline(folder):
    fit = json.loads((folder / "fit.json").read_text())
    fit["outlines"]["upper_lip"].pop()
    (folder / "fit.json").write_text(json.dumps(fit))


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda f: replace_text(f / "portrait.toml", "version = 1", "version = 2"), "upgrade"),
        (lambda f: replace_text(f / "portrait.toml", "smile = 0.0", "smile = 9"), "smile"),
        (lambda f: replace_text(f / "portrait.toml", "smile =", "smiel ="), "smiel"),
        (lambda f: (f / "fit.json").write_text("{"), "fit.json is damaged"),
        (lambda f: (f / "portrait.toml").unlink(), "portrait.toml is missing"),
        (shorten_outline, "upper_lip needs 25 points"),
        (lambda f: (f / "person.png").unlink(), "person.png is missing"),
        (lambda f: (f / "person.png").write_bytes(b"?"), "not a JPEG, PNG"),
        (lambda f: Image.new("RGB", (9, 9)).save(f / "background.png"), "Save it at 480x480"),
    ],
)
def test_a_damaged_folder_is_named_even_after_it_was_opened(copy, damage, message):
    check_character(copy)
    damage(copy)
    with pytest.raises(AvatarError, match=message):
        check_character(copy)
