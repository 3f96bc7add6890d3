"""The running transcript, cut down to the words that a reaction is about."""

from dataclasses import dataclass

from avatar.base.sentences import PAUSE_S, ends_sentence
from avatar.events import DIRECTIONS, Direction, Transcript

MAX_WORDS = 32
_MAX_CHARACTERS = 400
_TURN_PAUSE_S = 4.0
_BACKCHANNEL_WORDS = 3  # the other side may say this much without taking the turn


@dataclass(frozen=True, slots=True)
class Passage:
    """The sentence being said, after the one before it."""

    direction: Direction
    text: str
    finished: bool
    turn: int  # counts up when the speaker starts afresh
    sentence: int
    reply_to: str  # what the other side said last


@dataclass(slots=True)
class _Speaker:
    before: str = ""
    current: str = ""
    turn: int = 0
    sentence: int = 0
    heard_until: float | None = None
    words_of_other: int = 0

    def end_sentence(self) -> None:
        self.before, self.current = self.current, ""
        self.sentence += 1

    def end_turn(self) -> None:
        self.before = self.current = ""
        self.turn += 1
        self.sentence += 1

    def text(self, upcoming: str = "") -> str:
        return last_words(f"{self.before} {self.current}{upcoming}")


class RunningTranscript:
    """Its size and the cost of a delta stay the same however long the call."""

    def __init__(self) -> None:
        self._speakers = {direction: _Speaker() for direction in DIRECTIONS}

    def add(self, delta: Transcript) -> Passage | None:
        """The passage that ends with this delta, unless it is blank."""
        speaker = self._speakers[delta.direction]
        other = self._speakers["output" if delta.direction == "input" else "input"]
        if not delta.text.strip():
            speaker.current = speaker.current.rstrip() + " " if delta.text else speaker.current
            return None
        start = delta.at if delta.start is None else delta.start
        pause = 0.0 if start is None or speaker.heard_until is None else start - speaker.heard_until
        if pause > _TURN_PAUSE_S or speaker.words_of_other > _BACKCHANNEL_WORDS:
            speaker.end_turn()
        elif pause > PAUSE_S or ends_sentence(speaker.current):
            speaker.end_sentence()
        speaker.heard_until = start if delta.end is None else delta.end
        speaker.words_of_other = 0
        other.words_of_other += len(delta.text.split())
        speaker.current = (speaker.current + delta.text)[-_MAX_CHARACTERS:]

        # A transcript file tells how the sentence goes on, so the face need not wait for it.
        return Passage(
            delta.direction,
            speaker.text((delta.upcoming or "")[:_MAX_CHARACTERS]),
            delta.upcoming is not None or ends_sentence(speaker.current),
            speaker.turn,
            speaker.sentence,
            other.text(),
        )


def last_words(text: str) -> str:
    # JSON can carry half a surrogate pair, which neither the tokenizer nor a request can.
    text = text[-_MAX_CHARACTERS:].encode(errors="replace").decode()
    return " ".join(text.split()[-MAX_WORDS:])
