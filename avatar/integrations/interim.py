"""The user's words as speech recognisers deliver them: as interim results, then a final one."""

import string

from avatar.face import Face


class InterimTranscripts:
    def __init__(self, face: Face) -> None:
        self._face = face
        self._given: list[str] = []

    def read(self, phrase: str, *, final: bool) -> None:
        """Recognisers repeat and revise a phrase. Pass it on from its first new or changed word."""
        words = phrase.split()
        plain = [word.casefold().strip(string.punctuation) for word in words]
        pairs = list(zip(plain, self._given, strict=False))
        kept = next((index for index, (new, old) in enumerate(pairs) if new != old), len(pairs))
        self._given = [] if final else plain
        if words[kept:]:
            self._face.transcript(" " + " ".join(words[kept:]), "input")
