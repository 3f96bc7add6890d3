from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, count

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy.ndimage import binary_fill_holes

from avatar.engine.motion.stills import still
from avatar.errors import AvatarError
from avatar.pose import BLENDSHAPES, VISEMES, Body, Gaze, Head, Pose, sided
from avatar.rigs import Framing, load_rig
from avatar.rigs.portrait.stored import Portrait
from avatar.vocabulary import Vocabulary
from tests.rigs.portrait.painted import (
    CM,
    COLOURS,
    LEFT_EYE,
    MOUTH,
    RIGHT_EYE,
    centre,
    coloured,
    paint,
    within,
)

GRIN = {"mouthSmile": 0.7, "jawOpen": 0.3}
GOLD = (250, 210, 40)


@pytest.fixture
def painted(tmp_path, drawer):
    numbers = count()

    def made(*arguments, **options):
        (path := tmp_path / str(next(numbers))).mkdir()
        paint(*arguments, **options).save(path)
        return drawer(path)

    return made


def gap_cm(pixels):
    """Between the lips, down their middle."""
    lips = np.flatnonzero(coloured(within(pixels, (-0.2, -7, 0.2, -1.5)), "lips", 38).any(1))
    return (np.diff(lips).max() - 1) / CM


def upturn_cm(pixels):
    """How far the corners of the lips lie above their middle."""
    rows, columns = np.nonzero(coloured(within(pixels, MOUTH), "lips", 45))
    from_middle = abs(columns - columns.mean())
    return (rows[from_middle < 4].mean() - rows[from_middle > from_middle.max() - 4].mean()) / CM


def changed(one, other):
    return (abs(one - other).max(-1) > 25).sum()


def test_at_rest_it_is_the_picture(drawer, folder):
    portrait = paint()
    picture = Image.alpha_composite(portrait.background.convert("RGBA"), portrait.person)
    assert abs(drawer(folder)() - np.asarray(picture)).mean() < 0.3


def test_every_viseme_has_its_own_mouth_and_leaves_the_eyes_alone(drawer, folder):
    draw = drawer(folder)
    pictures = {name: draw(visemes={name: 1.0}) for name in VISEMES}
    for one, other in combinations(VISEMES, 2):
        assert changed(pictures[one], pictures[other]) > 20, (one, other)
        assert changed(*(within(pictures[name], LEFT_EYE) for name in (one, other))) < 8
    gaps = {name: gap_cm(picture) for name, picture in pictures.items()}
    assert gaps["aa"] > gaps["E"] > gaps["ih"] > gaps["FF"] > gaps["PP"] == 0
    assert gaps["ou"] > 0.4 and gaps["aa"] < 2.5


def test_every_expression_shows(drawer, folder):
    draw, words = drawer(folder), Vocabulary.load(None)
    faces = [draw(blendshapes=still(words, name).blendshapes) for name in words.expressions]
    assert min(changed(one, other) for one, other in combinations(faces, 2)) > 200


@pytest.mark.parametrize("pictured", [(), (GRIN, GOLD)])
def test_lips_meet_on_p_whatever_else_the_face_does(painted, pictured):
    draw, laughing = painted(*pictured), sided({"mouthSmile": 1, "mouthUpperUp": 1, "jawOpen": 0.5})
    assert gap_cm(draw(blendshapes=laughing)) > 0.8
    assert gap_cm(draw(blendshapes=laughing, visemes={"PP": 0.85, "aa": 0.15})) < 0.15


def test_the_picture_s_teeth_are_hidden_at_rest_and_used_in_speech(painted):
    def gold(pixels):
        red, green, blue = within(pixels, MOUTH)[..., :3].transpose(2, 0, 1)
        return ((green > 0.7 * red) & (green - blue > 70)).sum()

    draw = painted(GRIN, GOLD)
    assert gold(draw()) == 0
    assert gold(draw(visemes={"E": 1.0})) > 150
    assert gold(painted(GRIN, GOLD, own_teeth=False)(visemes={"E": 1.0})) == 0


def test_a_smiling_picture_is_sober_at_sad_news(painted):
    draw, words = painted({"mouthSmile": 0.5}), Vocabulary.load(None)
    assert upturn_cm(draw()) > 0.2
    assert abs(upturn_cm(draw(sober=1.0, blendshapes=sided({"mouthFrown": 0.4})))) < 0.15
    for feeling in ("sad", "concerned"):
        assert upturn_cm(draw(blendshapes=still(words, feeling).blendshapes)) < 0


