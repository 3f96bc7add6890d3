"""The conversation's tone, which outlasts an expression: sober after bad news, until it lightens.

Expressions are told apart by their mouths, so that an app's own count as the built-in ones do.
"""

from avatar.engine.reactions.answers import Reaction
from avatar.vocabulary import Expression, Gesture, Vocabulary

_FAINT_SMILE, _BROAD_SMILE = 0.3, 0.5
_FAINT_FROWN, _DEEP_FROWN = 0.3, 0.7
_STRONG = 0.9  # an intensity
_CLEAR_SHARE = 0.7


def smiles(entry: Expression | Gesture) -> bool:
    if isinstance(entry, Gesture):
        return any(any(entry.keys.get(f"mouthSmile{side}", ())) for side in ("Left", "Right"))
    return _both_sides(entry, "mouthSmile") >= _FAINT_SMILE


def frowns(expression: Expression) -> bool:
    return _both_sides(expression, "mouthFrown") >= _FAINT_FROWN


class Tone:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._expressions = vocabulary.expressions
        self._medium = vocabulary.intensities["medium"].weight
        self.is_sober = False

    def hear(self, reaction: Reaction, intensity: float) -> None:
        """Follow a reaction to the user's words."""
        if "expression" not in reaction:
            return
        name, share = next(iter(reaction["expression"].items()))
        expression = self._expressions[name]
        if name == "sad" or _both_sides(expression, "mouthFrown") >= _DEEP_FROWN:
            self.is_sober = True
        elif name == "concerned":
            self.is_sober |= intensity >= _STRONG
        elif _both_sides(expression, "mouthSmile") >= _BROAD_SMILE and share >= _CLEAR_SHARE:
            # The bereaved say thanks and goodbye too, which is grateful or faintly happy.
            is_courtesy = name == "grateful" or (name != "amused" and intensity < self._medium)
            self.is_sober &= is_courtesy


def _both_sides(expression: Expression, shape: str) -> float:
    return sum(expression.shapes.get(shape + side, 0.0) for side in ("Left", "Right")) / 2
