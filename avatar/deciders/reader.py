"""Reads one conversation: each passage in its language, and in the light of those before it."""

import logging
from dataclasses import dataclass, replace

from avatar.base.sentences import ends_sentence
from avatar.base.words import split_words
from avatar.deciders import hub, language, model
from avatar.deciders.context import Context, is_grave
from avatar.deciders.encoder import SHORT_ANSWER_WORDS
from avatar.deciders.gestures import HandGestures
from avatar.deciders.smoother import (
    SMILES,
    Opinion,
    Reaction,
    ReactionSmoother,
    could_turn,
    overrules,
    total,
)
from avatar.deciders.transcript import OTHER_SIDE, Passage, RunningTranscript
from avatar.errors import AvatarError
from avatar.events import DIRECTIONS, Answer, Direction, Transcript
from avatar.vocabulary import NEUTRAL, NO_GESTURE

logger = logging.getLogger(__name__)

_WORDS_TO_TELL_LANGUAGE = 5  # a shorter sentence is taken with the one before it
_SURELY_PLAIN = 0.9
_STILL_GLAD = 0.6  # even when said right after the grave news


@dataclass(frozen=True, slots=True)
class Reading:
    """What a passage changes. None leaves that part of the face as it is."""

    reaction: Reaction | None
    hand_gesture: str | None
    tone: str | None

    def answers(self) -> dict[str, Answer]:
        answers = self.reaction.answers() if self.reaction else {}
        choices = {"gesture": self.hand_gesture, "tone": self.tone}
        return answers | {name: Answer(choice) for name, choice in choices.items() if choice}


class Reader:
    def __init__(self, *, may_wait: bool) -> None:
        """Unless it `may_wait`, other languages go unread while their model is downloaded."""
        self._may_wait = may_wait
        self._english = model.shared_model()
        self._multilingual: model.Model | None = None
        self._cannot_load = self._has_warned = self._was_sober = False
        self._languages: dict[Direction, str | None] = dict.fromkeys(DIRECTIONS)
        self._context = Context()
        self._grave_news = ""  # the user's words that last told of it
        self._smoothers = {direction: ReactionSmoother() for direction in DIRECTIONS}
        self._hands = HandGestures()

    def read(self, passage: Passage) -> Reading:
        reaction = gesture = None
        for each in (*passage.earlier, passage):
            opinion = None if could_turn(each) else self._opinion(each)
            if opinion:
                suited = self._context.weigh(each, opinion)
                latest = self._smoothers[each.direction].follow(each, suited)
                if latest and (reaction is None or overrules(latest, reaction)):
                    reaction = latest
            if each.direction == "output" and gesture is None:
                gesture = self._hands.choose(each, opinion, sober=self._context.is_grave)
        is_sober = self._context.is_grave or any(map(self._is_unreadable, DIRECTIONS))
        tone = "sober" if is_sober else "light"
        is_news = is_sober != self._was_sober or (is_sober and reaction is not None)
        self._was_sober = is_sober
        return Reading(reaction, gesture, tone if is_news else None)

    def _opinion(self, passage: Passage) -> Opinion | None:
        if (reader := self._model_for(passage)) is None:
            return None
        is_answer = len(split_words(passage.text)) <= SHORT_ANSWER_WORDS
        question = passage.reply_to if is_answer and passage.direction == "input" else ""
        opinion = reader.opinion(passage.direction, passage.text, question)
        if passage.direction == "output":
            return _own_opinion(reader, passage, opinion)
        if is_grave(opinion):
            self._grave_news = passage.text + ("" if ends_sentence(passage.text) else ".")
        elif self._context.is_grave and total(opinion.expression, SMILES) > _STILL_GLAD:
            # "He loved to dance" is glad by itself, but not beside the news of his death.
            beside = reader.opinion("input", f"{self._grave_news} {passage.latest}")
            if total(beside.expression, SMILES) < _STILL_GLAD:
                return replace(opinion, expression=_plain(opinion), gesture={NO_GESTURE: 1.0})
        return opinion

    def _model_for(self, passage: Passage) -> model.Model | None:
        own = self._languages[passage.direction]
        assumed = own or next(filter(None, self._languages.values()), None)
        text = passage.latest if passage.words >= _WORDS_TO_TELL_LANGUAGE else passage.text
        code = language.identify(text, passage.finished, assumed, self._english.rank)
        if own or code != assumed:
            self._languages[passage.direction] = code
        if code in (None, language.ENGLISH):
            return self._english
        if not language.is_readable(code):
            self._warn(f"The local decider cannot read the language being spoken ({code}).")
            return None
        if self._multilingual is None and not self._cannot_load:
            try:
                if self._may_wait or hub.has_arrived(hub.MULTILINGUAL):
                    self._multilingual = model.shared_model(hub.MULTILINGUAL)
            except AvatarError as error:
                self._cannot_load = True
                self._warn(f"Only English can be read. {error}")
        return self._multilingual

    def _is_unreadable(self, direction: Direction) -> bool:
        code = self._languages[direction]
        if code is None or code == language.ENGLISH:
            return False
        return self._multilingual is None or not language.is_readable(code)

    def _warn(self, message: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            logger.warning("%s Meanwhile the face stays sober, without reactions.", message)


def _own_opinion(reader: model.Model, passage: Passage, opinion: Opinion) -> Opinion:
    """A plain sentence does not wear the face of the one before it, unless it is a punch line."""
    is_felt = total(opinion.expression, (NEUTRAL, "amused")) < 0.5
    if is_felt and passage.finished and passage.latest != passage.text:
        alone = reader.opinion(passage.direction, passage.latest)
        if alone.expression[NEUTRAL] > _SURELY_PLAIN:
            return replace(alone, topic=opinion.topic)
    return opinion


def _plain(opinion: Opinion) -> dict[str, float]:
    return {name: float(name == NEUTRAL) for name in opinion.expression}


def read_line(direction: Direction, text: str, after: str = "") -> Reading:
    """A whole line by itself, or as the reply to the other side's words `after`."""
    transcript, reader = RunningTranscript(), Reader(may_wait=True)
    for speaker, words in ((OTHER_SIDE[direction], after), (direction, text)):
        passage = transcript.add(Transcript(speaker, words, upcoming=""))
        reading = reader.read(passage) if passage else Reading(None, None, None)
    return reading