def test_a_wink_covers_one_eye_with_skin(drawer, folder):
    draw = drawer(folder)
    rest, wink = draw(), draw(blendshapes={"eyeBlinkLeft": 1.0})
    assert changed(within(rest, RIGHT_EYE), within(wink, RIGHT_EYE)) == 0
    shut = within(wink, LEFT_EYE)
    assert coloured(shut, "white").sum() < 3 and not coloured(shut, "iris").any()
    assert coloured(within(wink, (2.6, 3.4, 3.8, 3.9)), "skin").all()


def test_the_iris_follows_the_gaze_further_than_its_catchlight(drawer, folder):
    draw = drawer(folder)
    eyes = [within(draw(gaze=Gaze(yaw=yaw)), LEFT_EYE) for yaw in (0, 15)]
    irises = [np.nonzero(eye[..., 0] < 90)[1].mean() for eye in eyes]
    glints = [np.nonzero((eye[..., 0] > 215) & (eye[..., 2] < 225))[1].mean() for eye in eyes]
    assert irises[1] - irises[0] > 2.5
    assert abs(glints[1] - glints[0]) < 0.65 * (irises[1] - irises[0])


def test_the_person_moves_over_a_still_background(drawer, folder):
    draw = drawer(folder)
    rest, turned = draw(), draw(head=Head(yaw=15, pitch=10))
    right, down = centre(turned, "lips") - centre(rest, "lips")
    assert right > 10 and down < -8
    assert (coloured(turned, "stripe") == coloured(rest, "stripe")).all()
    for body in (Body(breath=1), Body(shrug=1)):
        assert coloured(draw(body=body), "shirt").sum() > coloured(rest, "shirt").sum() + 300


def test_a_raised_brow_keeps_its_thickness(drawer, folder):
    draw = drawer(folder)
    rest, raised = draw(), draw(blendshapes=sided({"browInnerUp": 1, "browOuterUp": 1}))
    assert centre(raised, "brows")[1] < centre(rest, "brows")[1] - 0.6 * CM
    areas = [coloured(pixels, "brows", 60).sum() for pixels in (rest, raised)]
    assert areas[1] == pytest.approx(areas[0], rel=0.15)


def test_glasses_stay_rigid_while_the_brows_move(painted):
    feeling = sided({"browInnerUp": 1, "browOuterUp": 1, "mouthSmile": 1, "cheekSquint": 1})

    def bent(draw):
        return (coloured(draw(), "rims") != coloured(draw(blendshapes=feeling), "rims")).sum()

    held = painted(glasses=True)
    assert bent(held) < 0.1 * bent(painted(glasses=False))
    assert centre(held(blendshapes=feeling), "brows")[1] < centre(held(), "brows")[1] - 2


@pytest.mark.parametrize("background", [(0, 0, 0, 0), (10, 20, 250, 255), (250, 0, 0, 128)])
def test_the_background_can_be_replaced_or_clear(drawer, folder, background):
    pixels = drawer(folder, background=background)(visemes={"aa": 1.0}, head=Head(roll=8))
    assert tuple(pixels[5, 5]) == background and not coloured(pixels, "wall").any()
    assert (within(pixels, (-4, -5.5, 4, 8))[..., 3] == 255).all()
    if not background[3]:  # straight alpha: the edge keeps the skin's colour
        head = pixels[:250]
        edge = head[(head[..., 3] > 60) & (head[..., 3] < 200)]
        assert len(edge) > 50 and coloured(edge, "skin").mean() > 0.95


@pytest.mark.parametrize("size", [(640, 240), (200, 500), (64, 64), (16, 16), (1000, 16)])
def test_any_frame_shows_the_face_unstretched(drawer, folder, size):
    pixels = drawer(folder, size)()
    assert pixels.shape == (size[1], size[0], 4) and (pixels[..., 3] == 255).all()
    assert coloured(pixels, "skin").any()
    if min(size) > 100:
        rows, columns = np.nonzero(coloured(pixels, "lips"))
        assert np.ptp(columns) / np.ptp(rows) == pytest.approx(2.5, abs=0.3)
        assert coloured(pixels, "brows").any() and coloured(pixels[0], "wall").any()


@pytest.mark.parametrize("size", [(64, 48), (333, 200), (480, 480)])
def test_a_flaw_in_the_matte_leaves_the_frame_opaque(drawer, tmp_path, size):
    """One pixel that is not would have a call refused as transparent."""
    portrait = paint()
    for x, y, alpha in ((200, 120, 0), (241, 101, 254), (290, 280, 200), (250, 400, 100)):
        portrait.person.putpixel((x, y), (*COLOURS["skin"], alpha))
    portrait.save(tmp_path)
    assert (drawer(tmp_path, size)(visemes={"aa": 1.0})[..., 3] == 255).all()


