from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avatar.engine.motion.stills import still
from avatar.pose import Arm, Arms, Body, Head, Pose
from avatar.rigs.maths import FORWARD, LEFT, UP
from avatar.rigs.model.describe import describe
from avatar.rigs.model.mapping import mapping_path
from avatar.rigs.model.model import load_model
from avatar.vocabulary import Vocabulary
from tests.rigs.model.figures import doll, mask
from tests.rigs.model.humanoids import ARM, DIGITS, JOINTS, PLAIN, Figure, Posed, degrees

SKELETONS = [
    Figure("vrm0"),
    Figure("vrm1", twist=True),
    Figure("mixamo", droop=45, scale=100),
    Figure("biped", droop=40, twist=True),
    Figure("vrm1", fingers=False),
    Figure("biped", droop=50, fingers=False),
]
BUILDS = [PLAIN, *SKELETONS, Figure(girth=1.8), Figure(head=2)]
WORDS = Vocabulary.load()
GESTURES = [name for name, gesture in WORDS.gestures.items() if any(gesture.arms)]
OFFERED = Arm(0.35, -0.3, 0.55, pitch=10, yaw=0, twist=0)
PALM_OUT = Arm(0.5, 0, 0.35, 90, 0, -90, 0, 0, 0, 0, 0, 0)

share, angle, distance = st.floats(0, 1), st.floats(-180, 180), st.floats(-1.5, 1.5)
near = st.tuples(st.floats(-0.4, 0.7), st.floats(-0.8, 0.7), st.floats(-0.3, 0.5))
any_arm = st.builds(
    lambda wrist, *others: Arm(*wrist, *others),
    near | st.tuples(distance, distance, distance),
    *[angle] * 3,
    *[share] * 7,
)
any_head = st.builds(Head, *[st.floats(-20, 20)] * 3)
quick = settings(max_examples=150, deadline=None, derandomize=True, phases=["generate"])


def test_the_wrist_goes_where_it_is_asked_and_the_sides_mirror_each_other(posed):
    body = posed(PLAIN, arms=Arms(OFFERED, OFFERED))
    wrist = (body.at("leftHand") - (0, 1.4, 0)) / ARM
    assert wrist == pytest.approx(OFFERED[:3], abs=0.05)
    for bone in ("LowerArm", "Hand", "ThumbDistal", "LittleDistal"):
        assert body.at("right" + bone) * (-1, 1, 1) == pytest.approx(
            body.at("left" + bone), abs=2e-3
        )


@pytest.mark.parametrize(
    ("turn", "fingers", "palm"),
    [
        ({"pitch": 0}, FORWARD, -LEFT),
        ({"pitch": 0, "twist": 80}, FORWARD, UP),
        ({"pitch": 0, "twist": -90}, FORWARD, -UP),
        ({"pitch": 0, "yaw": -60}, (-0.87, 0, 0.5), (-0.5, 0, -0.87)),
        ({"pitch": 75, "twist": -90}, (0, 0.97, 0.26), (0, -0.26, 0.97)),
    ],
)
def test_the_hand_turns_as_the_pose_says(posed, turn, fingers, palm):
    hand = posed(PLAIN, arms=Arms(OFFERED._replace(**turn))).turn("leftHand")
    assert hand @ LEFT @ fingers > 0.95
    assert hand @ -UP @ palm > 0.95


@pytest.mark.parametrize("figure", SKELETONS, ids=str)
@pytest.mark.parametrize("gesture", ["wave", "point_right", "shrug", "thumbs_up"])
def test_every_skeleton_makes_the_same_gesture(posed, figure, gesture):
    pose = replace(still(WORDS, gesture=gesture, phase=0.5), head=Head(20, 10, 5))
    expected, body = posed(PLAIN, pose), posed(figure, pose)
    for side, arm in zip(("left", "right"), pose.arms, strict=True):
        tips = [digit + "Distal" for digit in DIGITS if figure.fingers]
        for bone in ("LowerArm", "Hand", *tips) if arm != Arm() else ():
            assert body.at(side + bone) == pytest.approx(expected.at(side + bone), abs=0.025), bone
        assert arm == Arm() or degrees(body.turn(side + "Hand"), expected.turn(side + "Hand")) < 6


