"""What keys, parts, colours and framing do, on a tiny character."""

import subprocess
import sys

import numpy as np
import pytest

from avatar.pose import Head, Pose, sided
from avatar.rigs import Framing
from avatar.rigs.vector import VectorRig, describe
from avatar.rigs.vector.character import load_character
from tests.rigs.vector.sketch import (
    BLUE,
    MANIFEST,
    MOUTH,
    OPEN,
    RED,
    WHITE,
    box,
    painted,
    picture,
    sketch,
)

WIDE = '<path id="mouth" d="M20,60 L80,60 L80,64 L20,64 Z"/>'
ON_HEAD = MANIFEST + '[parts.mouth]\nfollows = "head"\n'


def test_keys_blend_and_add(tmp_path):
    sketch(tmp_path, keys={"jawOpen": OPEN, "mouthSmile": WIDE})
    assert box(picture(tmp_path, blendshapes={"jawOpen": 0.5})) == (30, 60, 70, 74)
    both = sided({"jawOpen": 1, "mouthSmile": 1})
    assert box(picture(tmp_path, blendshapes=both)) == (20, 60, 80, 84)


def test_one_key_serves_each_side_apart(tmp_path):
    sketch(tmp_path, keys={"mouthSmile": WIDE})
    assert box(picture(tmp_path, blendshapes={"mouthSmileLeft": 1})) == (30, 60, 80, 64)
    assert box(picture(tmp_path, blendshapes={"mouthSmileRight": 1})) == (20, 60, 70, 64)


def test_a_combination_is_drawn_in_place_of_the_sum(tmp_path):
    grin = '<path id="mouth" d="M25,50 L75,50 L75,70 L25,70 Z"/>'
    sketch(tmp_path, keys={"jawOpen": OPEN, "mouthSmile": WIDE, "mouthSmile+jawOpen": grin})
    both = sided({"jawOpen": 1, "mouthSmile": 1})
    assert box(picture(tmp_path, blendshapes=both)) == (25, 50, 75, 70)
    assert box(picture(tmp_path, blendshapes={"jawOpen": 1})) == (30, 60, 70, 84)


def test_a_viseme_with_no_key_falls_back_to_blend_shapes(tmp_path):
    sketch(tmp_path, keys={"jawOpen": OPEN, "E": WIDE})
    assert box(picture(tmp_path, visemes={"aa": 1}))[3] > 70
    assert box(picture(tmp_path, visemes={"E": 1})) == (20, 60, 80, 64)
    assert "aa" in describe(tmp_path).splitlines()[-1]


def test_a_key_can_fade_a_path_in(tmp_path):
    sketch(tmp_path, MOUTH.replace("/>", ' opacity="0"/>'))
    rig = VectorRig(tmp_path, Framing((100, 100)))
    greens = [rig.draw(Pose(blendshapes={"jawOpen": w}))[62, 50, 1] for w in (0, 0.5, 1, 0)]
    assert greens == pytest.approx([255, 128, 0, 255], abs=2)


def test_a_clip_moves_with_the_path_that_it_clones(tmp_path):
    clip = '<clipPath id="c"><use xlink:href="#mouth"/></clipPath>'
    sketch(tmp_path, MOUTH + clip + '<path fill="blue" clip-path="url(#c)" d="M0,0H50V99H0Z"/>')
    assert box(picture(tmp_path, blendshapes={"jawOpen": 1}), BLUE) == (30, 60, 50, 84)


def test_a_gradient_stretches_with_its_path(tmp_path):
    ramp = (
        '<linearGradient id="g" x2="0" y2="100%">'
        '<stop offset="0" stop-color="red"/><stop offset="1" stop-color="blue"/></linearGradient>'
    )
    sketch(tmp_path, ramp + MOUTH.replace("#ff0000", "url(#g)"))
    column = picture(tmp_path, blendshapes={"jawOpen": 1})[:, 50]
    assert painted(column[60], RED) and painted(column[83], BLUE)
    assert painted(column[72], (128, 0, 128))


def test_a_colour_takes_its_shadows_and_highlights_with_it(tmp_path):
    tones = ["#c00000", "#600000", "#ff8080", "#00c000"]
    rest = "".join(
        f'<path fill="{tone}" d="M{i}0,0 h10 v10 h-10 z"/>' for i, tone in enumerate(tones)
    )
    colours = f'[colours]\nskin = "#0000C0"\n[palette]\nskin = {tones[:3]}\n'
    row = picture(sketch(tmp_path, rest, {}, MANIFEST + colours))[5, 5:40:10, :3].tolist()
    main, shadow, highlight, other = row
    assert main == [0, 0, 0xC0]
    assert other == [0, 0xC0, 0]
    assert shadow[:2] == [0, 0] and shadow[2] <= main[2]
    assert 0 < highlight[0] == highlight[1] < highlight[2]