def test_a_shoulder_that_the_picture_cuts_off_slopes_on_in_a_wide_frame(drawer, folder):
    shirt = coloured(drawer(folder, (800, 300))(), "shirt").sum(0)
    heights = shirt[400:]
    assert np.count_nonzero(heights) > 170 and heights[-1] == 0
    assert abs(np.diff(heights)).max() < 6


def test_views_frame_the_head_more_or_less_closely(drawer, tmp_path):
    portrait = paint()
    fit = portrait.fit.model_copy(update={"size": (1200, 1400)})
    layers = (image.crop((0, 0, *fit.size)) for image in (portrait.person, portrait.background))
    Portrait(*layers, fit, portrait.settings).save(tmp_path)
    head, bust, full = (
        coloured(drawer(tmp_path, view=view)(), "lips").sum() for view in ("head", "bust", "full")
    )
    assert head > 1.5 * bust > 2.5 * full > 0


@pytest.mark.parametrize("view", ["head", "bust"])
def test_a_view_leaves_room_for_a_hat(drawer, tmp_path, view):
    portrait, top = paint(), 200
    fit = portrait.fit.model_dump()
    fit["size"] = 1200, 1400
    for points in (
        *fit["outlines"].values(),
        irises := [*fit["irises"]],
        origin := [fit["origin"]],
    ):
        points[:] = [(x, y + top, *rest) for x, y, *rest in points]
    fit = type(portrait.fit)(**fit | {"irises": irises, "origin": origin[0]})
    person = portrait.person.crop((0, -top, 1200, 1400 - top))
    ImageDraw.Draw(person).rectangle((160, top - 90, 320, top + 100), COLOURS["rims"])
    Portrait(person, Image.new("RGB", fit.size), fit, portrait.settings).save(tmp_path)
    hat = coloured(drawer(tmp_path, view=view)(), "rims")
    assert hat.any() and not hat[:8].any()


@pytest.mark.parametrize(
    "setting",
    [
        {"head_motion": 0},
        {"mouth_motion": 1.5},
        {"expression": 0},
        {"smile": 1},
        {"lip_line_mm": 3},
        {"eyelids_mm": 2},
        {"teeth_mm": -3},
        {"teeth_brightness": 0.5},
    ],
    ids=str,
)
def test_each_setting_changes_the_picture(painted, drawer, folder, setting):
    shapes = sided({"browOuterUp": 1, "eyeBlink": 0.5})
    pose = Pose(visemes={"E": 1.0}, blendshapes=shapes, head=Head(yaw=8))
    assert changed(painted(**setting)(pose), drawer(folder)(pose)) > 20


def between(limit):
    return st.floats(-limit, limit)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.builds(
        Pose,
        visemes=st.sampled_from(VISEMES).map(lambda name: {name: 1.0}),
        blendshapes=st.dictionaries(st.sampled_from(BLENDSHAPES), st.floats(0, 1), max_size=12),
        head=st.builds(Head, between(28), between(28), between(28)),
        gaze=st.builds(Gaze, between(30), between(30)),
        body=st.builds(Body, between(1), between(1), st.floats(0, 1), between(10)),
    )
)
def test_no_pose_tears_a_hole_in_the_face(drawer, folder, pose):
    pixels = drawer(folder, background=(0, 0, 0, 0))(pose)
    person = pixels[..., 3] > 128
    assert person.mean() > 0.25 and (binary_fill_holes(person) == person).all()


def test_rigs_of_one_portrait_draw_their_own_poses_on_any_thread(drawer, folder):
    poses = [Pose(visemes={name: 1.0}) for name in ("aa", "ou", "PP")]
    expected = list(map(drawer(folder), poses))

    def play(pose):
        draw = drawer(folder)
        return [draw(pose) for _ in range(10)]

    with ThreadPoolExecutor(3) as pool:
        for frames, picture in zip(pool.map(play, poses), expected, strict=True):
            assert all((frame == picture).all() for frame in frames)


def test_it_resizes_and_says_when_it_is_closed(opengl, folder):
    rig = load_rig(folder, Framing((100, 100)))
    rig.resize((160, 90))
    assert rig.draw(Pose()).shape == (90, 160, 4)
    rig.close()
    for use in (lambda: rig.draw(Pose()), lambda: rig.resize((64, 64))):
        with pytest.raises(AvatarError, match="closed"):
            use()