@pytest.mark.parametrize("figure", SKELETONS[:4], ids=str)
@pytest.mark.parametrize("digit", DIGITS)
def test_each_finger_curls_into_the_palm_by_itself(posed, figure, digit):
    flat, body = (
        posed(figure, arms=Arms(right=PALM_OUT._replace(**{digit.lower(): curl})))
        for curl in (0, 0.7)
    )
    for other in DIGITS:
        moved = body.at(f"right{other}Distal", True) - flat.at(f"right{other}Distal", True)
        assert (moved[2] > 0.02) if other == digit else (np.abs(moved).max() < 1e-3)


@pytest.mark.parametrize(
    "name",
    ["index_0{}_l", "CC_Base_L_Index{}", "DEF-f_index.0{}.L", "lIndex{}", "Bip01 L Finger1{0}_012"],
)
def test_fingers_are_found_under_common_names_or_by_the_mapping_file(save, name):
    def curls(path):
        pose, model = Pose(arms=Arms(PALM_OUT._replace(index=1))), load_model(path)
        body = Posed(PLAIN, model, pose)
        return body.along("leftIndexDistal") @ body.along("leftHand") < 0

    def named(pattern):
        builder = PLAIN.model()
        for number, joint in enumerate(JOINTS, 1):
            number = str(number - 1).strip("0") if "Bip" in pattern else number
            builder.json["nodes"][PLAIN.node("leftIndex" + joint)]["name"] = pattern.format(number)
        return save(builder)

    assert curls(named(name))
    unknown = named("Zeige{}")
    assert not curls(unknown)
    mapping_path(unknown).write_text("[bones]\nleftIndexProximal = 'Zeige1'")
    assert curls(unknown)


def test_inspect_says_what_the_arms_can_do(save):
    assert "left, with 5 jointed fingers" in describe(save(PLAIN.model()))
    assert "MISSING: gestures show" in describe(save(doll()))


def test_fingers_spread(posed):
    def width(spread):
        body = posed(PLAIN, arms=Arms(PALM_OUT._replace(spread=spread)))
        return body.at("leftLittleDistal", True)[0] - body.at("leftIndexDistal", True)[0]

    assert width(1) > width(0) + 0.03 > 0.06


@quick
@given(st.sampled_from(BUILDS), any_arm, any_arm, any_head, st.floats(-1, 1))
def test_no_hand_is_inside_the_body_or_the_head(posed, figure, left, right, head, shrug):
    assert posed(figure, arms=Arms(left, right), head=head, body=Body(shrug=shrug)).deepest() < 0.05


@quick
@given(st.sampled_from(BUILDS), any_arm)
def test_the_elbow_is_a_hinge_and_the_wrist_stays_within_range(posed, figure, arm):
    body = posed(figure, arms=Arms(arm))
    _, sideways, forward = body.along("leftLowerArm") @ body.turn("leftUpperArm")
    assert abs(sideways) < 0.2
    assert forward > 0.01
    assert body.along("leftLowerArm") @ body.along("leftHand") > 0.25
    # Skin pinches like a sweet wrapper where two bones that share it twist far apart.
    chain = ["leftLowerArm", *["leftTwist"] * figure.twist, "leftHand"]
    for parent, bone in zip(["leftUpperArm", *chain], chain, strict=False):
        own = body.turn(parent).T @ body.turn(bone)
        assert abs(np.degrees(np.arctan2(own[2, 1] - own[1, 2], own[1, 1] + own[2, 2]))) < 65


