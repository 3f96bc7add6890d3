"""From a pose to the movements of a real face, which are smaller than a cartoon's."""

from typing import NamedTuple

import numpy as np

from avatar.pose import Pose, sided
from avatar.rigs.maths import Array
from avatar.rigs.portrait.stored import Settings
from avatar.rigs.portrait.template import template


class Mouth(NamedTuple):
    """What the scanned shapes do not cover. Lengths are centimetres."""

    upper: float = 0.0  # the upper lip's middle rises
    lower: float = 0.0  # the lower lip's middle drops
    round: float = 0.0  # the lips close in from their corners
    narrow: float = 0.0  # the corners move in
    seal: float = 0.0
    bite: float = 0.0  # the lower lip meets the upper teeth
    smile: float = 0.0  # keeps the corners up as the lips part
    tongue: float = 0.0  # its tip rises to the upper teeth
    tongue_out: float = 0.0


# fmt: off
_SPEECH_COLUMNS = (
    "jawOpen", "upper", "lower", "mouthStretch", "mouthSmile", "mouthFunnel", "mouthPucker",
    "narrow", "round", "tongue",
)
_SPEECH = {
    "sil": (),
    "PP": (0.02,),
    "FF": (0.04, 0.17),
    "TH": (0.15, 0.16, 0.10, 0.00, 0.00, 0.00, 0.00, 0.00, 0.00, 1.00),
    "DD": (0.13, 0.11, 0.18, 0.06, 0.00, 0.00, 0.00, 0.00, 0.00, 0.90),
    "kk": (0.19, 0.11, 0.16, 0.08, 0.00, 0.00, 0.00, 0.00, 0.00, 0.30),
    "CH": (0.04, 0.18, 0.22, 0.00, 0.00, 0.30, 0.35, 0.00, 0.20, 0.00),
    "SS": (0.03, 0.17, 0.35, 0.14, 0.10, 0.00, 0.00, 0.00, 0.00, 0.00),
    "nn": (0.15, 0.07, 0.10, 0.00, 0.00, 0.00, 0.00, 0.00, 0.00, 1.00),
    "RR": (0.10, 0.10, 0.10, 0.00, 0.00, 0.15, 0.45, 0.10, 0.45, 0.40),
    "aa": (0.40, 0.28, 0.18, 0.05, 0.00, 0.00, 0.00, 0.00, 0.00, 0.00),
    "E":  (0.25, 0.24, 0.24, 0.20, 0.10, 0.00, 0.00, 0.00, 0.00, 0.25),
    "ih": (0.15, 0.19, 0.28, 0.20, 0.16, 0.00, 0.00, 0.00, 0.00, 0.40),
    "oh": (0.27, 0.10, 0.00, 0.00, 0.00, 0.15, 0.52, 0.16, 0.65, 0.00),
    "ou": (0.12, 0.05, 0.06, 0.00, 0.00, 0.13, 0.64, 0.22, 1.00, 0.00),
}
# fmt: on
_CONTACTS: dict[str, dict[str, float]] = {
    "PP": {"seal": 1, "mouthPress": 0.5, "mouthRollLower": 0.2, "mouthRollUpper": 0.2},
    "FF": {"bite": 1, "mouthRollLower": 0.4, "mouthUpperUp": 0.1},
    "TH": {"tongue_out": 1},
}

# What a weight of 1 in a pose's blend shape becomes. Any other keeps `_GAIN` of itself.
_GAIN = 0.6
_EXPRESSIONS: dict[str, dict[str, float]] = {
    "jawOpen": {"jawOpen": 0.52, "upper": 0.3},
    "mouthClose": {"seal": 1},
    "mouthFunnel": {"mouthFunnel": 0.25, "round": 0.4},
    "mouthPucker": {"mouthPucker": 0.6, "round": 0.5},
    "mouthLeft": {"mouthLeft": 0.22},
    "mouthRight": {"mouthRight": 0.22},
    "mouthShrugLower": {"mouthShrugLower": 0.2},
    "browInnerUp": {"browInnerUp": 1.1},
    "tongueOut": {"tongue": 1, "tongue_out": 1, "jawOpen": 0.1},
}
_SIDED_GAINS = {
    "mouthSmile": 0.85, "mouthFrown": 0.6, "mouthUpperUp": 0.4, "mouthStretch": 0.4,
    "browDown": 0.85, "browOuterUp": 0.8, "cheekSquint": 0.7, "eyeSquint": 0.5,
}  # fmt: skip
_WIDEST_SMILE, _SOBER_FROWN = 0.8, 0.3


