"""The built-in characters, judged by their pixels."""

from functools import cache
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.engine.motion.mixer import mix
from avatar.engine.motion.stills import still
from avatar.pose import BLENDSHAPES, VISEMES, Body, Head, Pose, sided
from avatar.rigs import Framing
from avatar.rigs.vector import VectorRig, character_names, describe
from avatar.vocabulary import Vocabulary
from tests.rigs.vector.sketch import differing, painted, picture

pytestmark = pytest.mark.parametrize("name", ["maya", "theo"])

VOCABULARY = Vocabulary.load()
FEELINGS = [name for name in VOCABULARY.expressions if name != "neutral"]
ENAMEL = (0xFF, 0xFB, 0xF6)  # teeth, and the whites of the eyes
THROAT = (0x4A, 0x15, 0x24)
CLEAR = (0, 0, 0, 0)
EYES, MOUTH = np.s_[200:315], np.s_[335:440, 170:340]


@cache
def rig(name, side, view):
    return VectorRig(name, Framing((side, side), view=view))


def draw(name, pose, side=256, view="head"):
    rig(name, side, view).draw(Pose(t=100))  # a jump back in time settles the hair
    return rig(name, side, view).draw(pose).copy()


def whites(pixels):
    return painted(pixels, ENAMEL, within=3)


def test_it_is_listed_and_lacks_nothing(name, caplog):
    assert name in character_names()
    assert describe(name).endswith("Missing:   none")
    assert not caplog.records


def test_every_shape_of_the_vocabulary_blinks_and_gaze_moves_something(name):
    used = {shape for each in VOCABULARY.expressions.values() for shape in each.shapes}
    used |= {key for each in VOCABULARY.gestures.values() for key in each.keys}
    used |= {shape for shape in BLENDSHAPES if shape.startswith("eye")}
    rest = draw(name, Pose())
    for shape in used.intersection(BLENDSHAPES):
        assert differing(rest, draw(name, Pose(blendshapes={shape: 1}))) > 5, shape


def test_visemes_differ_at_256_pixels_and_the_main_ones_plainly(name):
    drawn = {viseme: draw(name, Pose(visemes={viseme: 1})) for viseme in VISEMES}
    main = {"PP", "FF", "aa", "E", "oh", "ou"}
    for one, other in combinations(VISEMES, 2):
        least = 100 if {one, other} <= main else 15
        assert differing(drawn[one], drawn[other]) > least, (one, other)


def test_expressions_and_intensities_differ_in_the_face_alone(name):
    def face(expression, intensity):
        shapes = still(VOCABULARY, expression, intensity).blendshapes
        return draw(name, Pose(blendshapes=shapes))

    for one, other in combinations(VOCABULARY.expressions, 2):
        assert differing(face(one, "medium"), face(other, "medium")) > 250, (one, other)
    for feeling in FEELINGS:
        steps = [face("neutral", "low"), *(face(feeling, each) for each in VOCABULARY.intensities)]
        assert min(differing(*pair) for pair in pairwise(steps)) > 100, feeling


@pytest.mark.parametrize("expression", ["happy", "amused", "surprised", "confused"])
def test_lips_meet_on_pp_at_full_strength(name, expression):
    def inside(viseme):
        mouth = draw(name, still(VOCABULARY, expression, "high", viseme), 512)[MOUTH]
        return whites(mouth).sum() + painted(mouth, THROAT, within=3).sum()

    assert inside("aa") > 200
    assert inside("PP") == 0


@given(st.dictionaries(st.sampled_from(BLENDSHAPES), st.floats(0, 1)))
def test_a_blink_shuts_the_eyes_from_any_face(name, shapes):
    shut = Pose(blendshapes=shapes | sided({"eyeBlink": 1}))
    assert whites(draw(name, shut, 512)[EYES]).sum() == 0


@pytest.mark.parametrize("expression", FEELINGS)
def test_lids_only_ever_close_as_a_blink_goes_on(name, expression):
    shapes = VOCABULARY.expressions[expression].shapes
    poses = [mix(0, dict(shapes), {"sil": 1}, {}, blink=blink) for blink in (0, 0.4, 0.8, 1)]
    showing = [whites(draw(name, pose, 512)[EYES]).sum() for pose in poses]
    assert showing[0] > 50
    assert showing == sorted(showing, reverse=True)


def test_left_is_the_characters_own(name):
    eyes = whites(draw(name, Pose(blendshapes={"eyeBlinkLeft": 1}), 512)[EYES])
    assert eyes[:, :256].any()
    assert not eyes[:, 256:].any()


def test_the_head_turns_the_way_that_the_pose_says(name):
    def eyes(**head):
        rows, columns = np.nonzero(whites(draw(name, Pose(head=Head(**head)), 512)[:350]))
        return columns.mean(), rows.mean()

    x, y = eyes()
    assert eyes(yaw=20)[0] > x + 12
    assert eyes(pitch=20)[1] < y - 12
    assert eyes(roll=15)[0] > x + 12


@pytest.mark.parametrize("part", Body._fields)
def test_the_shoulders_move(name, part):
    rest, moved = (draw(name, Pose(body=Body(**{part: n})), view="bust") for n in (0, 1))
    assert differing(rest[155:], moved[155:]) > 60


@pytest.mark.parametrize("view", ["head", "bust", "full"])
@pytest.mark.parametrize("size", [(16, 16), (320, 180), (180, 320), (60, 400), (400, 60)])
def test_any_frame_has_the_whole_head_and_a_body_that_reaches_the_bottom(name, size, view):
    for lean in (-1, 0):
        alpha = picture(name, size, CLEAR, view, body=Body(lean=lean))[..., 3]
        assert alpha.shape == size[::-1]
        assert alpha[0].max() < 128
        assert alpha[-1, size[0] // 2] == 255
        assert abs(np.nonzero(alpha)[1].mean() / size[0] - 0.5) < 0.05


def test_a_transparent_picture_over_a_colour_is_the_picture_on_that_colour(name):
    cut_out = picture(name, (256, 256), CLEAR)
    alpha = cut_out[..., 3:] / 255
    assert ((alpha > 0) & (alpha < 1)).sum() > 200
    over = cut_out[..., :3] * alpha + np.array([255, 255, 255]) * (1 - alpha)
    assert differing(over, picture(name, (256, 256), (255, 255, 255, 255))[..., :3]) < 10