@settings(quick, max_examples=40)
@given(st.sampled_from(BUILDS), any_arm | st.just(Arm()), any_arm)
def test_no_bone_jumps_on_the_way_between_any_two_poses(posed, figure, start, end):
    def turns(t):
        arm = Arm(*(a + (b - a) * t for a, b in zip(start, end, strict=True)))
        return posed(figure, arms=Arms(arm)).moves[:, :3, :3]

    # A jump stays as large however closely it is looked at, and a quick movement does not.
    low, high = 0.0, 1.0
    for steps in (25, 5, 5, 5, 5):
        times = np.linspace(low, high, steps)
        path = np.array([turns(t) for t in times])
        changes = degrees(path[1:], path[:-1]).max(1)
        low, high = times[changes.argmax() :][:2]
    assert changes.max() < 2


@pytest.mark.parametrize("figure", [PLAIN, Figure(head=1.8)], ids=str)
@pytest.mark.parametrize("head", [Head(), Head(20, 15, 0)])
def test_a_hand_to_the_chin_finds_this_chin(posed, figure, head):
    body = posed(figure, replace(still(WORDS, gesture="hand_to_chin", phase=0.5), head=head))
    assert -0.45 < body.deepest() < 0.05
    assert max(body.at(f"right{digit}Distal")[1] for digit in DIGITS) == pytest.approx(
        1.5, abs=0.07
    )


def test_a_raised_hand_that_crosses_the_face_passes_below_the_mouth(posed):
    for out in np.linspace(0.5, -0.3, 17):
        body = posed(PLAIN, arms=Arms(right=PALM_OUT._replace(out=out, up=0.05)))
        for x, y, _ in (body.at(f"right{digit}Distal", end=True) for digit in DIGITS):
            assert abs(x) > 0.03 or y < 1.55


def test_a_model_with_no_hands_shows_the_rest_of_a_gesture(drawer):
    draw, wave = drawer(doll(), view="full"), still(WORDS, gesture="wave", phase=0.5)
    assert (draw(wave) == draw(replace(wave, arms=Arms()))).all()
    assert (draw(wave) != draw()).any()


@pytest.mark.parametrize("size", [(200, 200), (320, 180), (180, 320)])
@pytest.mark.parametrize("figure", [PLAIN, Figure("vrm0", head=1.6)], ids=str)
def test_the_default_view_shows_each_gesture_whole_and_the_mouth_clear(drawer, figure, size):
    draw = drawer(figure.model(), size=size)
    for gesture in GESTURES:
        for phase in (0.25, 0.5):
            pose = still(WORDS, gesture=gesture, phase=phase)
            # At rest a hand may show at the bottom of a tall frame.
            resting = draw(replace(pose, arms=Arms()))
            hands = mask(draw(pose), "arm") & ~mask(resting, "arm")
            assert hands.sum() > 40, gesture
            assert not (hands[0].any() or hands[:, [0, -1]].any()), gesture
            (top, left), (chin, right) = np.percentile(
                np.argwhere(mask(resting, "skin")), (0, 100), 0
            )
            rows = np.interp((0.65, 0.82), (0, 1), (top, chin)).astype(int)
            columns = np.interp((0.35, 0.65), (0, 1), (left, right)).astype(int)
            assert not hands[slice(*rows), slice(*columns)].any(), gesture


def test_a_rising_hand_is_drawn_from_the_moment_that_it_enters_the_frame(drawer, monkeypatch):
    culled = drawer(PLAIN.model(), size=(160, 160))
    monkeypatch.setattr("avatar.rigs.model.render.batches._MARGIN", 9)
    whole = drawer(PLAIN.model(), size=(160, 160))
    for up in np.linspace(-0.95, -0.3, 12):
        arm = Arm(0.35, up, 0.3, pitch=40)
        for arms in (Arms(arm), Arms(right=arm), Arms(arm, arm)):
            assert np.abs(culled(arms=arms).astype(int) - whole(arms=arms)).mean() < 0.01
