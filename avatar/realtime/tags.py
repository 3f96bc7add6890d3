"""Tags in the agent's text, such as [happy] or [nod]: any name in the vocabulary, in brackets."""

import re
from dataclasses import replace

from avatar.events import Cue, Transcript
from avatar.vocabulary import QUESTIONS, Vocabulary

_MAX_LENGTH = 80
_BRACKETS = re.compile(rf"(\s?)\[([^\[\]]{{1,{_MAX_LENGTH}}})\]")
_UNCLOSED = re.compile(rf"\s?\[([^\[\]]{{0,{_MAX_LENGTH}}})\Z")
_SEPARATORS = re.compile(r"[\s,:]+")


class Tags:
    """Reads one running transcript, whose deltas may cut a tag anywhere."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._names = {
            name.casefold(): (question, name)
            for question in reversed(QUESTIONS)  # a name that is used twice means the expression
            for name in vocabulary.choices(question)
        }
        self._held = ""
        self._owes_space = False  # one went with a tag, and the next word may have none of its own

    def choices(self, inside: str) -> dict[str, str]:
        """What the text between brackets asks for, if it is names and nothing else."""
        inside = inside.strip().casefold()
        names = [inside] if inside in self._names else _SEPARATORS.split(inside)
        return dict(self._names[n] for n in names) if self._names.keys() >= set(names) else {}

    def read(self, delta: Transcript, start: float) -> tuple[list[Cue], Transcript]:
        """The tags of a delta that is heard from `start`, and the delta without them."""
        text = self._held + delta.text
        if self._owes_space and text:
            text, self._owes_space = " " * _needs_space(text) + text, False
        if "[" not in text + (delta.upcoming or ""):
            return [], delta if text == delta.text else replace(delta, text=text)
        unclosed = _UNCLOSED.search(text)
        self._held = unclosed[0] if unclosed and self._could_be_tag(unclosed[1]) else ""
        text = text.removesuffix(self._held)
        seconds = 0.0 if delta.end is None else max(0.0, delta.end - start)
        cues = [
            Cue(choices, start + seconds * tag.start() / len(text), is_tag=True, at=delta.at)
            for tag in _BRACKETS.finditer(text)
            if (choices := self.choices(tag[2]))
        ]
        upcoming = delta.upcoming and self._remove(self._held + delta.upcoming)
        said = self._remove(text)
        if cues and text.endswith("]") and said.endswith(" "):
            said, self._owes_space = said[:-1], True
        return cues, replace(delta, text=said, upcoming=upcoming)

    def clear(self) -> None:
        self._held = ""

    def _remove(self, text: str) -> str:
        def replacement(tag: re.Match[str]) -> str:
            if not self.choices(tag[2]):
                return tag[0]
            return tag[1] if _needs_space(text[tag.end() : tag.end() + 1]) else ""

        return _BRACKETS.sub(replacement, text)

    def _could_be_tag(self, begun: str) -> bool:
        *whole, last = _SEPARATORS.split(begun := begun.lstrip().casefold())
        may_follow = self._names.keys() >= set(whole)
        return any(n.startswith(begun) or (may_follow and n.startswith(last)) for n in self._names)


def _needs_space(following: str) -> bool:
    return not following or not (following[0].isspace() or following[0] in ",.;:!?")
