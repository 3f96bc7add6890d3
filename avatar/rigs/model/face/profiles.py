"""Character generators whose morphs must be mixed to make a viseme or an ARKit shape.

Names are as `names.plain` gives them.
"""

from collections.abc import Collection, Iterable

from avatar.pose import VISEMES, Pose

Profile = dict[str, dict[str, float]]  # control: the weight of each morph

# Autodesk Character Generator, which made the VALID library. Its morphs are at their extremes.
_AUTODESK_CENTRAL: Profile = {
    "PP": {"mpbup": 0.9, "mpbdown": 0.8, "mpb": 1.0},
    "FF": {"fv": 1.15},
    "TH": {"tdi": 0.5, "kg": 0.4, "outmiddletg": 0.35},
    "DD": {"tdi": 0.6, "kg": 0.35},
    "kk": {"kg": 0.7, "hest": 0.3},
    "CH": {"shch": 1.0},
    "SS": {"s": 1.0, "tdi": 0.3},
    "nn": {"tdi": 0.35, "kg": 0.45},
    "RR": {"axe": 0.7, "uwu": 0.3},
    "aa": {"aoa": 0.5, "aeaa": 0.1},
    "E": {"hest": 0.55, "aoa": 0.2},
    "ih": {"tdi": 0.65, "hest": 0.15},
    "oh": {"uhoo": 0.75, "aeaa": 0.15},
    "ou": {"uwu": 0.9},
    "jawOpen": {"mouthopen": 1.0},
    "jawForward": {"jawfront": 1.0},
    "jawLeft": {"ljaw": 1.0},
    "jawRight": {"rjaw": 1.0},
    "mouthFunnel": {"axe": 0.8},
    "mouthPucker": {"kiss": 1.0},
    "mouthRollUpper": {"mpbup": 1.0},
    "mouthRollLower": {"mpbdown": 1.0},
    "mouthShrugLower": {"chin": 1.0},
    "cheekPuff": {"lblow": 1.0, "rblow": 1.0},
    "browInnerUp": {"lbrowup": 0.7, "rbrowup": 0.7, "lsad": 0.6, "rsad": 0.6},
}
_AUTODESK_SIDED: Profile = {  # ? stands for l or r
    "eyeBlink": {"?eyeclose": 1.0},
    "eyeWide": {"?eyeopen": 1.0},
    "eyeSquint": {"?lowlid": 0.6, "?squint": 0.15},
    "cheekSquint": {"?lowlid": 0.4},
    "browDown": {"?browdown": 1.0, "??browdown": 0.5},
    "browOuterUp": {"??browup": 1.0, "?browup": 0.4},
    "noseSneer": {"?disgust": 0.6, "?nostril": 0.5},
    "mouthSmile": {"?smileclose": 1.0, "?smileopen": 0.22},
    "mouthFrown": {"?mouthsad": 0.9},
    "mouthDimple": {"?lipcorner": 1.0},
    "mouthStretch": {"?lipside": 1.0},
    "mouthUpperUp": {"?lipup": 0.6},
    "mouthLowerDown": {"?lipdown": 0.8},
}

# Reallusion's Character Creator. These shape the lips alone: its jaw is a bone.
_REALLUSION_PAIRS: Profile = {
    "PP": {"explosive": 1.15},
    "FF": {"dentallip": 1.15},
    "TH": {"lipopen": 0.6, "tongueout": 0.6},
    "DD": {"lipopen": 0.6, "wide": 0.2, "tongueup": 0.6},
    "kk": {"lipopen": 0.5, "wide": 0.3},
    "CH": {"affricate": 1.2},
    "SS": {"wide": 0.5, "affricate": 0.5},
    "nn": {"lipopen": 0.5, "tongueup": 0.6},
    "RR": {"tight": 0.6, "affricate": 0.3},
    "aa": {"open": 0.7, "lipopen": 0.3},
    "E": {"wide": 0.6, "open": 0.35, "lipopen": 0.3},
    "ih": {"wide": 0.7, "lipopen": 0.4},
    "oh": {"tighto": 0.7, "open": 0.4},
    "ou": {"tighto": 0.9, "tight": 0.3},
}
_REALLUSION_DIRECT = {
    "PP": "bmp", "FF": "fv", "TH": "th", "DD": "tldn", "kk": "kghng", "CH": "chj", "SS": "sz",
    "nn": "tldn", "RR": "r", "aa": "ah", "E": "ae", "ih": "ih", "oh": "oh", "ou": "woo",
}  # fmt: skip
_REALLUSION_JAW = 0.7  # of Jaw_Open, which corrects the skin as the bone turns


def _spelled(profile: Profile, forms: Iterable[str]) -> Profile:
    return {
        control: {form.format(name): weight for name, weight in recipe.items() for form in forms}
        for control, recipe in profile.items()
    }


def _autodesk() -> Profile:
    sided = {
        stem + side: {name.replace("?", side[0].lower()): w for name, w in recipe.items()}
        for stem, recipe in _AUTODESK_SIDED.items()
        for side in ("Left", "Right")
    }
    return _spelled(_AUTODESK_CENTRAL | sided, ("{}h", "t{}h"))  # the face's, and the teeth's


def _reallusion() -> Profile:
    lips = _spelled(_REALLUSION_PAIRS, ("v{}", "{}"))  # versions 4 and 3
    jaw = {viseme: Pose(visemes={viseme: 1.0}).arkit().get("jawOpen", 0) for viseme in VISEMES}
    return {v: recipe | {"jawopen": _REALLUSION_JAW * jaw[v]} for v, recipe in lips.items()}


def find_profile(names: Collection[str]) -> Profile:
    """The recipes for a model that has these morphs. Most models need none."""
    if "aeaah" in names:
        return _autodesk()
    if "visemeaa" in names:  # added for TalkingHead and the like, and made for the purpose
        return {}
    if "bmp" in names and "woo" in names:
        return {viseme: {name: 1.0} for viseme, name in _REALLUSION_DIRECT.items()}
    if any(f"{v}explosive" in names and f"{v}tighto" in names for v in ("v", "")):
        return _reallusion()
    return {}
