import numpy as np
import pytest
from PIL import Image, ImageCms

from avatar.base.images import read_image
from avatar.errors import AvatarError

PIXELS = np.kron([[[200, 60, 40], [30, 90, 220], [128, 128, 128]]], np.ones((32, 32, 1))).astype(
    "u1"
)
PICTURE = Image.fromarray(PIXELS)


@pytest.fixture
def reread(tmp_path):
    def saved(image, name, least_side=None, **options):
        image.save(tmp_path / name, **options)
        return read_image(tmp_path / name, least_side)

    return saved


def colours(image):
    return np.asarray(image, int)[16, 16::32]


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
@pytest.mark.parametrize("orientation, turn", [(1, 0), (3, 180), (6, 90), (8, 270)])
def test_it_comes_upright_and_without_metadata(reread, name, orientation, turn):
    exif = Image.Exif()
    exif.update({274: orientation, 315: "someone"})
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    image = reread(PICTURE.rotate(turn, expand=True), name, exif=exif, icc_profile=profile)
    assert colours(image) == pytest.approx(colours(PICTURE), abs=5)
    assert not image.info and not image.getexif()


@pytest.mark.parametrize("mode, name", [("CMYK", "a.jpg"), ("P", "a.png"), ("RGBA", "a.png")])
def test_other_modes_become_rgb(reread, mode, name):
    image = reread(PICTURE.quantize() if mode == "P" else PICTURE.convert(mode), name)
    assert image.mode == "RGB" and colours(image) == pytest.approx(colours(PICTURE), abs=5)


def test_sixteen_bits_of_grey_are_scaled(reread):
    image = reread(Image.fromarray(PIXELS[..., 0].astype("u2") * 257), "a.png")
    assert colours(image)[:, 1].tolist() == [200, 30, 128]


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored(reread):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    clear = PICTURE.copy()
    clear.putalpha(99)
    image = colours(reread(clear, "a.png", icc_profile=swapped))
    assert image[:, :3] == pytest.approx(colours(PICTURE)[:, ::-1], abs=3) and image[0, 3] == 99
    assert (colours(reread(PICTURE, "a.png", icc_profile=b"junk")) == colours(PICTURE)).all()


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_large_picture_is_shrunk_but_not_below_the_side_asked_for(reread, name):
    assert 500 <= reread(PICTURE.resize((3000, 1000)), name, 500).width < 1000


def test_bad_files_are_named_with_a_remedy(tmp_path):
    PICTURE.save(tmp_path / "whole.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:70])
    PICTURE.save(tmp_path / "other.png", "BMP")
    Image.new("1", (12_000, 11_000)).save(tmp_path / "huge.png")
    faults = {"cut": "damaged", "other": "not a JPEG", "huge": "megapixels", "absent": "the path"}
    for name, message in faults.items():
        with pytest.raises(AvatarError, match=message):
            read_image(tmp_path / f"{name}.png")
