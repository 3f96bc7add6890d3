"""The hand gestures that the agent's words call for.

A greeting or an ordinal is found by its phrase, so that the hand moves on that very word. Thanks,
apologies and pondering take too many forms for that, and are the model's to find.
"""

import re
import tomllib
from functools import cache

from avatar.deciders.smoother import Opinion
from avatar.deciders.transcript import Passage
from avatar.resources import asset

_BY_EXPRESSION = {
    "grateful": "hand_on_heart",
    "apologetic": "hand_on_heart",
    "sad": "hand_on_heart",
    "thinking": "hand_to_chin",
}
_SURE = 0.7
_COUNTS = ("count_one", "count_two", "count_three")
_SOBER = ("hand_on_heart", *_COUNTS)
_REST_SENTENCES = 6  # before a gesture comes again; a wave or a count may come in the next turn

_MARKS = r",.!?:;\u2014\u3001\u3002\uff01\uff0c\uff1a\uff1b\uff1f"
_CLAUSE_START = rf"(?:^|[{_MARKS}])[\s\"\u00a1\u00bf]*(?:(?:and|so|y|et|und|e|\u0438|\u0430) )?"
_CLAUSE_END = rf"(?=\s?[{_MARKS}])"
_WORD_END = r"(?![a-z\u00e0-\u024f\u0430-\u0457])"


class HandGestures:
    """For one conversation. Hands that move at every chance would look mechanical."""

    def __init__(self) -> None:
        self._last: dict[str, Passage] = {}

    def choose(self, passage: Passage, opinion: Opinion | None, *, sober: bool) -> str | None:
        said = passage.said.lower().replace("\u2019", "'")
        called_for = [name for name, phrases in _phrases().items() if phrases.search(said)]
        if opinion and opinion.fresh > 0.5:
            called_for += [g for e, g in _BY_EXPRESSION.items() if opinion.expression[e] > _SURE]
        for name in called_for:
            if (name in _SOBER or not sober) and self._is_due(name, passage):
                self._last[name] = passage
                return name
        return None

    def _is_due(self, name: str, passage: Passage) -> bool:
        last = self._last.get(name)
        is_busy = any(other.sentence == passage.sentence for other in self._last.values())
        if is_busy and name not in (*_COUNTS, "wave"):
            return False
        if last is None or passage.sentence - last.sentence >= _REST_SENTENCES:
            return True
        return name in (*_COUNTS, "wave") and passage.turn != last.turn


@cache
def _phrases() -> dict[str, re.Pattern[str]]:
    table = tomllib.loads(asset("decider/gestures.toml").read_text(encoding="utf-8"))
    patterns = {}
    for name, languages in table.items():
        phrases = "|".join(languages.values()).replace("$", _CLAUSE_END)
        patterns[name] = re.compile(f"{_CLAUSE_START}(?:{phrases}){_WORD_END}")
    return patterns
