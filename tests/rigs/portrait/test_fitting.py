"""These need AVATAR_FACE_MODELS, and the SFHQ faces 01.jpg to 13.jpg in AVATAR_TEST_FACES."""

import os
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageDraw, ImageFilter
from scipy.ndimage import binary_dilation

from avatar.cli import cli
from avatar.errors import AvatarError
from avatar.rigs import check_character

if not (os.environ.get("AVATAR_FACE_MODELS") and os.environ.get("AVATAR_TEST_FACES")):
    pytest.skip("there are no face models and pictures", allow_module_level=True)

from avatar.rigs.portrait.fitting.downloads import model_files
from avatar.rigs.portrait.fitting.networks import Networks
from avatar.rigs.portrait.fitting.picture import fit_picture
from benchmarks.portraits import STILLS, Reader, ssim

FACES = Path(os.environ["AVATAR_TEST_FACES"])
WALL = (150, 160, 170)


def face(number, side=None):
    image = Image.open(FACES / f"{number:02}.jpg")
    return image.resize((side, side)) if side else image


def scene(size, *faces):
    """Each face is its number, side and left edge."""
    image = Image.new("RGB", size, WALL)
    for number, side, left in faces:
        image.paste(face(number, side), (left, size[1] - side))
    return image


@pytest.fixture(scope="module")
def networks():
    return Networks(*model_files())


@pytest.fixture
def fitted(networks, tmp_path):
    def fit(image, name="me.png", **options):
        image.save(tmp_path / name, compress_level=1, **options)
        return fit_picture(tmp_path / name, networks)

    return fit


@pytest.fixture(scope="module")
def plain(networks):
    return fit_picture(FACES / "05.jpg", networks)[0]


def composite(portrait):
    return Image.alpha_composite(portrait.background.convert("RGBA"), portrait.person)


def eyes(portrait):
    """The picture between the eyes and the chin, at one size."""
    x, y = np.array(portrait.fit.irises)[:, :2].T
    span = np.ptp(x)
    box = x[0], y.mean(), x[1], y.mean() + 1.4 * span
    return np.asarray(composite(portrait).convert("L").resize((16, 22), box=box), float)


@pytest.mark.parametrize(
    "number, glasses, teeth, smiles, yaw",
    [(1, False, False, False, 0), (7, True, True, True, 0), (10, False, False, None, 0),
     (11, False, True, True, -16), (12, False, False, True, 0)],
)  # fmt: skip
def test_glasses_teeth_smile_and_turn_are_found(fitted, number, glasses, teeth, smiles, yaw):
    portrait, notices = fitted(face(number, 590))
    assert (portrait.settings.glasses, bool(portrait.fit.teeth), notices) == (glasses, teeth, [])
    assert smiles is None or (portrait.fit.smile > 0.25) == smiles
    assert portrait.fit.head[0] == pytest.approx(yaw, abs=5)
    alpha = np.asarray(portrait.person)[..., 3]
    assert alpha[3, 3] == 0 and (alpha[200:480, 220:370] == 255).all()


@pytest.mark.parametrize("number", [3, 6])
def test_the_face_models_read_what_is_drawn(fitted, drawer, tmp_path, number):
    fitted(face(number))[0].save(tmp_path)
    draw, reader = drawer(tmp_path, (512, 512)), Reader()

    def picture(**fields):
        return draw(**fields).astype(np.uint8)

    assert ssim(Image.fromarray(picture()), face(number).resize((512, 512), 1)) > 0.98
    assert reader.lip_gap(picture(visemes={"PP": 1.0})) < 0.02
    assert reader.lip_gap(picture(visemes={"aa": 1.0})) > 0.2
    resting = reader.shapes(picture())
    for name, (shapes, outputs) in STILLS.items():
        change = (reader.shapes(picture(blendshapes=shapes)) - resting)[outputs].mean()
        assert change < 0 if "down" in name else change > 0.25, name


@pytest.mark.parametrize(
    "relative",
    [
        lambda: scene((2400, 700), (5, 600, 1750)),
        lambda: scene((700, 2000), (5, 600, 0)),
        lambda: scene((6000, 4000), (5, 620, 900)),
        lambda: face(5, 600).convert("L"),
        lambda: face(5, 600).convert("CMYK"),
        lambda: face(5, 600).rotate(90),
        lambda: face(5, 600).rotate(180),
    ],
    ids=["wide", "tall", "small face", "grey", "CMYK", "on its side", "upside down"],
)
def test_the_same_face_is_found_in_any_picture_of_it(fitted, plain, relative):
    portrait, notices = fitted(relative(), "me.jpg", quality=92)
    assert abs(eyes(portrait) - eyes(plain)).mean() < 5
    assert portrait.fit.pixels_per_cm > 19 and not notices


