import os

import numpy as np
import pytest

from avatar import Face
from avatar.errors import AvatarError
from avatar.pose import Arm, Arms, Head
from avatar.rigs.maths import from_euler, from_quaternion
from avatar.rigs.quaternions import UNTURNED, X, Y, Z, about, inverse, product
from tests.conversation import avatar
from tests.rigs.model.figures import doll
from tests.rigs.model.humanoids import PLAIN, VRMA, Figure, animate, degrees, holding, playing

# From the T-pose, each against its parent and in the world's axes.
SALUTE = {
    "spine": about(X, 10),
    "chest": about(Y, 12),
    "neck": about(Z, 5),
    "head": about(Y, -20),
    "leftShoulder": about(Z, 8),
    "leftUpperArm": product(about(Y, -35), about(Z, -40), about(X, -50)),
    "leftLowerArm": product(about(Y, -80), about(X, 30)),
    "leftHand": product(about(X, 20), about(Z, 25)),
    "leftIndexProximal": about(Z, -60),
    "leftIndexIntermediate": about(Z, -70),
    "leftThumbIntermediate": about(Y, 30),
}


def nodding(**options):
    return animate(VRMA.skeleton(), VRMA, {"head": [UNTURNED, about(X, 40)]}, **options)


@pytest.fixture
def vocabulary(tmp_path):
    def written(clip, more=""):
        path = tmp_path / "words.toml"
        path.write_text(f"[gestures.greet]\nclip = '{clip}'\n{more}")
        return path

    return written


@pytest.mark.parametrize(
    "source", [VRMA, Figure("mixamo", scale=100), Figure("mixamo", droop=45)], ids=str
)
@pytest.mark.parametrize(
    "target", [PLAIN, Figure("vrm0"), Figure("biped", 40, twist=True)], ids=str
)
def test_a_clip_points_each_bone_the_same_way_on_any_skeleton(posed, save, source, target):
    lift = about(Z, source.droop)  # into the T-pose
    rotations = {
        bone: product(inverse(lift), rotation, lift) if bone.startswith("left") else rotation
        for bone, rotation in SALUTE.items()
    }
    rotations["leftShoulder"] = SALUTE["leftShoulder"]
    rotations["leftUpperArm"] = product(SALUTE["leftUpperArm"], lift)
    body = posed(target, clips=playing(save(holding(source, rotations))))
    expected = {None: UNTURNED}
    for bone, (parent, *_) in PLAIN.bones.items():
        expected[bone] = product(expected[parent], SALUTE.get(bone, UNTURNED))
    for bone in set(SALUTE) - {"leftShoulder", "leftLowerArm"} | {"leftIndexDistal"}:
        assert degrees(body.turn(bone), from_quaternion(expected[bone])) < 4, bone


def test_an_arm_that_the_clip_does_not_move_follows_the_pose(posed, save):
    arms = Arms(right=Arm(0.4, -0.3, 0.5, 20))
    clips = playing(save(holding(VRMA, {"leftUpperArm": about(Z, -30)})))
    body, without = posed(PLAIN, arms=arms, clips=clips), posed(PLAIN, arms=arms)
    assert body.at("rightHand") == pytest.approx(without.at("rightHand"), abs=1e-4)
    assert body.at("leftHand")[1] > without.at("leftHand")[1] + 0.2


def test_the_poses_own_head_movement_is_added(posed, save):
    body = posed(PLAIN, head=Head(pitch=10), clips=playing(save(nodding()), t=1))
    assert degrees(body.turn("head"), from_euler(pitch=-30)) < 0.1


@pytest.mark.parametrize(
    ("interpolation", "pitches"), [("LINEAR", (0, 10, 40)), ("STEP", (0, 0, 40))]
)
def test_keys_are_interpolated_and_held_beyond_their_ends(posed, save, interpolation, pitches):
    path = save(nodding(times=(1, 3), interpolation=interpolation))
    for t, pitch in zip((0.5, 1.5, 9), pitches, strict=True):
        assert (
            degrees(posed(PLAIN, clips=playing(path, t)).turn("head"), from_euler(0, -pitch)) < 0.1
        )


def test_a_cubic_spline_follows_its_tangents(posed, save):
    still = (0, 0, 0, 0)
    keys = {"head": [still, UNTURNED, (0.5, 0, 0, 0), still, UNTURNED, still]}
    path = save(animate(VRMA.skeleton(), VRMA, keys, (0, 2), interpolation="CUBICSPLINE"))
    # Halfway, the out-tangent counts for an eighth of the keys' distance in time.
    expected = from_quaternion((0.5 * 2 / 8, 0, 0, 1))
    assert degrees(posed(PLAIN, clips=playing(path, 1)).turn("head"), expected) < 0.1


def test_keys_of_opposite_sign_take_the_short_way(posed, save):
    keys = {"head": [UNTURNED, tuple(-part for part in about(X, 40))]}
    body = posed(PLAIN, clips=playing(save(animate(VRMA.skeleton(), VRMA, keys))))
    assert degrees(body.turn("head"), from_euler(pitch=-20)) < 0.1


