"""The user's side of a call, as frameworks deliver it: sound in bursts, and words in drafts."""

import string

from avatar.audio import Audio, PcmDecoder
from avatar.face import Face

_MAX_BACKLOG_S = 0.3


class Ears:
    def __init__(self, face: Face) -> None:
        self._face = face
        self._decoder = PcmDecoder()
        self._heard_until = 0.0
        self._given: list[str] = []

    def hear(self, audio: Audio, rate: int, channels: int = 1) -> None:
        """Sound that piled up in a stall is dropped, or the face would listen late ever after."""
        now = self._face.next_time
        if self._heard_until < now + _MAX_BACKLOG_S:
            samples = self._decoder.decode(audio, channels)
            self._face.hear(samples, rate)
            self._heard_until = max(self._heard_until, now) + len(samples) / rate

    def read(self, phrase: str, *, final: bool) -> None:
        """Recognisers repeat and revise a phrase. Pass it on from its first new or changed word."""
        words = phrase.split()
        plain = [word.casefold().strip(string.punctuation) for word in words]
        pairs = list(zip(plain, self._given, strict=False))
        kept = next((index for index, (new, old) in enumerate(pairs) if new != old), len(pairs))
        self._given = [] if final else plain
        if words[kept:]:
            self._face.transcript(" " + " ".join(words[kept:]), "input")
