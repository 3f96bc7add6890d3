"""What a decision's answers mean in the vocabulary."""

from collections.abc import Mapping
from typing import TypedDict

import numpy as np

from avatar.errors import AvatarError
from avatar.events import Answer
from avatar.vocabulary import QUESTIONS, Vocabulary

TONE, TONES = "tone", ("sober", "light")  # a fourth question, which a decider need not answer

# A rival with less than this share of the winner's probability leaves the face unmixed.
_CLEAR_LEAD = 0.35
_MOST_MIXED = 3
_NO_ANSWER = Answer()


class Reaction(TypedDict, total=False):
    """The questions that got a usable answer."""

    expression: Mapping[str, float]  # shares that sum to 1, the chosen one first
    intensity: float
    gesture: str
    sober: bool


def check_choices(choices: Mapping[str, object], vocabulary: Vocabulary) -> None:
    for question, choice in choices.items():
        if question not in (questions := (*QUESTIONS, TONE)):
            raise AvatarError(f"There is no question {question!r}. Use: {', '.join(questions)}.")
        known = TONES if question == TONE else vocabulary.choices(question)
        if not isinstance(choice, str) or choice not in known:
            names = ", ".join(known)
            raise AvatarError(f"There is no {question} {choice!r:.40}. Use one of: {names}.")


def interpret(answers: Mapping[str, Answer], vocabulary: Vocabulary) -> Reaction:
    reaction = Reaction()
    expression, intensity, gesture = (answers.get(question, _NO_ANSWER) for question in QUESTIONS)
    if expression.choice is not None and expression.choice in vocabulary.expressions:
        reaction["expression"] = _mix(expression.choice, expression.probabilities, vocabulary)
    if intensity.choice is not None and intensity.choice in vocabulary.intensities:
        reaction["intensity"] = vocabulary.intensities[intensity.choice].weight
    elif intensity.score is not None:
        levels = sorted(level.weight for level in vocabulary.intensities.values())
        reaction["intensity"] = float(np.interp(intensity.score, range(len(levels)), levels))
    if gesture.choice is not None and gesture.choice in vocabulary.gestures:
        reaction["gesture"] = gesture.choice
    if (tone := answers.get(TONE, _NO_ANSWER).choice) in TONES:
        reaction["sober"] = tone == "sober"
    return reaction


def _mix(choice: str, chances: Mapping[str, float], vocabulary: Vocabulary) -> dict[str, float]:
    shares = {choice: 1.0}
    if choice in chances:
        rivals = [name for name in chances if name != choice and name in vocabulary.expressions]
        for name in sorted(rivals, key=lambda name: -chances[name])[: _MOST_MIXED - 1]:
            ratio = min(1.0, chances[name] / chances[choice])
            if ratio > _CLEAR_LEAD:
                shares[name] = (ratio - _CLEAR_LEAD) / (1 - _CLEAR_LEAD)
    total = sum(shares.values())
    return {name: share / total for name, share in shares.items()}
