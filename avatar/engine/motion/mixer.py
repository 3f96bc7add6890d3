"""The one place where conflicts between layers of motion are resolved."""

from collections.abc import Mapping

from avatar.engine.motion.curves import Channels, add
from avatar.pose import BLENDSHAPES, FULL_GAZE_DEGREES, Arms, Body, Clip, Gaze, Head, Pose, sided

_SHAPES = frozenset(BLENDSHAPES)
_FAINT = 0.002
_MAX_HEAD_DEGREES = 28.0

# The share of an expression's mouth shape that speech takes over.
_YIELDS_TO_SPEECH = sided(
    dict.fromkeys(("jawOpen", "mouthClose", "mouthFunnel", "mouthPucker", "tongueOut"), 1.0)
    | dict.fromkeys(("mouthRollLower", "mouthRollUpper", "mouthPress", "cheekPuff"), 0.9)
    | dict.fromkeys(("mouthShrugLower", "mouthShrugUpper", "mouthLeft", "mouthRight"), 0.7)
    | dict.fromkeys(("mouthLowerDown", "mouthUpperUp", "mouthStretch"), 0.6)
    | dict.fromkeys(("mouthFrown",), 0.35)
    | dict.fromkeys(("mouthSmile", "mouthDimple"), 0.15)
)
_PARTS_LIPS = tuple(
    sided(dict.fromkeys(("jawOpen", "mouthLowerDown", "mouthUpperUp", "mouthFunnel"), 1.0))
)
_WIDENS_MOUTH = tuple(sided(dict.fromkeys(("mouthSmile", "mouthStretch", "mouthDimple"), 1.0)))
_SMILING = tuple(sided(dict.fromkeys(("mouthSmile", "mouthDimple", "cheekSquint"), 1.0)))
# Enough frown to level a mouth that is drawn smiling, and too little to sadden one that is not.
_SOBER = sided({"mouthFrown": 0.4, "browInnerUp": 0.25})
_SOBER_SPREAD = sided({"mouthFrown": 0.22, "mouthPucker": 0.15})  # or an "ee" reads as a grin


def mix(
    t: float,
    channels: Channels,
    visemes: Mapping[str, float],
    expressions: Mapping[str, float],
    *,
    talking: float = 0.0,
    blink: float = 0.0,
    gesture: str | None = None,
    arms: Arms | None = None,
    clips: tuple[Clip, ...] = (),
    sober: float = 0.0,
    calm: bool = False,
) -> Pose:
    """`channels` aim the gaze at the world: the eyes hold it there as the head moves."""
    shapes = {name: min(w, 1.0) for name, w in channels.items() if w > 0 and name in _SHAPES}
    _make_way_for_speech(shapes, visemes, talking)
    if sober:
        _take_smile_away(shapes, visemes, sober)
    _close_lids(shapes, blink)

    def limited(name: str, limit: float) -> float:
        return 0.0 if calm else _clamp(channels.get(name, 0.0), limit)

    head = Head(*(limited(axis, _MAX_HEAD_DEGREES) for axis in Head._fields))
    gaze = Gaze(
        _clamp(limited("gaze_yaw", 90) - head.yaw, FULL_GAZE_DEGREES),
        _clamp(limited("gaze_pitch", 90) - head.pitch, FULL_GAZE_DEGREES),
    )
    body = Body(limited("lean", 1), limited("shrug", 1), limited("breath", 1), limited("sway", 10))
    shapes |= _looks(gaze)
    shapes = {name: weight for name, weight in shapes.items() if weight > _FAINT}
    arms = arms or Arms()
    return Pose(t, visemes, shapes, head, gaze, body, expressions, gesture, arms, clips, sober)


def _clamp(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))


def _make_way_for_speech(shapes: Channels, visemes: Mapping[str, float], talking: float) -> None:
    talking = max(talking, 1 - visemes.get("sil", 0.0))
    sealed = min(1.0, 1.5 * (visemes.get("PP", 0.0) + visemes.get("FF", 0.0)))
    rounded = visemes.get("ou", 0.0) + 0.8 * visemes.get("oh", 0.0) + 0.4 * visemes.get("CH", 0.0)
    for name in shapes.keys() & _YIELDS_TO_SPEECH.keys():
        shapes[name] *= 1 - talking * _YIELDS_TO_SPEECH[name]
        if name in _PARTS_LIPS:
            shapes[name] *= 1 - sealed
        elif name in _WIDENS_MOUTH:
            shapes[name] *= (1 - 0.6 * rounded) * (1 - 0.2 * sealed)


def _take_smile_away(shapes: Channels, visemes: Mapping[str, float], sober: float) -> None:
    for name in shapes.keys() & _SMILING:
        shapes[name] *= 1 - sober
    least = dict(_SOBER)
    add(least, _SOBER_SPREAD, sum(visemes.get(name, 0.0) for name in ("ih", "E", "SS")))
    for name, weight in least.items():
        shapes[name] = max(shapes.get(name, 0.0), weight * sober)


def _close_lids(shapes: Channels, blink: float) -> None:
    for side in ("Left", "Right"):
        lowered = shapes.get("eyeBlink" + side, 0.0)
        closed = shapes["eyeBlink" + side] = lowered + (1 - lowered) * blink
        for name in ("eyeSquint" + side, "eyeWide" + side):
            if name in shapes:
                shapes[name] *= 1 - closed


def _looks(gaze: Gaze) -> Channels:
    left, up = gaze.yaw / FULL_GAZE_DEGREES, gaze.pitch / FULL_GAZE_DEGREES
    return {
        "eyeLookOutLeft": left, "eyeLookInRight": left,
        "eyeLookInLeft": -left, "eyeLookOutRight": -left,
        "eyeLookUpLeft": up, "eyeLookUpRight": up,
        "eyeLookDownLeft": -up, "eyeLookDownRight": -up,
    }  # fmt: skip
