"""Speech, through the best that the model has: visemes, ARKit shapes, five vowels or a jaw."""

from collections import defaultdict
from collections.abc import Mapping

from avatar.pose import AS_VOWELS, VISEMES, VOWELS, Pose
from avatar.rigs.model.face.controls import Control, Controls, Weights, blend
from avatar.rigs.model.face.mouth import Mouth
from avatar.rigs.model.mesh import Mesh

_AS_ARKIT = {viseme: Pose(visemes={viseme: 1.0}).arkit() for viseme in VISEMES}
_OPENING = {
    v: shapes.get("jawOpen", 0) / _AS_ARKIT["aa"]["jawOpen"] for v, shapes in _AS_ARKIT.items()
}
# Oculus's shapes are modelled at their extremes, and running speech stops short of them.
_VISEME_GAIN = defaultdict(lambda: 0.75, PP=0.85, FF=0.85, aa=1.0, E=1.0, ih=1.0, oh=1.0, ou=1.0)
_VOWEL_GAIN = 1.25  # running speech is a mixture, in which no vowel gets its full weight
_JAW_GAIN = 0.7  # a fully open jaw is a yawn
_VOICED = 0.25


def opening(visemes: Mapping[str, float]) -> float:
    """How far the mouth is open, from 0 to 1."""
    return sum(weight * _OPENING[viseme] for viseme, weight in visemes.items())


class Speech:
    def __init__(
        self, controls: Controls, shapes: dict[str, Control], mesh: Mesh, *, mapped: bool
    ) -> None:
        """With `mapped`, the user has named visemes, and they are used however few they are."""
        own = {v: controls[v] for v in VISEMES if v != "sil" and v in controls}
        self._recipes: dict[str, Weights] = {}
        self.kind: str | None = None
        rounds = "mouthFunnel" in shapes or "mouthPucker" in shapes
        if "jawOpen" in shapes and rounds and len(own) < 10 and not mapped:
            self.kind = "ARKit shapes"
            for viseme, recipe in _AS_ARKIT.items():
                self._recipes[viseme] = {
                    shapes[name]: weight * (_JAW_GAIN if name == "jawOpen" else 1)
                    for name, weight in recipe.items()
                    if name in shapes
                }
        elif vowels := [vowel for vowel in VOWELS if vowel in own]:
            full = len(own) >= 10
            self.kind = "Oculus visemes" if full else "vowels " + ", ".join(vowels)
            for viseme in VISEMES:
                if viseme in own:
                    self._recipes[viseme] = {
                        own[viseme]: _VISEME_GAIN[viseme] if full else _VOWEL_GAIN
                    }
                elif all(vowel in own for vowel in AS_VOWELS[viseme]):
                    self._recipes[viseme] = {
                        own[v]: _VOWEL_GAIN * w for v, w in AS_VOWELS[viseme].items()
                    }
                else:
                    self._recipes[viseme] = {own[vowels[0]]: _OPENING[viseme]}
        elif "jawOpen" in shapes:
            self.kind = "a jaw morph"
            self._recipes = {v: {shapes["jawOpen"]: _JAW_GAIN * w} for v, w in _OPENING.items()}
        self.mouth = Mouth.find(mesh, *(blend(self({v: 1.0})).shape for v in ("ih", "ou", "aa")))
        swapped = any(control.rules.is_binary for control in own.values())
        if self.mouth and not self._recipes["PP"] and not swapped and (shut := self.mouth.shut()):
            self._recipes["PP"] = {Control(shut): 1.0}

    def __call__(self, visemes: Mapping[str, float]) -> Weights:
        weights: Weights = defaultdict(float)
        for viseme, weight in visemes.items():
            for control, amount in self._recipes.get(viseme, {}).items():
                weights[control] += weight * amount
        if any(control.rules.is_binary for control in weights):
            # Mouths that are switched, not blended: a mixture of sounds must still show one.
            strongest = max(weights, key=weights.__getitem__)
            return {strongest: 1.0} if sum(weights.values()) > _VOICED else {}
        return weights
