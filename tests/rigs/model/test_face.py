import unicodedata

import numpy as np
import pytest

from avatar.engine.motion.stills import still
from avatar.errors import AvatarError
from avatar.pose import VISEMES, Gaze
from avatar.rigs.model.model import load_model
from avatar.vocabulary import Vocabulary
from tests.rigs.model.figures import (
    BONES,
    PRESETS,
    area,
    centre,
    doll,
    extent,
    material_of,
    presets_of,
    vrm0,
    vrm1,
)  # fmt: skip

VOCABULARY = Vocabulary.load()
SHUT = {"eyeBlinkLeft": 1.0, "eyeBlinkRight": 1.0}
BLINKS = {"eyeBlinkLeft": "left blink", "eyeBlinkRight": "right blink"}
ARKIT = {"jawOpen": "open", "mouthPucker": "round", "mouthSmile": "smile", "browInnerUp": "brow"}
OCULUS = {f"viseme_{v}": "open" if v == "aa" else "smile" if v == "PP" else "wide" for v in VISEMES}
SCHEMES = {
    "ARKit": (ARKIT | BLINKS, "ARKit shapes"),
    "Oculus": (OCULUS | ARKIT | BLINKS, "Oculus visemes"),
    "VRChat": (
        {name.replace("viseme_", "vrc.v_").lower(): move for name, move in OCULUS.items()}
        | {"vrc.blink_left": "left blink", "vrc.blink_right": "right blink"},
        "Oculus visemes",
    ),
    "Character Creator": (
        {
            "Jaw_Open": "open",
            "Mouth_Funnel": "round",
            "Eye_Blink_L": "left blink",
            "Eye_Blink_R": "right blink",
        },
        "ARKit shapes",
    ),
    "Maya": (
        {
            "blendShape1.jawOpen": "open",
            "blendShape1.mouthFunnel": "round",
            "blendShape1.eyeBlink_L": "blink",
        },
        "ARKit shapes",
    ),
    "Rocketbox": (
        {"AK_25_JawOpen": "open", "AK_32_MouthFunnel": "round", "AK_09_EyeBlinkLeft": "blink"},
        "ARKit shapes",
    ),
    "VRoid": (
        {"Face.M_F00_000_00_Fcl_MTH_A": "open", "Fcl_MTH_U": "round", "Fcl_EYE_Close": "blink"},
        "vowels aa, ou",
    ),
    "MMD": ({"あ": "open", "い": "wide", "まばたき": "blink"}, "vowels aa, ih"),
    "Autodesk": (
        {f"h_expressions.{n}_h": "open" for n in ("AE_AA", "AO_a")}
        | {"t_AO_a_h": "wide", "LeyeClose_h": "left blink", "ReyeClose_h": "right blink"},
        "vowels aa",
    ),
    "Character Creator, direct": (
        {"Ah": "open", "B_M_P": "smile", "W_OO": "round", "Eye_Blink": "blink"},
        "vowels aa, ou",
    ),
    "a jaw": ({"MouthOpen": "open", "EyesClosed": "blink"}, "a jaw morph opens with speech"),
}


def height(pixels, part="mouth"):
    return extent(pixels, part)[1]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_naming_schemes_speak_and_blink(drawer, save, scheme):
    morphs, how = SCHEMES[scheme]
    path = save(doll(morphs))
    assert load_model(path).features["visemes"].how.startswith(how)
    draw = drawer(path)
    assert height(draw(visemes={"aa": 1.0})) > height(draw()) + 8
    assert height(draw(visemes={"PP": 1.0})) <= height(draw())
    assert area(draw(blendshapes=SHUT), "left eye") + area(draw(blendshapes=SHUT), "right eye") == 0


def test_a_mouth_that_is_open_at_rest_shuts_on_m_b_and_p(drawer):
    model = vrm1()
    corners = [[x, y, 0.09] for y in (1.52, 1.55) for x in (-0.04, -0.001, 0.001, 0.04)]
    points = np.float32(corners)
    mouth = model.primitive(points, material_of("mouth"))
    del mouth["attributes"]["TEXCOORD_0"]
    mouth["indices"] = model.accessor(
        np.uint16([[n, n + 1, n + 5, n, n + 5, n + 4] for n in range(3)]).ravel()
    )
    spread = (points - [0, 1.535, 0.09]).astype(np.float32)
    factors = {"ih": 0.3, "ou": -0.3}
    mouth["targets"] = [{"POSITION": model.accessor(spread * factors.get(n, 0))} for n in PRESETS]
    model.json["meshes"][0]["primitives"][material_of("mouth")] = mouth
    draw = drawer(model)
    assert area(draw(visemes={"PP": 1.0}), "mouth") < 0.3 * area(draw(), "mouth")


