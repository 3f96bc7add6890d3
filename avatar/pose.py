"""The pose: all that a rig or an output knows about the face and body.

Left and right are the character's own, as in ARKit. Angles are degrees: positive yaw turns to the
character's left (the viewer's right), positive pitch looks up, and positive roll tips the crown
to the character's left.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

VISEMES = (
    "sil", "PP", "FF", "TH", "DD", "kk", "CH", "SS", "nn", "RR", "aa", "E", "ih", "oh", "ou",
)  # fmt: skip

# In the order of Live Link Face's columns.
BLENDSHAPES = (
    "eyeBlinkLeft", "eyeLookDownLeft", "eyeLookInLeft", "eyeLookOutLeft", "eyeLookUpLeft",
    "eyeSquintLeft", "eyeWideLeft",
    "eyeBlinkRight", "eyeLookDownRight", "eyeLookInRight", "eyeLookOutRight", "eyeLookUpRight",
    "eyeSquintRight", "eyeWideRight",
    "jawForward", "jawRight", "jawLeft", "jawOpen",
    "mouthClose", "mouthFunnel", "mouthPucker", "mouthRight", "mouthLeft",
    "mouthSmileLeft", "mouthSmileRight", "mouthFrownLeft", "mouthFrownRight",
    "mouthDimpleLeft", "mouthDimpleRight", "mouthStretchLeft", "mouthStretchRight",
    "mouthRollLower", "mouthRollUpper", "mouthShrugLower", "mouthShrugUpper",
    "mouthPressLeft", "mouthPressRight", "mouthLowerDownLeft", "mouthLowerDownRight",
    "mouthUpperUpLeft", "mouthUpperUpRight",
    "browDownLeft", "browDownRight", "browInnerUp", "browOuterUpLeft", "browOuterUpRight",
    "cheekPuff", "cheekSquintLeft", "cheekSquintRight", "noseSneerLeft", "noseSneerRight",
    "tongueOut",
)  # fmt: skip

# The gaze, in degrees, at which an eyeLook* shape reaches 1.
FULL_GAZE_DEGREES = 30.0


class Head(NamedTuple):
    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0


class Gaze(NamedTuple):
    """Where the eyes point, relative to the head. The eyeLook* shapes say the same."""

    yaw: float = 0.0
    pitch: float = 0.0


class Body(NamedTuple):
    lean: float = 0.0  # -1 drawn back, 1 leaning in
    shrug: float = 0.0  # -1 slumped, 1 shoulders raised
    breath: float = 0.0  # 0 breathed out, 1 breathed in
    sway: float = 0.0  # degrees of roll at the waist


class Arm(NamedTuple):
    """One arm, in the chest's own space. The two sides mirror each other. The default hangs.

    The wrist is placed in arm lengths (shoulder to wrist) from the point between the shoulder
    joints. The hand starts as for a handshake (fingers forward, thumb up), and is turned by
    `twist`, then `yaw`, then `pitch`, about the chest's axes.
    """

    out: float = 0.36  # towards the arm's own side; a shoulder is at about 0.29
    up: float = -0.97
    forward: float = 0.08
    pitch: float = -85.0  # 90 points the fingers up
    yaw: float = 0.0  # 90 points them out to the arm's own side
    twist: float = 0.0  # 90 turns the palm up, -90 down
    thumb: float = 0.25  # each finger's curl: 0 straight, 1 as in a fist
    index: float = 0.15  # type: ignore[assignment]
    middle: float = 0.2
    ring: float = 0.25
    little: float = 0.3
    spread: float = 0.2  # 0 fingers and thumb together, 1 fanned out
    chin: float = 0.0  # 1 moves the wrist by as much as this character's chin is away from CHIN


class Arms(NamedTuple):
    left: Arm = Arm()
    right: Arm = Arm()


CHIN = (0.0, 0.26, 0.17)  # a typical chin's out, up and forward


class Clip(NamedTuple):
    """An animation file that a gesture plays on 3D models."""

    path: str
    t: float  # seconds into it
    weight: float


class Weights(dict[str, float]):
    """A dict that cannot be changed. Unlike a mapping proxy, it pickles and is valid JSON."""

    __slots__ = ()

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("A pose cannot be changed. Make another with dataclasses.replace().")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, float]]]:
        return Weights, (dict(self),)

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


@dataclass(frozen=True, slots=True)
class Pose:
    """The face at time `t`. Weights lie in 0..1, and zero weights are left out.

    Speech lives in `visemes` alone, whose weights sum to 1. `blendshapes` hold the expression,
    blinks and gaze. `expressions` names what the blend shapes show, for rigs with whole-face
    presets. `gesture` is the decided gesture that is playing.
    """

    t: float = 0.0
    visemes: Mapping[str, float] = field(default_factory=lambda: {"sil": 1.0})
    blendshapes: Mapping[str, float] = field(default_factory=dict)
    head: Head = field(default_factory=Head)
    gaze: Gaze = field(default_factory=Gaze)
    body: Body = field(default_factory=Body)
    expressions: Mapping[str, float] = field(default_factory=dict)
    gesture: str | None = None
    arms: Arms = field(default_factory=Arms)
    clips: tuple[Clip, ...] = ()
    sober: float = 0.0  # 1 takes away a resting smile. The blend shapes already level the mouth.

    def __post_init__(self) -> None:
        for name in ("visemes", "blendshapes", "expressions"):
            object.__setattr__(self, name, Weights(getattr(self, name)))

    def arkit(self) -> dict[str, float]:
        """The blend shapes with speech folded in, for whatever has no visemes."""
        shapes = dict(self.blendshapes)
        for viseme, weight in self.visemes.items():
            for shape, amount in _VISEME_SHAPES[viseme].items():
                shapes[shape] = min(1.0, shapes.get(shape, 0.0) + weight * amount)
        return shapes


def sided(shapes: Mapping[str, float]) -> dict[str, float]:
    """Spell out names that stand for both sides: mouthSmile is mouthSmileLeft and ...Right."""
    return {
        name: weight
        for stem, weight in shapes.items()
        for name in ((stem + "Left", stem + "Right") if stem + "Left" in BLENDSHAPES else (stem,))
    }


_VISEME_SHAPES = {
    viseme: sided(shapes)
    for viseme, shapes in {
        "sil": {},
        "PP": {"mouthPress": 0.4, "mouthRollLower": 0.25, "mouthRollUpper": 0.25},
        "FF": {"jawOpen": 0.08, "mouthRollLower": 0.65, "mouthUpperUp": 0.3},
        "TH": {"jawOpen": 0.2, "tongueOut": 0.35, "mouthUpperUp": 0.15},
        "DD": {"jawOpen": 0.17, "mouthLowerDown": 0.2, "mouthUpperUp": 0.1},
        "kk": {"jawOpen": 0.22, "mouthLowerDown": 0.2, "mouthStretch": 0.1},
        "CH": {"jawOpen": 0.08, "mouthFunnel": 0.5, "mouthUpperUp": 0.25, "mouthLowerDown": 0.2},
        "SS": {"jawOpen": 0.04, "mouthStretch": 0.25, "mouthLowerDown": 0.35, "mouthUpperUp": 0.2},
        "nn": {"jawOpen": 0.16, "mouthLowerDown": 0.12},
        "RR": {"jawOpen": 0.13, "mouthFunnel": 0.3, "mouthPucker": 0.3},
        "aa": {"jawOpen": 0.6, "mouthLowerDown": 0.2, "mouthUpperUp": 0.1},
        "E": {"jawOpen": 0.33, "mouthStretch": 0.3, "mouthLowerDown": 0.3, "mouthUpperUp": 0.15},
        "ih": {"jawOpen": 0.17, "mouthStretch": 0.35, "mouthLowerDown": 0.3, "mouthUpperUp": 0.15},
        "oh": {"jawOpen": 0.42, "mouthFunnel": 0.55, "mouthPucker": 0.35},
        "ou": {"jawOpen": 0.14, "mouthFunnel": 0.35, "mouthPucker": 0.85},
    }.items()
}

# Speech for whatever has only the five vowels of a VRM.
VOWELS = ("aa", "E", "ih", "oh", "ou")
AS_VOWELS: dict[str, dict[str, float]] = {
    "sil": {},
    "PP": {},
    "FF": {"ih": 0.25},
    "TH": {"E": 0.3, "aa": 0.1},
    "DD": {"ih": 0.35, "aa": 0.15},
    "kk": {"ih": 0.25, "aa": 0.25},
    "CH": {"ih": 0.4, "ou": 0.45},
    "SS": {"ih": 0.65},
    "nn": {"ih": 0.25, "aa": 0.15},
    "RR": {"ou": 0.55, "aa": 0.1},
    **{vowel: {vowel: 0.9} for vowel in VOWELS},
}
