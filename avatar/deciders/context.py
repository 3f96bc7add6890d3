"""What the conversation so far makes of the latest words.

"Thank you for letting me know" is no cause to smile after grave news, and a sad story is funny when
a joke was promised. The model names each passage's topic, and this carries it across turns, so the
context costs no inference and outlasts the model's window.
"""

from collections.abc import Iterable
from dataclasses import replace

from avatar.deciders.smoother import SMILES, TROUBLES, Opinion, total
from avatar.deciders.transcript import OTHER_SIDE, Passage
from avatar.events import Direction
from avatar.vocabulary import NEUTRAL, NO_GESTURE

_SURE_OF_TROUBLE = 0.6
_SURE_OF_GRAVE = 0.4
_HINT_OF_GRAVE = 0.1  # enough to keep any smile from the agent's next turn
_SURE_OF_JOKE = 0.5
_HINT_OF_JOKE = 0.25  # the agent's sorrow that is this likely to be a jest is taken for one
_SURE_TO_LIGHTEN = 0.85
_COURTESY = 0.3  # a smile that is this likely to be mere politeness says nothing of how things are
_WORDS_TO_LIGHTEN = 3
_QUESTION_MARKS = ("?", "\uff1f")
_SORROWS = ("sad", "concerned")
_JOKE_SENTENCES = 4  # the longest that a joke is taken to go on


class Context:
    def __init__(self) -> None:
        self.is_grave = False  # from the user's grave news until their own words lighten
        self._troubled_turn: int | None = None  # the user's latest, if it told of any trouble
        self._may_be_grave = False  # that trouble
        self._jokes = _Jokes()

    def weigh(self, passage: Passage, opinion: Opinion) -> Opinion:
        """Take in an opinion of the words alone, and give the one that suits the conversation."""
        opinion = self._jokes.weigh(passage, opinion)
        if passage.direction == "input":
            self._follow_user(passage, opinion)
        if self.is_grave:
            return _move(opinion, (*SMILES, "curious"), NEUTRAL)
        is_reply_to_trouble = passage.direction == "output" and self._troubled_turn is not None
        if is_reply_to_trouble and (self._may_be_grave or opinion.topic["courtesy"] > _COURTESY):
            return _move(opinion, SMILES, NEUTRAL)
        return opinion

    def _follow_user(self, passage: Passage, opinion: Opinion) -> None:
        if passage.turn != self._troubled_turn:
            self._troubled_turn, self._may_be_grave = None, False
        if total(opinion.expression, TROUBLES) > _SURE_OF_TROUBLE:
            self._troubled_turn = passage.turn
            self._may_be_grave |= opinion.topic["grave"] > _HINT_OF_GRAVE
            self.is_grave |= opinion.topic["grave"] > _SURE_OF_GRAVE
        elif _lightens(passage, opinion):
            self.is_grave, self._troubled_turn = False, None


def _lightens(passage: Passage, opinion: Opinion) -> bool:
    if opinion.topic["joke_request"] > _SURE_OF_JOKE:
        return True
    return (
        total(opinion.expression, ("happy", "amused")) > _SURE_TO_LIGHTEN
        and opinion.topic["courtesy"] < _COURTESY
        and (passage.finished or passage.words >= _WORDS_TO_LIGHTEN)
    )


class _Jokes:
    """Who is telling a joke, and for which of their sentences."""

    def __init__(self) -> None:
        self._asked: Direction | None = None
        self._teller: Direction | None = None
        self._sentences = range(0)
        self._turn: int | None = None  # None after a riddle, whose answer may wait for a guess

    def weigh(self, passage: Passage, opinion: Opinion) -> Opinion:
        if self._asked == passage.direction:
            self._asked = None
            self._expect(passage, passage.sentence, passage.turn)
        if opinion.topic["joke_request"] > _SURE_OF_JOKE:
            self._asked = OTHER_SIDE[passage.direction]
            return opinion
        is_question = passage.text.endswith(_QUESTION_MARKS)
        is_telling = self._is_telling(passage)
        was_asked = self._turn is None or any(mark in passage.text for mark in _QUESTION_MARKS)
        is_answer = is_telling and was_asked and not is_question
        if opinion.topic["joke"] > _SURE_OF_JOKE and not is_answer:
            if passage.finished:
                self._expect(passage, passage.sentence + 1, None if is_question else passage.turn)
            return _move(opinion, _SORROWS, "curious")
        if passage.direction == "input":
            is_jest = is_telling and not is_grave(opinion)
            return _move(opinion, _SORROWS, "amused") if is_jest else opinion
        if is_answer and passage.finished:
            return _move(opinion, (*_SORROWS, "confused", "curious", NEUTRAL), "amused")
        is_jest = is_telling or opinion.expression["amused"] > _HINT_OF_JOKE
        return _move(opinion, _SORROWS, "amused") if is_jest else opinion

    def _expect(self, passage: Passage, first: int, turn: int | None) -> None:
        self._teller, self._turn = passage.direction, turn
        self._sentences = range(first, first + (1 if turn is None else _JOKE_SENTENCES))

    def _is_telling(self, passage: Passage) -> bool:
        is_in_time = passage.sentence in self._sentences and self._turn in (None, passage.turn)
        return passage.direction == self._teller and is_in_time


def is_grave(opinion: Opinion) -> bool:
    return opinion.topic["grave"] > _SURE_OF_GRAVE


def _move(opinion: Opinion, sources: Iterable[str], target: str) -> Opinion:
    """The opinion with the chances of `sources` given to `target`."""
    chances = dict(opinion.expression)
    for name in sources:
        chances[target] += chances[name]
        chances[name] = 0.0
    is_moved = chances[target] - opinion.expression[target] > 0.5
    gesture = {NO_GESTURE: 1.0} if is_moved else opinion.gesture  # it went with the other face
    return replace(opinion, expression=chances, gesture=gesture)
