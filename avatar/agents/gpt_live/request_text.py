"""The words of a delegated request. A delegation has only a time, and its text comes later."""

import asyncio
import time
from collections import deque
from typing import NamedTuple

from avatar.base.sentences import ends_sentence
from avatar.events import Transcript

MAX_WAIT_S = 6.0

_STALL_S = 2.8  # transcripts have been seen to stop for 2.6 s in mid-sentence
_SETTLE_S = 0.5  # for the next word, when the request is probably whole
_PRECISION_S = 0.1  # of Live's times
_REACTION_S = 1.0  # a sentence that ends longer before the delegation may not be the last
_PAUSE_S = 2.0  # between two requests
_KEPT = 1000


class _Piece(NamedTuple):
    text: str
    start: float  # on the session's timeline
    end: float
    arrived: float


class RequestText:
    """One session's input transcript."""

    def __init__(self) -> None:
        self._pieces: deque[_Piece] = deque(maxlen=_KEPT)

    def add(self, delta: Transcript) -> None:
        start = delta.start or (self._pieces[-1].end if self._pieces else 0.0)
        self._pieces.append(_Piece(delta.text, start, delta.end or start, time.monotonic()))

    async def whole(self, offset_s: float, since_s: float, opened: float) -> str:
        """What the user said up to a delegation at `offset_s`, and after one at `since_s`."""
        while time.monotonic() < min(self._due(offset_s), opened + MAX_WAIT_S):
            await asyncio.sleep(0.02)
        said: list[_Piece] = []
        for piece in self._pieces:
            pause = piece.start - said[-1].end if said else 0.0
            if piece.start >= offset_s and said:
                if pause > _SETTLE_S or ends_sentence(_text(said)):
                    break
            elif said and (
                pause > _PAUSE_S or said[-1].start < since_s <= piece.end - _PRECISION_S
            ):
                said.clear()
            said.append(piece)
        earlier = said and said[-1].start < since_s and said[-1].end < offset_s - _PAUSE_S
        return "" if earlier else _text(said)

    def _due(self, offset_s: float) -> float:
        """When the words up to `offset_s` should all have come, if they trail as the last did."""
        if not self._pieces:
            return float("inf")
        last = self._pieces[-1]
        missing_s = max(0.0, offset_s - last.end)
        reached = missing_s < _PRECISION_S
        finished = missing_s < _REACTION_S and ends_sentence(last.text)
        if reached and finished:
            return 0.0
        return last.arrived + missing_s + (_SETTLE_S if reached or finished else _STALL_S)


def _text(pieces: list[_Piece]) -> str:
    return "".join(piece.text for piece in pieces).strip()
