"""A piece of the agent's text, whose words wait for their sound."""

from dataclasses import dataclass, field

from avatar.base.alignment import count_letters, split_script
from avatar.base.sentences import MAX_SENTENCE_WORDS, ends_sentence

_LONGEST_WORD = 100  # that a delta may go on with


@dataclass(slots=True)
class Piece:
    words: list[str]
    mark: float  # the time that the app gave, or else where the queued sound ended
    is_timed: bool
    sounds_before: int  # how many chunks had come
    is_growing: bool = False  # it came in deltas, so an unfinished sentence may go on
    start: float | None = None  # of its sound; settled once a word has gone
    end: float | None = None  # known this early only for text that came after its sound
    gone: int = 0  # words that have been let go
    letters: int = field(init=False)

    def __post_init__(self) -> None:
        self.letters = _letters(self.words)

    @property
    def is_finished(self) -> bool:
        return ends_sentence("".join(self.words[-2:]))

    def extend(self, words: list[str]) -> None:
        """A delta may begin in the middle of a word."""
        if self.gone < len(self.words) and len(self.words[-1]) < _LONGEST_WORD:
            self.letters -= count_letters(last := self.words.pop())
            words = split_script("".join([last, *words]))
        self.words += words
        self.letters += _letters(words)
        self.is_growing = True

    def drop(self, count: int) -> None:
        """Forget the first words."""
        dropped = _letters(self.words[:count])
        del self.words[:count]
        self.gone, self.letters = self.gone - count, self.letters - dropped

    def starts_sentence(self, index: int) -> bool:
        return index > 0 and ends_sentence(self.words[index - 1])

    def rest_of_sentence(self, index: int) -> str | None:
        """What follows a word, if that is known."""
        words = self.words[index : index + MAX_SENTENCE_WORDS]
        for count, word in enumerate(words, 1):
            if ends_sentence(word):
                return "".join(words[1:count])
        is_known = len(words) == MAX_SENTENCE_WORDS or (len(words) > 1 and not self.is_growing)
        return "".join(words[1:]) if is_known else None


def _letters(words: list[str]) -> int:
    return sum(map(count_letters, words))
