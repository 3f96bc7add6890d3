import numpy as np
import pytest

from avatar.pose import Body, Gaze, Head
from tests.rigs.model.figures import BONES, area, centre, doll, extent, mask, node_of, vrm0, vrm1

FORMATS = [doll, vrm0, vrm1]
OPTIONAL = ("neck", "jaw", "leftEye", "rightEye", "leftShoulder", "rightShoulder")


@pytest.mark.parametrize("make", FORMATS)
def test_every_format_faces_front_and_moves_the_same_way(drawer, make):
    draw = drawer(make())
    rest = draw()
    assert centre(rest, "left eye")[0] > centre(rest, "right eye")[0]

    def moved(part, **pose):
        return centre(draw(**pose), part) - centre(rest, part)

    assert moved("nose", head=Head(yaw=15))[0] > 8
    assert moved("nose", head=Head(pitch=15))[1] < -8
    assert moved("brow", head=Head(roll=15))[0] > 8
    assert moved("left eye", gaze=Gaze(yaw=25))[0] > 3
    assert moved("right eye", gaze=Gaze(pitch=25))[1] < -3
    assert moved("nose", body=Body(sway=5))[0] > 8
    assert moved("sleeve", body=Body(shrug=1))[1] < -5
    assert area(draw(body=Body(lean=1)), "skin") > 1.05 * area(rest, "skin")


def test_both_versions_of_vrm_give_the_same_picture(drawer):
    pose = {
        "head": Head(9, -7, 5),
        "gaze": Gaze(-12, 9),
        "visemes": {"aa": 1.0},
        "expressions": {"sad": 1},
    }
    old, new = (drawer(make())(**pose).astype(int) for make in (vrm0, vrm1))
    assert np.abs(old - new).mean() < 0.05


@pytest.mark.parametrize("make", FORMATS)
def test_a_t_pose_without_optional_bones_has_its_arms_down_and_its_face_framed(drawer, make):
    model = make(without=OPTIONAL)
    width, height = extent(drawer(model, view="full")(), "arm")
    assert height > 2 * width
    draw = drawer(model)
    across, down = centre(draw(), "skin") / 328
    assert across == pytest.approx(0.5, abs=0.02)
    assert 0.25 < down < 0.45
    top_of_arm = [np.argwhere(mask(draw(body=Body(shrug=s)), "arm"))[0, 0] for s in (0, 1)]
    assert top_of_arm[1] < top_of_arm[0] - 4


@pytest.mark.parametrize("size", [(328, 328), (200, 560), (560, 200)])
def test_views_get_wider_and_never_cut_the_head(drawer, size):
    pictures = [drawer(doll(), size=size, view=view)() for view in ("head", "bust", "full")]
    head, bust, full = (area(picture, "skin") for picture in pictures)
    assert head > bust > full > 0
    for picture in pictures:
        assert mask(picture, "skin")[2:-2, 2:-2].sum() == area(picture, "skin")
    assert not mask(pictures[2], "body")[-1].any()


@pytest.mark.parametrize(
    "names",
    [
        ("mixamorig:Head", "mixamorig:LeftArm"),
        ("mixamorig:Head_06", "mixamorig:LeftArm_09"),
        ("J_Bip_C_Head", "J_Bip_L_UpperArm"),
        ("CC_Base_Head", "CC_Base_L_Upperarm"),
        ("Bip01 Head", "Bip01 L UpperArm"),
        ("head", "upperarm_l"),
        ("DEF-spine.006", "DEF-upper_arm.L"),
    ],
)
def test_bones_are_found_under_common_names(drawer, caplog, names):
    model = doll(names=dict(zip(("head", "leftUpperArm"), names, strict=True)))
    width, height = extent(drawer(model, view="full")(), "arm")
    assert height > 2 * width
    assert "head bone" not in caplog.text


@pytest.mark.parametrize(
    "root",
    [{"rotation": [0, 1, 0, 0]}, {"rotation": [0.7071068, 0, 0, 0.7071068]}, {"scale": [100] * 3}],
    ids=["backwards", "Z up", "centimetres"],
)
def test_a_gltf_exported_another_way_looks_the_same(drawer, root):
    model = doll()
    model.add("nodes", {"children": [0], **root})
    pose = {"head": Head(10, 5, 5), "body": Body(lean=1)}
    assert np.abs(drawer(model)(**pose).astype(int) - drawer(doll())(**pose)).mean() < 0.1


def test_a_model_with_no_bones_nods_as_a_whole(drawer):
    draw = drawer(doll(without=BONES))
    assert centre(draw(head=Head(roll=8)), "skin")[0] > centre(draw(), "skin")[0] + 8


def test_a_face_with_no_skeleton_is_framed_and_grows_a_neck(drawer):
    model = doll({"jawOpen": "open"}, without=BONES)
    del model.json["nodes"][-1]["skin"]
    model.json["nodes"][-1]["name"] = "Head"
    draw = drawer(model)
    rest, turned = draw(), draw(head=Head(yaw=15))
    assert extent(rest, "skin")[1] > 120
    assert centre(turned, "nose")[0] > centre(rest, "nose")[0] + 8
    draw = drawer(model, view="full")
    feet = [mask(draw(head=Head(roll=roll)), "body")[280:].sum(0) for roll in (0, 15)]
    assert np.flatnonzero(feet[1]).mean() == pytest.approx(np.flatnonzero(feet[0]).mean(), abs=1)


