"""What authors and exporters call their morph targets."""

import re
import unicodedata

from avatar.pose import BLENDSHAPES, VISEMES

# Shapes that a model may have as one morph for both sides of the face.
STEMS = tuple(
    name.removesuffix("Left")
    for name in BLENDSHAPES
    if name.endswith("Left") and name not in ("jawLeft", "mouthLeft")
)
LOOKS = ("lookLeft", "lookRight", "lookUp", "lookDown")
SHAPES = (*BLENDSHAPES, *STEMS, *LOOKS)
EMOTIONS = ("happy", "angry", "sad", "relaxed", "surprised")
VRM_PRESETS = {
    "ee": "E",
    "blink": "eyeBlink",
    "blinkLeft": "eyeBlinkLeft",
    "blinkRight": "eyeBlinkRight",
}

# Other names for a control, best first: Oculus, VRChat, VRoid, MMD, Character Creator, Mixamo, Daz.
_ALIASES = {
    "aa": "visemea fclmtha あ a ah moutha",
    "E": "visemeee fclmthe え ee eh mouthe",
    "ih": "visemei fclmthi い i mouthi",
    "oh": "visemeo fclmtho お o moutho",
    "ou": "visemeu fclmthu う u uu oo mouthu",
    "jawOpen": "mouthopen openmouth jawdrop mouthopened talk",
    "eyeBlink": "blink eyesclosed eyeclosed eyeclose eyesblink closeeyes fcleyeclose まばたき",
    "eyeWide": "eyeswide びっくり",
    "eyeSquint": "squint eyessquint",
    "browDown": "browdrop browsdown",
    "browOuterUp": "browraiseouter browsup",
    "browInnerUp": "browraiseinner browraiseinnerleft browraiseinnerright",
    "cheekSquint": "cheekraise",
    "mouthSmile": "smile にっこり",
    "mouthFrown": "frown",
    "mouthPucker": "pucker mouthwhistlenarrowadjust vtighto",
    "mouthFunnel": "funnel",
    "mouthLowerDown": "mouthdownlower lowerlipdown",
    "mouthUpperUp": "mouthupupper upperlipup",
    "happy": "joy fclalljoy",
    "angry": "anger fclallangry",
    "sad": "sorrow fclallsorrow",
    "relaxed": "fun fclallfun",
    "surprised": "surprise fclallsurprised",
}

# VRoid's and MMD's parts of emotions, which together can substitute for ARKit's shapes.
SUBSTITUTES = {
    "browInnerUp": {"fclbrwsorrow": 1.0, "困る": 0.9},
    "browDown": {"fclbrwangry": 1.0, "怒り": 0.9},
    "browOuterUp": {"fclbrwsurprised": 1.0, "上": 1.0},
    "eyeWide": {"fcleyesurprised": 0.75},
    "eyeSquint": {"fcleyefun": 0.6, "笑い": 0.3},
    "cheekSquint": {"fcleyejoy": 0.3},
    "mouthSmile": {"fclmthfun": 1.25, "にやり": 1.0},
    "mouthFrown": {"fclmthangry": 1.0, "口角下げ": 1.0},
    "mouthPress": {"fclmthsmall": 0.3},
    "mouthStretch": {"fclmthlarge": 0.4},
}

_SIDE = re.compile(r"[._ -](l|r)$")
_PREFIX = re.compile(r"^.*(?=fcl_)|^.*[.:](?=.)")
_NUMBERING = re.compile(r"^((ak|aa_vi|a)_?\d+_|facs_(bs|jnt|ctrl)_|ectrlv?)|_div2$")


def plain(name: str) -> str:
    """`Face.Eye_Blink_L` and `eyeBlinkLeft` both give `eyeblinkleft`."""
    name = unicodedata.normalize("NFKC", name[:200]).lower().strip()
    name = _SIDE.sub(lambda side: "left" if side[1] == "l" else "right", name)
    return re.sub(r"[\W_]", "", _NUMBERING.sub("", _PREFIX.sub("", name)))


def spellings(control: str) -> list[str]:
    """The plain names that a control goes by, best first."""
    own = control.lower()
    names = [f"viseme{own}", f"v{own}", own] if control in VISEMES else [own]
    names += _ALIASES.get(control, "").split()
    for side in ("Left", "Right"):
        if (stem := control.removesuffix(side)) in STEMS and stem != control:
            names += [name + side.lower() for name in _ALIASES.get(stem, "").split()]
    return names
