"""Each side's latest words, at the foot of the window."""

import re
import textwrap
import unicodedata
from collections import deque
from dataclasses import dataclass

from avatar.desktop.sketch import INK, PAPER, Sketch
from avatar.engine.reactions.reconciler import Words
from avatar.events import Direction

_SIZE, _LINES, _WIDEST = 26, 2, 860
_MARGIN, _PAD_X, _PAD_Y, _GAP = 22, 18, 8, 8
_COLOURS: dict[Direction, tuple[str, str]] = {
    "input": ("#2457c5ed", INK),
    "output": (PAPER, INK),
}
_LINGER_S = 2.2
_PAGE = 70  # characters; a longer delta is shown a page at a time
_CHARACTERS_PER_S = 16  # the pace of speech
_SENTENCE_END = re.compile("[.!?\u061f]\\s+(?=\\S)|[\u3002\uff01\uff1f](?=\\S)")


@dataclass
class _Caption:
    text: str = ""
    until: float = 0.0
    fresh: int = 0  # characters at its end that have not been seen


class Captions:
    def __init__(self) -> None:
        self._shown: dict[Direction, _Caption] = {}  # the first to speak comes first
        self._pages: deque[Words] = deque()
        self._next_page = 0.0

    def add(self, words: Words, now: float) -> None:
        text = re.sub(r"\s+", " ", words.text)
        if _length(text) <= _PAGE:
            if self._pages and self._pages[0].direction == words.direction:
                self._pages.clear()
            self._append(Words(words.direction, text), now)
        else:
            pages = textwrap.wrap(text, _PAGE * len(text) // _length(text))
            self._pages = deque(Words(words.direction, f" {page}") for page in pages)
            self._next_page = now

    def draw(self, sketch: Sketch, now: float) -> None:
        if self._pages and now >= self._next_page:
            self._next_page = now + _length(self._pages[0].text) / _CHARACTERS_PER_S
            self._append(self._pages.popleft(), now)
        room = min(_WIDEST, sketch.width - 2 * (_MARGIN + _PAD_X))
        bottom = sketch.height - _MARGIN
        for direction, caption in reversed(self._shown.items()):
            if now < caption.until and caption.text:
                width, height = _fit(caption, sketch, room)
                caption.fresh = 0
                bottom -= height + 2 * _PAD_Y
                paper, ink = _COLOURS[direction]
                left = (sketch.width - width) / 2 - _PAD_X
                sketch.box(left, bottom, width + 2 * _PAD_X, height + 2 * _PAD_Y, paper, 16)
                left, top = (sketch.width - room) / 2, bottom + _PAD_Y
                sketch.text(
                    caption.text, left, top, size=_SIZE, colour=ink, width=room, align="center"
                )
                bottom -= _GAP

    def _append(self, words: Words, now: float) -> None:
        caption = self._shown.get(words.direction)
        if caption is None or now >= caption.until:
            self._shown.pop(words.direction, None)
            caption = self._shown[words.direction] = _Caption()
        caption.text = (caption.text + words.text).lstrip()[-4 * _PAGE :]
        caption.fresh += len(words.text)
        caption.until = now + _LINGER_S + _length(words.text) / _CHARACTERS_PER_S


def _length(text: str) -> int:
    """A Chinese or Japanese character takes the room, and the time, of about three letters."""
    return sum(3 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in text)


def _fit(caption: _Caption, sketch: Sketch, room: float) -> tuple[float, float]:
    """Drop the oldest sentence, or else the older half of the words, until the rest fit."""
    while True:
        text = caption.text
        width, height = sketch.measure(text, _SIZE, room)
        if height < _SIZE * 1.3 * (_LINES + 0.6) or len(text) < 2:
            return width, height
        sentence = _SENTENCE_END.search(text)
        word = text.find(" ", len(text) // 2, -1) + 1
        cut, seen = (
            sentence.end() if sentence else word or len(text) // 2,
            len(text) - caption.fresh,
        )
        caption.text = text[min(cut, seen) if seen > 0 else cut :].lstrip()