def test_a_blink_for_both_eyes_can_wink(drawer):
    winking = drawer(vrm1())(blendshapes={"eyeBlinkLeft": 1.0})
    assert area(winking, "left eye") == 0 < area(winking, "right eye")


def test_with_no_morphs_a_jaw_bone_speaks_and_with_no_jaw_the_head(drawer):
    draw = drawer(doll())
    assert centre(draw(visemes={"aa": 1.0}), "mouth")[1] > centre(draw(), "mouth")[1] + 5
    assert centre(draw(visemes={"aa": 1.0}), "nose") == pytest.approx(centre(draw(), "nose"))
    draw = drawer(doll(without=["jaw"]))
    assert abs(centre(draw(visemes={"aa": 1.0}), "nose")[1] - centre(draw(), "nose")[1]) > 3


@pytest.mark.parametrize(
    ("morphs", "missing"),
    [
        (OCULUS | ARKIT | BLINKS, []),
        (OCULUS | ARKIT, ["no blinks (the eyes stay open)"]),
        (OCULUS | ARKIT | {"eyeSquint": "blink"}, ["no blinks (the eyes squint)"]),
        (ARKIT, ["no blinks (the eyes stay open)", "no visemes (ARKit shapes"]),
        ({}, ["no visemes (a jaw bone opens", "no blinks (", "no expressions (the head and body"]),
    ],
)
def test_one_message_names_what_is_missing_and_what_is_used_instead(
    drawer, caplog, morphs, missing
):
    drawer(doll(morphs))(visemes={"aa": 1.0})
    assert len(caplog.records) == bool(missing)
    assert caplog.text.count(" (") == len(missing)
    assert all(words in caplog.text for words in missing)


@pytest.mark.parametrize(
    "model", [doll(ARKIT | BLINKS), vrm0(), doll(without=BONES)], ids=["ARKit", "VRM", "bare"]
)
def test_every_expression_and_gesture_shows(drawer, model):
    draw = drawer(model, size=(100, 100))
    rest = draw().astype(int)
    poses = {name: still(VOCABULARY, name) for name in list(VOCABULARY.expressions)[1:]}
    poses |= {
        name: still(VOCABULARY, gesture=name, phase=0.25) for name in list(VOCABULARY.gestures)[1:]
    }
    assert [name for name, pose in poses.items() if np.abs(draw(pose) - rest).max() < 25] == []


def test_presets_show_every_expression_even_a_users_own(drawer):
    draw = drawer(vrm1())
    rest = draw()
    for name in list(VOCABULARY.expressions)[1:]:
        assert (draw(expressions={name: 1.0}) != rest).any(), name
    proud = draw(expressions={"proud": 1.0}, blendshapes={"mouthSmileLeft": 0.5})
    assert (proud == draw(expressions={"happy": 1.0})).all()


@pytest.mark.parametrize("override", ["none", "block", "blend"])
def test_speech_goes_on_through_an_emotion(drawer, override):
    model = vrm1()
    presets_of(model)["happy"]["overrideMouth"] = override
    draw, happy = drawer(model), {"happy": 1.0}
    assert height(draw(expressions=happy)) > height(draw()) + 8
    assert height(draw(expressions=happy, visemes={"PP": 1.0})) == height(draw(visemes={"PP": 1.0}))
    speaking = draw(expressions=happy, visemes={"aa": 1.0})
    assert 1 <= height(speaking) / height(draw(visemes={"aa": 1.0})) < 1.2
    assert centre(speaking, "brow")[1] < centre(draw(), "brow")[1] - 8


def test_lids_under_an_emotion_blink_and_never_pass_shut(drawer):
    model = vrm1()
    model.json["materials"][material_of("left eye")]["doubleSided"] = True
    draw = drawer(model)
    areas = [
        area(draw(expressions={"happy": 1.0}, blendshapes=dict.fromkeys(SHUT, closed)), "left eye")
        for closed in (0, 0.5, 0.8, 1)
    ]
    assert area(draw(), "left eye") > areas[0] > areas[1] > areas[2] > areas[3] == 0