class Controls:
    def __init__(self, settings: Settings, resting_smile: float, upturn: float) -> None:
        names = template().shape_names
        self._names = [*names, *Mouth._fields]
        self._jaw = names.index("jawOpen")
        self._smiles = [names.index("mouthSmileLeft"), names.index("mouthSmileRight")]
        self._brows = [index for index, name in enumerate(names) if name.startswith("brow")]
        self._frowns = [names.index("mouthFrownLeft"), names.index("mouthFrownRight")]
        self._sober_frown = settings.expression * _SIDED_GAINS["mouthFrown"] * _SOBER_FROWN
        self._pictured_smile, self._smile = resting_smile, resting_smile + 0.4 * settings.smile
        self._level = max(upturn + 0.03, 0) * self._row({"mouthSmile": -0.45, "mouthFrown": 1.0})
        self._knit = settings.expression * self._row({"browDown": 0.55, "browInnerUp": 0.35})
        gains = dict.fromkeys(names, _GAIN) | sided(_SIDED_GAINS)
        shapes = {name: {name: gain} for name, gain in gains.items()} | _EXPRESSIONS
        self._shapes = {name: settings.expression * self._row(s) for name, s in shapes.items()}
        opens = self._row(dict.fromkeys(("jawOpen", "upper", "lower"), settings.mouth_motion - 1))
        self._visemes = {
            name: (1 + opens) * self._row(dict(zip(_SPEECH_COLUMNS, row, strict=False)))
            + self._row(_CONTACTS.get(name, {}))
            for name, row in _SPEECH.items()
        }

    def __call__(self, pose: Pose) -> tuple[Array, Mouth]:
        """The weights of the template's shapes, from rest; and the rest of the mouth."""
        values, shapes = np.zeros(len(self._names), np.float32), pose.blendshapes
        for name in shapes.keys() & self._shapes.keys():
            values += shapes[name] * self._shapes[name]
        # A feeling parts the lips a little, and yet the jaw has its whole range.
        values[self._jaw] += 0.2 * shapes.get("jawOpen", 0.0) ** 3
        smiles = values[self._smiles]
        values[self._smiles] = 0
        values[self._brows] *= 1 - 0.7 * smiles.mean()  # on a real face, high brows undo a smile
        values += _worry(pose) * self._knit
        for name, weight in pose.visemes.items():
            values += weight * self._visemes[name]
        mouth = Mouth(*values[-len(Mouth._fields) :].tolist())
        jaw, rounded = float(values[self._jaw]), min(mouth.round, 1)
        self._set_corners(values, pose, smiles, jaw, rounded)

        # A smile bares the teeth as soon as the lips part.
        bared = float(smiles.mean()) * min(8 * jaw, 1) * (1 - rounded)
        upper, lower = mouth.upper + 0.1 * bared, mouth.lower + 0.22 * bared
        return values[: -len(mouth)], mouth._replace(upper=upper, lower=lower, smile=bared)

    def _set_corners(
        self, values: Array, pose: Pose, smiles: Array, jaw: float, rounded: float
    ) -> None:
        # The mixer's sober frown is sized for a drawn smile, and would look glum here.
        frowns = (values[self._frowns] - pose.sober * self._sober_frown).clip(0)
        # An open jaw and rounded lips lower the corners already.
        values[self._frowns] = frowns * max(1 - 0.7 * rounded - 3 * jaw, 0.2)
        # The picture's own smile gives way to trouble and rounded lips, and is part of any other.
        trouble = _trouble(pose)
        kept = (1 - trouble) * (1 - 0.7 * rounded)
        resting = self._smile * kept * (1 - 1.5 * min(jaw, 0.4))
        smiles = resting + smiles * (1 - resting / _WIDEST_SMILE)
        values[self._smiles] = values[self._smiles] * (1 - trouble) + smiles - self._pictured_smile
        values += (1 - kept) * self._level

    def _row(self, amounts: dict[str, float]) -> Array:
        amounts = sided(amounts)
        return np.array([amounts.get(name, 0) for name in self._names], np.float32)


def _both(pose: Pose, stem: str) -> float:
    return (
        pose.blendshapes.get(stem + "Left", 0.0) + pose.blendshapes.get(stem + "Right", 0.0)
    ) / 2


def _worry(pose: Pose) -> float:
    """Inner brows that rise alone are also drawn together."""
    return max(
        pose.blendshapes.get("browInnerUp", 0.0)
        - _both(pose, "browOuterUp")
        - _both(pose, "browDown"),
        0,
    )


def _trouble(pose: Pose) -> float:
    signs = 2.5 * _both(pose, "mouthFrown") + 2 * _both(pose, "browDown") + 2 * _worry(pose)
    signs += 2 * pose.blendshapes.get("mouthFunnel", 0.0) - 2.5 * _both(pose, "mouthSmile")
    return min(max(signs, pose.sober), 1.0)