def hair_offsets(draw, fps, seconds=2.5):
    """How far the hair is from where it comes to rest, after the head tips at time 0."""
    settled = centre(draw(t=-50, head=Head(roll=12)), "hair")[0]
    draw(t=0)
    times = np.arange(1, seconds * fps) / fps
    return [centre(draw(t=t, head=Head(roll=12)), "hair")[0] - settled for t in times]


@pytest.mark.parametrize("make", [vrm0, vrm1])
@pytest.mark.parametrize("fps", [15, 60])
def test_hair_lags_and_settles(drawer, make, fps):
    offsets = hair_offsets(drawer(make(), size=(120, 120)), fps, seconds=1.2)
    assert offsets[0] < -1
    assert abs(offsets[-1]) < 0.5


def test_hair_hangs_at_rest_after_a_jump_in_time(drawer):
    draw = drawer(vrm1())
    first = draw(t=5)
    swinging = draw(t=5.03, head=Head(roll=25))
    assert (draw(t=5.03, head=Head(roll=25)) == swinging).all()
    assert (draw(t=1) == first).all()


def test_hair_feels_no_inertia_from_its_centre(drawer):
    model = vrm1()
    model.json["extensions"]["VRMC_springBone"]["springs"][0]["center"] = node_of("head")
    assert np.abs(hair_offsets(drawer(model), 30, seconds=0.15)).max() < 0.5


def test_gravity_pulls_hair_and_a_collider_pushes_it(drawer):
    rest = centre(drawer(vrm1())(), "hair")[0]
    pulled, pushed, old = vrm1(), vrm1(), vrm0()
    springs = pulled.json["extensions"]["VRMC_springBone"]
    springs["springs"][0]["joints"][0] |= {"gravityPower": 0.3, "gravityDir": [1, 0, 0]}
    springs = pushed.json["extensions"]["VRMC_springBone"]
    capsule = {"offset": [0.1, 0.04, -0.2], "tail": [0.1, 0.04, 0.2], "radius": 0.12}
    springs["colliders"] = [{"node": node_of("head"), "shape": {"capsule": capsule}}]
    springs["colliderGroups"], springs["springs"][0]["colliderGroups"] = [{"colliders": [0]}], [0]
    springs = old.json["extensions"]["VRM"]["secondaryAnimation"]
    sphere = {"offset": {"x": -0.1, "y": 0.04}, "radius": 0.12}
    springs["colliderGroups"] = [{"node": node_of("head"), "colliders": [sphere]}]
    springs["boneGroups"][0]["colliderGroups"] = [0]
    for model in (pulled, pushed, old):
        assert centre(drawer(model)(), "hair")[0] > rest + 10


@pytest.mark.parametrize(
    ("constraint", "hangs"),
    [
        ({"aim": {"source": node_of("leftLowerArm"), "aimAxis": "PositiveX"}}, True),
        ({"rotation": {"source": node_of("leftUpperArm")}}, True),
        ({"rotation": {"source": node_of("leftUpperArm"), "weight": 0.1}}, False),
        ({"roll": {"source": node_of("leftUpperArm"), "rollAxis": "Z"}}, True),
        ({"roll": {"source": node_of("leftUpperArm"), "rollAxis": "X"}}, False),
    ],
)
def test_a_constrained_sleeve_comes_down_with_the_arm(drawer, constraint, hangs):
    model = vrm1()
    model.json["nodes"][node_of("sleeve")]["extensions"] = {
        "VRMC_node_constraint": {"constraint": constraint}
    }
    width, height = extent(drawer(model, view="full")(), "sleeve")
    assert (height > width) == hangs


def test_a_constraint_may_follow_one_that_comes_later_in_the_tree(drawer):
    def copying(source):
        return {"VRMC_node_constraint": {"constraint": {"rotation": {"source": source}}}}

    model = vrm1()
    relay = model.add("nodes", {"extensions": copying(node_of("leftUpperArm"))})
    model.json["nodes"][node_of("hairEnd")]["children"] = [relay]
    model.json["nodes"][node_of("sleeve")]["extensions"] = copying(relay)
    width, height = extent(drawer(model, view="full")(), "sleeve")
    assert height > width


@pytest.mark.parametrize(
    "shape",
    [
        {"sphere": {"offset": [0.1, 0.04, 0], "radius": 0.12}, "extensions": {}, "extras": "note"},
        {"capsule": {"offset": [-1, -0.4, 0], "radius": 0.22}},
    ],
    ids=["with extras", "a capsule that ends at its node"],
)
def test_collider_shapes_as_the_schema_allows_them(drawer, shape):
    model = vrm1()
    springs = model.json["extensions"]["VRMC_springBone"]
    springs["colliders"] = [{"node": node_of("head"), "shape": shape}]
    springs["colliderGroups"], springs["springs"][0]["colliderGroups"] = [{"colliders": [0]}], [0]
    assert centre(drawer(model)(), "hair")[0] > centre(drawer(vrm1())(), "hair")[0] + 10


def test_a_lone_joint_of_vrm_1_is_only_a_tail(drawer):
    model = vrm1()
    del model.json["extensions"]["VRMC_springBone"]["springs"][0]["joints"][1]
    assert np.abs(hair_offsets(drawer(model), 30, seconds=0.15)).max() < 0.5
