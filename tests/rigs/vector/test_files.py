"""Characters as editors save them, and as people break them."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.errors import AvatarError
from tests.rigs.vector.sketch import (
    BLUE,
    MANIFEST,
    MOUTH,
    OPEN,
    box,
    differing,
    picture,
    sketch,
    svg,
)

SPEAKING = {"jawOpen": 1}
LAYER = 'xmlns:i="http://www.inkscape.org/namespaces/inkscape" i:groupmode="layer"'


@pytest.mark.parametrize(
    "rest",
    [
        '<path id="mouth" fill="red" d="m 30,60 h 40 v 4 H 30 z"/>',
        '<path id="mouth" fill="red" d="m 30,60 40,0 0,4 -40,0 0.001,-4.002 z"/>',
        '<path id="mouth" fill="red" d="M30 60C40 60 60 60 70 60V64Q50 64 30 64Z"/>',
        '<path id="mouth" fill="blue" style="fill: #f00; stroke:none" d="M30,60H70V64H30Z"/>',
        '<rect id="mouth" fill="red" x="30" y="30" width="40" height="2" transform="scale(1,2)"/>',
        '<polygon id="mouth" fill="rgb(255,0,0)" points="30,60 70,60 70,64 30,64"/>',
        f'<g {LAYER} style="fill:red" transform="translate(30,60)"><g transform="scale(2)">'
        '<path id="mouth" d="M0,0H20V2H0Z"/></g></g>',
        f'<g {LAYER} style="display:none"><rect width="90" height="90"/></g>{MOUTH}',
        f'<defs><rect id="spare" width="90" height="90"/></defs><title>é</title>{MOUTH}',
    ],
)
def test_every_spelling_of_a_path_matches_its_keys(tmp_path, rest):
    saved = picture(sketch(tmp_path / "saved é", rest), blendshapes=SPEAKING)
    assert differing(saved, picture(sketch(tmp_path / "plain"), blendshapes=SPEAKING)) == 0


@pytest.mark.parametrize(
    "path",
    [
        "M5,5 M30,60 H70 V64 H30 Z",
        "M30,60 H70 V64 H30 Z Z M9,9",
        "M30,60 H70 V64 Z L70,64 H30 Z",
        "M9,9 Z M30,60 H70 V64 H30 Z",
    ],
)
def test_stray_moves_and_closes_are_drawn_as_a_browser_draws_them(tmp_path, path):
    assert box(picture(sketch(tmp_path, f'<path fill="red" d="{path}"/>', {}))) == (30, 60, 70, 64)


def test_a_number_that_would_take_minutes_to_read_is_refused(tmp_path):
    with pytest.raises(AvatarError, match="digits"):
        picture(sketch(tmp_path, f'<polygon points="{"9" * 50_000}"/>'))


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(tmp_path):
    for file in sketch(tmp_path).rglob("*.*"):
        file.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert box(picture(tmp_path, blendshapes=SPEAKING)) == (30, 60, 70, 84)


def test_a_gradient_is_the_same_after_inkscape_moves_it_to_user_space(tmp_path):
    stops = '<stop offset="0" style="stop-color:red"/><stop offset="1" stop-color="blue"/>'
    source = f'<radialGradient id="g">{stops}</radialGradient>'
    linked = (
        '<radialGradient id="h" xlink:href="#g" gradientUnits="userSpaceOnUse" '
        'cx="25" cy="50" r="20" gradientTransform="scale(2,1)"/>'
    )
    oval = '<ellipse cx="50" cy="50" rx="40" ry="20" fill="url(#{})"/>'
    plain = picture(sketch(tmp_path / "plain", source + oval.format("g"), {}))
    assert plain[50, 50, 0] > 240 and plain[50, 87, 2] > 220
    saved = picture(sketch(tmp_path / "saved", source + linked + oval.format("h"), {}))
    assert differing(plain, saved) == 0


def test_strokes_scale_and_a_clip_may_be_a_shape_of_its_own(tmp_path):
    rest = (
        '<clipPath id="c"><rect width="20" height="50"/></clipPath>'
        '<path transform="scale(2)" clip-path="url(#c)" stroke="blue" stroke-width="5px" '
        'fill="none" d="M5,25H45"/>'
    )
    assert box(picture(sketch(tmp_path, rest, {})), BLUE) == (10, 45, 40, 55)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"keys": {"aa": OPEN.replace("Z", "L30,70 Z")}}, r"aa\.svg: path mouth .* 5 nodes .* 4 "),
        ({"keys": {"jawopen": OPEN}}, "Did you mean jawOpen"),
        ({"rest": ""}, "no visible paths"),
        ({"rest": "<path"}, r"rest\.svg is not valid SVG.*line 3"),
        ({"rest": MOUTH + MOUTH}, "mouth: two paths have this id"),
        ({"rest": '<path id="lip" d="M1,2 C3"/>'}, "cannot read lip"),
        ({"rest": '<path id="lip" d="M1,2 L1e30,4"/>'}, "lip: it has a point beyond"),
        ({"rest": MOUTH.replace("#ff0000", "url(other.svg#g)")}, "is not in this file"),
        (
            {"rest": '<clipPath id="c"><use href="#x"/></clipPath>'
             + MOUTH.replace("/>", ' clip-path="url(#c)"/>')},
            "mouth is clipped by x",
        ),
        ({"rest": "<g>" * 40 + MOUTH + "</g>" * 40}, "over 32 deep"),
        ({"rest": "<g/>" * 10_001}, "over 10,000 elements"),
        ({"rest": '<path d="M0,0H1"/>' * 1001}, "over 1,000 paths"),
        ({"rest": f'<path d="M0,0{" h1" * 40_000}"/>'}, "over 100,000 characters"),
        ({"rest": " " * 2_000_001}, "limit of 2 MB"),
        ({"manifest": MANIFEST.replace("version = 1", "version = 2")}, "upgrade avatar"),
        ({"manifest": MANIFEST.replace("depth = 20", "depth = nan")}, r"head\.depth"),
        ({"manifest": MANIFEST + "[parts.mouth]\ndepht = 1"}, r"parts\.mouth\.depht"),
        ({"manifest": MANIFEST + '[colours]\nskin = "#000000"'}, r"sets skin"),
        ({"manifest": 'background = "#12"\n' + MANIFEST}, "#RRGGBB"),
    ],
)  # fmt: skip
def test_a_fault_is_named(tmp_path, change, message):
    with pytest.raises(AvatarError, match=message):
        picture(sketch(tmp_path, **change))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE svg [<!ENTITY a "b">]>' + svg(OPEN), "entities"),
        (svg(OPEN).replace("100 100", "200 200"), "another page size"),
        (svg(OPEN).replace("viewBox", "box"), "needs a page size"),
    ],
)
def test_a_fault_in_a_whole_key_is_named(tmp_path, text, message):
    (sketch(tmp_path) / "keys/aa.svg").write_text(text)
    with pytest.raises(AvatarError, match=rf"aa\.svg.*{message}"):
        picture(tmp_path)


@pytest.mark.parametrize(
    ("change", "notice"),
    [
        ({"rest": MOUTH + '<text id="name">Hi</text>'}, "name, text; convert it"),
        ({"keys": {"aa": OPEN + OPEN.replace("mouth", "chin")}}, "chin (in aa.svg)"),
        ({"keys": {}}, "mouth will not open"),
        ({"manifest": MANIFEST + "[parts.hat]\ndepth = 1"}, "named hat"),
    ],
)
def test_what_is_left_out_gets_a_notice(tmp_path, caplog, change, notice):
    assert box(picture(sketch(tmp_path, **change))) == (30, 60, 70, 64)
    assert notice in caplog.text


def test_a_link_out_of_the_folder_is_not_followed(tmp_path):
    (tmp_path / "elsewhere.svg").write_text(svg(OPEN))
    (sketch(tmp_path / "face") / "keys/aa.svg").symlink_to(tmp_path / "elsewhere.svg")
    with pytest.raises(AvatarError, match="links outside"):
        picture(tmp_path / "face")


def test_what_is_not_a_character_is_told_what_would_be(tmp_path):
    with pytest.raises(AvatarError, match="maya or theo"):
        picture("mia")
    with pytest.raises(AvatarError, match=r"character\.toml"):
        picture(tmp_path)
    (sketch(tmp_path) / "rest.svg").unlink()
    with pytest.raises(AvatarError, match=r"rest\.svg is missing"):
        picture(tmp_path)


@given(
    st.sampled_from(["path", "rect", "circle", "polygon"]),
    st.dictionaries(
        st.sampled_from(
            ["d", "points", "r", "width", "transform", "fill", "stroke", "stroke-width", "opacity"]
        ),
        st.lists(
            st.sampled_from([*"MLCAZmhz-%#", "0", "1", "5,5", "1e99", "nan", "red", "scale(", ")"]),
            max_size=10,
        ).map(" ".join),
    ),
)
def test_damaged_attributes_draw_or_are_refused(tmp_path_factory, tag, attributes):
    written = " ".join(f'{name}="{value}"' for name, value in attributes.items())
    folder = sketch(tmp_path_factory.mktemp("face"), f"<{tag} {written}/>{MOUTH}")
    with contextlib.suppress(AvatarError):
        assert picture(folder)[62, 50].tolist() == [255, 0, 0, 255]