def test_a_rolled_head_stays_rolled(fitted):
    portrait, _ = fitted(face(5, 500).rotate(25, fillcolor=WALL))
    assert portrait.fit.head[2] == pytest.approx(-25, abs=4)


def test_of_two_faces_the_largest_is_taken_and_the_other_stays_behind(fitted):
    portrait, notices = fitted(scene((1100, 560), (8, 400, 0), (4, 560, 540)))
    assert notices == ["me.png has 2 faces. Using the largest."]
    assert portrait.fit.origin[0] > 700 and portrait.person.getpixel((200, 380))[3] == 0


def test_a_neighbour_who_touches_the_person_stays_behind(fitted):
    pair = scene((900, 560), (3, 560, 340))
    pair.paste(face(10, 480).crop((40, 0, 440, 480)), (0, 80))
    person = fitted(pair)[0].person
    assert (person.getpixel((200, 320))[3], person.getpixel((620, 300))[3]) == (0, 255)


def test_clutter_is_not_taken_for_hair(fitted):
    person = fitted(face(8, 300))[0].person
    specks = np.random.default_rng(0).integers(60, 255, (100, 100, 3), np.uint8)
    cluttered = Image.fromarray(specks).resize(person.size).convert("RGBA")
    cluttered.alpha_composite(person)
    wanted, found = (np.asarray(p)[..., 3] for p in (person, fitted(cluttered)[0].person))
    assert (found[~binary_dilation(wanted > 0, iterations=3)] > 20).sum() < 100


def test_sunglasses_are_held_rigid(fitted):
    image = face(4, 500)
    for x, y, _ in fitted(image)[0].fit.irises:
        ImageDraw.Draw(image).ellipse((x - 56, y - 38, x + 56, y + 52), (25, 20, 25))
    assert fitted(image)[0].settings.glasses


def test_a_cut_out_keeps_its_own_alpha_and_nothing_that_it_hid(fitted):
    cut_out = face(8).copy()
    cut_out.putalpha(
        alpha := fitted(cut_out)[0].person.getchannel("A").point(lambda a: a // 99 * 255)
    )
    portrait, _ = fitted(cut_out)
    person = np.asarray(portrait.person)
    assert (person[..., 3] == np.asarray(alpha)).all() and not person[person[..., 3] == 0].any()
    assert len(portrait.background.getcolors()) == 1


def masked(colour):
    image = face(4, 500)
    ImageDraw.Draw(image).rounded_rectangle((150, 320, 350, 470), 40, colour)
    return image


@pytest.mark.parametrize(
    "picture, message",
    [
        (lambda: scene((600, 400)), "No face"),
        (lambda: scene((1, 1)), "No face"),
        (lambda: scene((9000, 2)), "No face"),
        (lambda: face(1, 100), "too small: 2. pixels"),
        (lambda: face(1).crop((0, 0, 892, 640)), "cuts through the face"),
        (lambda: face(1, 60).resize((600, 600)), "too blurred"),
        (lambda: face(4, 500).filter(ImageFilter.GaussianBlur(6)), "too blurred"),
        (lambda: masked((140, 185, 215)), "mouth .* covered"),
        (lambda: masked((175, 130, 110)), "mouth .* covered"),
    ],
)
def test_a_picture_that_cannot_work_is_refused_with_the_cause(fitted, picture, message):
    with pytest.raises(AvatarError, match=message):
        fitted(picture())


def test_shut_eyes_are_refused(fitted, drawer, tmp_path):
    fitted(face(1, 500))[0].save(tmp_path)
    asleep = drawer(tmp_path)(blendshapes=STILLS["blink"][0]).astype(np.uint8)
    with pytest.raises(AvatarError, match="shut"):
        fitted(Image.fromarray(asleep))


def test_new_stores_a_turned_photo_upright_and_without_its_exif(tmp_path, caplog):
    exif = Image.Exif()
    exif.update({274: 6, 315: "Secret Name"})
    face(2, 240).rotate(90).save(photo := tmp_path / "-my photo é.JPG", "JPEG", exif=exif)
    result = CliRunner().invoke(cli, ["new", str(tmp_path / "me"), "--avatar", str(photo)])
    assert result.exit_code == 0 and "will look soft" in caplog.text + result.output
    for file in (tmp_path / "me").iterdir():
        assert b"Secret" not in file.read_bytes() and b"eXIf" not in file.read_bytes()
    assert "roll 0°" in CliRunner().invoke(cli, ["inspect", str(tmp_path / "me")]).output


def test_a_refusal_crosses_from_the_fitting_process(tmp_path):
    (tmp_path / "me.jpg").write_bytes((FACES / "01.jpg").read_bytes()[:9000])
    with pytest.raises(AvatarError, match=r"me\.jpg is damaged"):
        check_character(tmp_path / "me.jpg")