def test_a_background_replaces_the_backdrop(tmp_path):
    halo = '<rect id="halo" fill="blue" width="20" height="20"/>'
    sketch(tmp_path, halo + MOUTH, manifest=MANIFEST + '[parts.halo]\nfollows = "backdrop"')
    assert picture(tmp_path)[5, [5, 50]].tolist() == [[*BLUE, 255], [*WHITE, 255]]
    for background in [(10, 200, 30, 255), (200, 100, 0, 128), (0, 0, 0, 0)]:
        pixels = picture(tmp_path, background=background)
        assert pixels[5, 5].tolist() == pytest.approx(background, abs=1)
        assert pixels[62, 50].tolist() == [*RED, 255]


def test_a_resized_rig_draws_as_a_new_one(tmp_path):
    rig = VectorRig(sketch(tmp_path), Framing((64, 64)))
    rig.draw(Pose())
    rig.resize((301, 99))
    assert np.array_equal(rig.draw(Pose()), picture(tmp_path, (301, 99)))


def test_only_what_follows_the_head_turns_and_deeper_parts_turn_further(tmp_path):
    def left(folder, manifest):
        return box(picture(sketch(tmp_path / folder, manifest=manifest), head=Head(yaw=25)))[0]

    assert 30 == left("a", MANIFEST) < left("b", ON_HEAD) < left("c", ON_HEAD + "depth = 10")


def swinging(folder, fps):
    """The left edge of a hanging part, over four seconds in which the head turns once."""
    manifest = ON_HEAD + "depth = 30\nswing = { between = [40, 64], damping = 0.3 }"
    rig = VectorRig(sketch(folder, manifest=manifest), Framing((400, 400)))
    poses = [Pose(t=i / fps, head=Head(yaw=min(25, 125 * i / fps))) for i in range(4 * fps)]
    return rig, poses, [box(rig.draw(pose)[245:250])[0] for pose in poses]


def test_hair_trails_overshoots_and_settles_at_any_frame_rate(tmp_path):
    rig, poses, edges = swinging(tmp_path, 30)
    settled = edges[-1]
    assert edges[6] < settled - 8
    assert max(edges) > settled + 8
    assert box(rig.draw(poses[6])[245:250])[0] == settled  # time jumped
    assert swinging(tmp_path, 10)[2] == pytest.approx(edges[::3], abs=2)


def test_rigs_share_a_character_until_its_files_change(tmp_path):
    assert load_character(sketch(tmp_path)) is load_character(tmp_path / "character.toml")
    sketch(tmp_path, MOUTH.replace("#ff0000", "blue"))
    assert box(picture(tmp_path), BLUE) == (30, 60, 70, 64)


def test_without_skia_characters_are_still_described_and_drawing_says_what_to_install():
    program = (
        "import sys; sys.modules['skia'] = None\n"
        "from avatar.rigs import Framing\n"
        "from avatar.rigs.vector import VectorRig, describe\n"
        "print(describe('maya')); VectorRig('maya', Framing())"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "2D drawing" in result.stdout
    assert "AvatarError" in result.stderr and "libegl1 libgl1" in result.stderr


def test_a_backdrop_is_painted_once_unless_a_key_moves_it(tmp_path):
    manifest = MANIFEST + '[parts.wall]\nfollows = "backdrop"'
    wall = '<path id="wall" fill="blue" d="M0,0H10V{}H0Z"/>'
    for name, key, bottom in ("still", OPEN, 10), ("keyed", wall.format(30) + OPEN, 30):
        folder = sketch(tmp_path / name, wall.format(10) + MOUTH, {"jawOpen": key}, manifest)
        rigs = [VectorRig(folder, Framing((side, side))) for side in (100, 200, 100)]
        rigs[0].draw(Pose(blendshapes={"jawOpen": 1}))
        assert box(rigs[2].draw(Pose())) == (30, 60, 70, 64)
        assert box(rigs[1].draw(Pose(blendshapes={"jawOpen": 1})), BLUE) == (0, 0, 20, 2 * bottom)