@pytest.mark.parametrize(("override", "left"), [("none", 1), ("blend", 0.6), ("block", 0)])
def test_an_emotion_overrides_blinks_and_gaze(drawer, override, left):
    model = vrm1()
    presets_of(model)["sad"] |= {"overrideBlink": override, "overrideLookAt": override}
    draw, sad = drawer(model), {"sad": 0.4}
    blinking = area(draw(expressions=sad, blendshapes=SHUT), "left eye") / area(draw(), "left eye")
    assert blinking == pytest.approx(1 - left, abs=0.08)
    glance = centre(draw(expressions=sad, gaze=Gaze(20)), "left eye")
    assert glance == pytest.approx(centre(draw(gaze=Gaze(20 * left)), "left eye"), abs=0.6)


def test_binary_expressions_are_on_or_off_and_still_speak(drawer):
    model = vrm1()
    for preset in presets_of(model).values():
        preset["isBinary"] = True
    draw = drawer(model)
    assert (draw(expressions={"sad": 0.4}) == draw()).all()
    assert (draw(expressions={"sad": 0.6}) == draw(expressions={"sad": 1.0})).all()
    assert (draw(visemes={"aa": 0.35, "oh": 0.3, "sil": 0.35}) == draw(visemes={"aa": 1.0})).all()


def test_gaze_by_expression(drawer):
    model = vrm1()
    model.json["extensions"]["VRMC_vrm"]["lookAt"] = {"type": "expression"}
    draw = drawer(model)
    assert centre(draw(gaze=Gaze(30)), "left eye")[0] > centre(draw(), "left eye")[0] + 5
    assert (draw(gaze=Gaze(-30)) == draw()).all()


@pytest.mark.parametrize("make", [vrm0, vrm1])
def test_expressions_change_colours_and_move_textures(drawer, make):
    model, body, skin = make(), material_of("body"), material_of("skin")
    tiles = np.kron([[(255, 255, 255)] * 2, [(255, 0, 0)] * 2], np.ones((8, 8, 1)))
    upper_half = {"extensions": {"KHR_texture_transform": {"scale": [1, 0.5]}}}
    model.json["materials"][body]["pbrMetallicRoughness"]["baseColorTexture"] = (
        model.texture(tiles) | upper_half
    )
    if make is vrm1:
        presets_of(model)["sad"] |= {
            "materialColorBinds": [
                {"material": skin, "type": "color", "targetValue": [0, 1, 0, 1]}
            ],
            "textureTransformBinds": [{"material": body, "offset": [0, 0.5], "scale": [1, 0.5]}],
        }
    else:
        groups = model.json["extensions"]["VRM"]["blendShapeMaster"]["blendShapeGroups"]
        groups[list(PRESETS).index("sad")]["materialValues"] = [
            {"materialName": "skin", "propertyName": "_Color", "targetValue": [0, 1, 0, 1]},
            {"materialName": "body", "propertyName": "_MainTex_ST", "targetValue": [1, 0.5, 0, 0]},
        ]
    draw = drawer(model)
    rest, sad = draw(), draw(expressions={"sad": 1.0})
    assert area(sad, "brow") > 0.9 * area(rest, "skin") > 1000
    assert area(sad, "nose") > 0.9 * area(rest, "body") > 1000
    assert (draw() == rest).all()


def test_perfect_sync_expressions_are_arkit_shapes(save):
    model = vrm1()
    presets = presets_of(model)
    custom = {"JawOpen": presets["aa"], "MouthPucker": presets["ou"], "BrowInnerUp": presets["sad"]}
    model.json["extensions"]["VRMC_vrm"]["expressions"]["custom"] = custom | {
        "MouthSmileLeft": presets["ih"]
    }
    features = load_model(save(model)).features
    assert features["visemes"].how == "ARKit shapes form them"
    assert features["expressions"].how == "ARKit shapes"


def test_vroids_parts_of_emotions_stand_in_for_arkit_shapes(drawer):
    draw = drawer(doll({"Fcl_MTH_Fun": "smile", "Fcl_BRW_Sorrow": "brow", "Fcl_ALL_Joy": "laugh"}))
    lopsided = draw(blendshapes={"mouthSmileLeft": 1.0})
    assert centre(lopsided, "mouth")[0] > centre(draw(), "mouth")[0] + 4
    assert centre(draw(blendshapes={"browInnerUp": 1.0}), "brow")[1] < centre(draw(), "brow")[1] - 8


