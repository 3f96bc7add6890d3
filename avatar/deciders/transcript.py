"""The running transcript, cut down to the words that a reaction is about."""

import re
from dataclasses import dataclass, field, replace

from avatar.base.sentences import PAUSE_S, ends_sentence
from avatar.base.words import CJK, split_words
from avatar.events import DIRECTIONS, MAX_TEXT, Direction, Transcript

OTHER_SIDE: dict[Direction, Direction] = {"input": "output", "output": "input"}
MAX_WORDS = 32
MAX_DELTA_WORDS = 256  # read, from the end
_MAX_CHARACTERS = 400
_PIECE_WORDS = 24  # of a long delta, so that each passage overlaps the one before
_MAX_PIECES = 16
_STRAY_SPACE = re.compile(f"(?<=[{CJK}]) (?=[{CJK}])")  # some recognisers put one after each word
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
    said: str = field(default="", compare=False)  # of this sentence, so far
    latest: str = field(default="", compare=False)  # this sentence, as far as it is known
    earlier: tuple["Passage", ...] = field(default=(), compare=False)  # within the same delta

    @property
    def words(self) -> int:
        return len(split_words(self.latest))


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

    def hear(self, text: str) -> None:
        if ends_sentence(self.current):
            self.end_sentence()
        self.current = (self.current + text)[-_MAX_CHARACTERS:]

    def text(self, upcoming: str = "") -> str:
        return last_words(f"{self.before} {self.current}{upcoming}")


class RunningTranscript:
    """Its size and the cost of a delta stay the same however long the call."""

    def __init__(self) -> None:
        self._speakers = {direction: _Speaker() for direction in DIRECTIONS}

    def interrupt(self) -> None:
        """The agent's next words do not go on from those that were cut off."""
        self._speakers["output"].end_turn()

    def add(self, delta: Transcript) -> Passage | None:
        """The passage that ends with this delta, unless it is blank."""
        speaker = self._speakers[delta.direction]
        other = self._speakers[OTHER_SIDE[delta.direction]]
        if not delta.text.strip():
            speaker.current = speaker.current.rstrip() + " " if delta.text else speaker.current
            return None
        start = delta.at if delta.start is None else delta.start
        pause = 0.0 if start is None or speaker.heard_until is None else start - speaker.heard_until
        if pause > _TURN_PAUSE_S or speaker.words_of_other > _BACKCHANNEL_WORDS:
            speaker.end_turn()
        elif pause > PAUSE_S:
            speaker.end_sentence()
        speaker.heard_until = start if delta.end is None else delta.end
        if delta.upcoming:  # the sentence is known to go on, whatever the pause
            speaker.heard_until = None
        speaker.words_of_other = 0
        words = split_words(delta.text[-MAX_TEXT:])[-MAX_DELTA_WORDS:]
        other.words_of_other += len(words)

        def passage(upcoming: str | None) -> Passage:
            rest = (upcoming or "")[:_MAX_CHARACTERS]
            return Passage(
                delta.direction,
                speaker.text(rest),
                upcoming is not None or ends_sentence(speaker.current),
                speaker.turn,
                speaker.sentence,
                other.text(),
                last_words(speaker.current),
                last_words(speaker.current + rest),
            )

        *pieces, last = _pieces(words)
        earlier = []
        for piece in pieces:
            speaker.hear(piece)
            earlier.append(passage(None))
        speaker.hear(last + " " * delta.text[-1].isspace())
        # A transcript file tells how the sentence goes on, so the face need not wait for it.
        return replace(passage(delta.upcoming), earlier=tuple(earlier))


def last_words(text: str) -> str:
    # JSON can carry half a surrogate pair, which neither the tokenizer nor a request can.
    text = text[-_MAX_CHARACTERS:].encode(errors="replace").decode()
    text = _STRAY_SPACE.sub("", " ".join(text.split()))
    return "".join(split_words(text)[-MAX_WORDS:]).strip()


def _pieces(words: list[str]) -> list[str]:
    """Sentences, with the long ones cut up."""
    pieces: list[list[str]] = [[]]
    for word in words:
        if len(pieces[-1]) == _PIECE_WORDS or ends_sentence("".join(pieces[-1][-1:])):
            pieces.append([])
        pieces[-1].append(word)
    return ["".join(piece) for piece in pieces[-_MAX_PIECES:]]