def test_a_clip_fades_in_with_no_jump_and_keeps_out_of_a_larger_body(posed, save):
    stout = Figure(girth=1.8, head=1.5)
    hug = {"leftUpperArm": product(about(Y, -90), about(Z, -70)), "leftLowerArm": about(Y, -120)}
    path = save(holding(VRMA, hug))
    bodies = [posed(stout, clips=playing(path, weight=w)) for w in np.linspace(0, 1, 80)]
    turns = np.array([body.moves[:, :3, :3] for body in [posed(stout), *bodies]])
    assert degrees(turns[1:], turns[:-1]).max() < 7
    assert -0.3 < max(body.deepest() for body in bodies[20:]) < 0.05


def test_a_spin_neither_turns_the_face_away_nor_jumps(posed, save):
    keys = {"hips": [about(Y, angle) for angle in range(0, 361, 90)]}
    path = save(animate(VRMA.skeleton(), VRMA, keys, range(5)))
    heads = np.array([posed(PLAIN, clips=playing(path, t / 20)).turn("head") for t in range(81)])
    assert 20 < degrees(heads, np.eye(3)).max() < 31
    assert degrees(heads[1:], heads[:-1]).max() < 5


def test_a_gesture_plays_its_clip_for_as_long_as_it_lasts(vocabulary, tmp_path, monkeypatch):
    nodding(times=(0, 2.5)).save(tmp_path / "nod #1.vrma")
    monkeypatch.chdir(tmp_path.parent)
    face = Face(None, fps=10, vocabulary=vocabulary("nod #1.vrma").relative_to(tmp_path.parent))
    face.show(gesture="greet")
    assert sum(bool(face.frame().pose.clips) for _ in range(40)) in (24, 25)
    shorter = Face(None, vocabulary=vocabulary("nod #1.vrma", "duration_s = 1"))
    assert shorter.vocabulary.gestures["greet"].duration_s == 1


def test_the_lips_move_under_a_clip(drawer, save):
    draw, clips = drawer(doll({"jawOpen": "open"})), playing(save(nodding()), t=0.3)
    assert (draw(clips=clips) != draw()).any()
    assert (draw(clips=clips, visemes={"aa": 1.0}) != draw(clips=clips)).any()


def test_an_animation_is_chosen_by_name_and_a_changed_file_is_read_again(vocabulary, tmp_path):
    def seconds(clip):
        return Face(None, vocabulary=vocabulary(clip)).vocabulary.gestures["greet"].duration_s

    both = animate(nodding(name="Nod"), VRMA, {"head": [UNTURNED] * 2}, (0, 3), name="Stare")
    path = both.save(tmp_path / "clips.glb")
    assert [seconds("clips.glb" + name) for name in ("", "#Nod", "#Stare")] == [1, 1, 3]
    os.utime(nodding(times=(0, 2)).save(path), (1, 1))
    assert seconds("clips.glb") == 2


def edited(edit):
    builder = nodding()
    edit(builder.json, builder.json["animations"][0])
    return builder.glb()


def keyed(rotations, times):
    return animate(VRMA.skeleton(), VRMA, {"head": rotations}, times).glb()


BAD = {
    "not valid glTF": lambda: b"hello",
    "cut short": lambda: nodding().glb()[:-40],
    "no animation": lambda: VRMA.skeleton().glb(),
    "moves no humanoid": lambda: edited(lambda gltf, _: gltf.pop("extensions")),
    "node 999": lambda: edited(
        lambda gltf, _: gltf["extensions"]["VRMC_vrm_animation"]["humanoid"]["humanBones"].update(
            head={"node": 999}
        )
    ),
    "animation sampler 0": lambda: edited(lambda _, clip: clip.update(samplers=[])),
    "accessor 77": lambda: edited(lambda _, clip: clip["samplers"][0].update(output=77)),
    "interpolation": lambda: nodding(interpolation="BOUNCY").glb(),
    "no rotation for each keyframe": lambda: keyed([UNTURNED], (0, 1)),
    "out of order": lambda: keyed([UNTURNED] * 2, (1, 0)),
    "is no rotation": lambda: keyed([UNTURNED, (np.nan, 0, 0, 1)], (0, 1)),
    "limit is 60": lambda: keyed([UNTURNED] * 2, (0, 1e9)),
    "keyframes, and the limit": lambda: edited(
        lambda gltf, _: [entry.update(count=10**8, bufferView=None) for entry in gltf["accessors"]]
    ),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_clip_is_refused_at_load(vocabulary, tmp_path, cause):
    (tmp_path / "bad.vrma").write_bytes(BAD[cause]())
    with pytest.raises(AvatarError, match=rf"bad\.vrma.*{cause}"):
        Face(None, vocabulary=vocabulary("bad.vrma"))


@pytest.mark.parametrize(
    ("clip", "message"),
    [
        ("gone.vrma", "Cannot find the clip"),
        ("nod.glb#Bow", "Choose from 'Nod'"),
        ("nod.fbx", "must be .vrma, .glb or .gltf"),
    ],
)
def test_the_command_line_says_what_is_wrong_with_a_clips_name(vocabulary, tmp_path, clip, message):
    for name in ("nod.glb", "nod.fbx"):
        nodding(name="Nod").save(tmp_path / name)
    result = avatar("sheet", "--vocabulary", vocabulary(clip), "-o", tmp_path / "sheet.png")
    assert result.exit_code == 1
    assert message in result.output