MAPPING = """
turn = 180
[bones]
head = "Kopf"
[visemes]
aa = "Mund auf"
[shapes]
eyeBlink = { "Lid L" = 1, "Lid R" = 1 }
[expressions]
thinking = "Grübeln"
"""


@pytest.fixture
def foreign(save):
    morphs = {"Mund auf": "open", "Lid L": "left blink", "Lid R": "right blink", "Grübeln": "brow"}
    without = [bone for bone in BONES if bone != "head"]
    return save(doll(morphs, without, turn=(-1, 1, -1), names={"head": "Kopf"}))


def test_a_mapping_file_names_the_rest(drawer, foreign):
    text = unicodedata.normalize("NFD", MAPPING)
    foreign.with_suffix(".glb.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    draw = drawer(foreign)
    assert height(draw(visemes={"aa": 1.0})) > height(draw()) + 8
    assert area(draw(blendshapes=SHUT), "left eye") == 0
    assert centre(draw(expressions={"thinking": 1.0}), "brow")[1] < centre(draw(), "brow")[1] - 8


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('"Mund auf"', '"Mund_auf"', "not a morph target of the model. Did you mean 'Mund auf'"),
        ("eyeBlink", "eyeblink", "not an ARKit shape. Did you mean 'eyeBlink'"),
        ("Kopf", "Haupt", "not a node of the model"),
        ("[visemes]", "[viseme]", "viseme: Extra inputs"),
    ],
)
def test_a_mistake_in_a_mapping_file_is_named(foreign, right, wrong, message):
    foreign.with_suffix(".glb.toml").write_text(MAPPING.replace(right, wrong), encoding="utf-8")
    with pytest.raises(AvatarError, match=message):
        load_model(foreign)


@pytest.mark.parametrize("prefix", ["V_", ""])
def test_a_jaw_bone_drops_where_morphs_shape_only_the_lips(drawer, prefix):
    lips = {prefix + name: "smile" for name in ("Open", "Tight_O", "Wide", "Explosive")}
    draw = drawer(doll(lips, names={"jaw": "CC_Base_JawRoot"}))
    rest = centre(draw(), "mouth")[1]
    assert centre(draw(visemes={"aa": 1.0}), "mouth")[1] > rest + 5
    assert centre(draw(blendshapes={"jawOpen": 1.0}), "mouth")[1] > rest + 5
    assert centre(draw(visemes={"PP": 1.0}), "mouth")[1] == pytest.approx(rest, abs=0.5)
    assert area(draw(visemes={"PP": 1.0}), "mouth") > 1.3 * area(draw(), "mouth")


def test_a_jaw_that_morphs_lower_is_not_lowered_twice(drawer):
    with_bone, without = (drawer(doll(ARKIT, without=bones)) for bones in ([], ["jaw"]))
    assert (with_bone(visemes={"aa": 1.0}) == without(visemes={"aa": 1.0})).all()


def test_morph_names_are_found_on_accessors(save):
    model = doll(ARKIT)
    mesh = model.json["meshes"][0]
    names = mesh.pop("extras")["targetNames"]
    for target, name in zip(mesh["primitives"][2]["targets"], names, strict=True):
        model.json["accessors"][target["POSITION"]]["name"] = name
    assert load_model(save(model)).morph_names == names


@pytest.mark.parametrize("turn", [(1, 1, 1), (-1, 1, -1)], ids=["front", "back"])
@pytest.mark.parametrize(
    ("mirrored", "without"),
    [
        (("Eye",), ["leftUpperArm"]),
        (("Eye", "Arm", "Shoulder"), []),
        (("Arm", "Shoulder"), ["leftEye", "rightEye"]),
    ],
)
def test_bones_named_from_the_viewers_side_change_nothing(drawer, turn, mirrored, without):
    other = {"left": "right", "righ": "left"}
    names = {
        bone: BONES[other[bone[:4]] + bone.removeprefix("left").removeprefix("right")][0]
        for bone in BONES
        if bone.endswith(mirrored)
    }
    named, right = (drawer(doll(ARKIT, without, turn, n)) for n in (names, None))
    for part in ("nose", "left eye"):
        assert centre(named(), part) == pytest.approx(centre(right(), part), abs=1)
    assert area(named(), "nose") == area(right(), "nose") > 0
