"""One direction's sound, analysed just before it is needed.

Lip-sync never runs further ahead than the look-ahead, so a file gives what a live stream would.
The envelope runs up to NOTICE_S ahead where sound is queued, to prepare a breath or a beat.
When sound is late, analysis waits for it; only once it is overdue is the gap taken for silence.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from avatar.base.audio import SoundQueue
from avatar.engine.speech.envelope import HOP, HOP_S, RATE, SILENCE, Envelope, EnvelopeMouth, Voice
from avatar.engine.speech.lipsync import DELAY_HOPS, LipSync
from avatar.engine.speech.network import Floats
from avatar.engine.speech.stress import Syllable, Syllables
from avatar.engine.speech.visemes import VisemeMouth
from avatar.errors import AvatarError
from avatar.events import Sound
from avatar.pose import VISEMES

LIPSYNCS: dict[str, Callable[[], LipSync]] = {"visemes": VisemeMouth, "envelope": EnvelopeMouth}
DEFAULT_LIPSYNC = "visemes"

NOTICE_S = 0.38
_NOTICE_HOPS = round(NOTICE_S / HOP_S)
MAX_QUEUED_S = 2 * 3600
_VOICE_LEAD_HOPS = 5  # brows and head start before the stress that they mark
_USER_PATIENCE_S = 0.25  # the user's sound is known only after it was made
_STALE_HOPS = 15
_FAINT = 0.002
_PP = VISEMES.index("PP")


class Preview(NamedTuple):
    """What the agent's queued sound tells at one tick."""

    speech_until: float  # the time of the latest speech that is known, past or to come
    syllable: Syllable | None  # one that is about to be heard; each is given once
    lips_sealed: bool


class Track:
    """With a `lipsync` it is the agent's track, and looks ahead. Without, it is the user's."""

    def __init__(self, lipsync: LipSync | None = None) -> None:
        self._lipsync = lipsync
        self._queue = SoundQueue(RATE)
        self._envelope = Envelope()
        self._voices: deque[Voice] = deque()
        self._voices_taken = 0
        self._mouth = [1.0] + [0.0] * (len(VISEMES) - 1)
        self._awaiting_more = False
        # Hops that the envelope has seen and the lip-sync has not, and their voices.
        self._early_hops, self._early_voices = np.zeros((0, HOP), np.float32), list[Voice]()
        self._unseen: deque[Voice] = deque()  # by previews
        self._seen = 0
        self._seals: deque[bool] = deque()
        self._seals_taken = 0
        self._syllables, self._speech_until = Syllables(), -1e9

    @property
    def analysed_until(self) -> float:
        """Sound that is placed before this comes too late."""
        return self._queue.position / RATE

    @property
    def end(self) -> float:
        return self._queue.end

    def add(self, sound: Sound) -> None:
        at = max(self.end, self.analysed_until) if sound.at is None else sound.at
        ahead = at + sound.seconds - self.analysed_until
        if not abs(ahead) < MAX_QUEUED_S:
            raise AvatarError(
                f"Sound can be queued at most {MAX_QUEUED_S // 3600} hours ahead. "
                "Take frames while you add it."
            )
        if len(sound.samples):
            self._queue.add(sound.samples, sound.rate, at)
            self._awaiting_more = True

    def flush(self) -> None:
        """Take what follows the queued sound for silence, without waiting to see."""
        self._awaiting_more = False

    def clear(self) -> None:
        self._queue.position -= self._early_hops.size
        self._queue.clear()
        self._early_hops, self._early_voices = self._early_hops[:0], []
        self._unseen.clear()
        self._seen = self._queue.position // HOP
        self._syllables, self._speech_until = Syllables(), -1e9
        self.flush()

    def advance(self, now: float) -> None:
        lookahead, patience = (DELAY_HOPS, 0.0) if self._lipsync else (0, _USER_PATIENCE_S)
        wanted = round(now / HOP_S) + lookahead
        self._awaiting_more &= now <= self._queue.end + patience
        if self._awaiting_more:
            wanted = min(wanted, self._queue.written // HOP)
        if self._lipsync:
            self._advance_agent(self._lipsync, wanted, round(now / HOP_S) + _NOTICE_HOPS)
        else:
            self._voices.extend(self._read(wanted)[1])

    def preview(self, hop: int) -> Preview:
        """Ask for each hop in turn."""
        while self._unseen and self._seen < hop + _NOTICE_HOPS:
            voice = self._unseen.popleft()
            self._seen += 1
            self._syllables.hear(voice, self._seen * HOP_S)
            if voice.speaking:
                self._speech_until = self._seen * HOP_S
        sealed = False
        while self._seals and self._seals_taken < hop + DELAY_HOPS:
            sealed = self._seals.popleft()
            self._seals_taken += 1
        return Preview(self._speech_until, self._syllables.due(hop * HOP_S), sealed)

    def voice(self, hop: int) -> Voice:
        """The voice at a hop; if several came late, the loudest of them. Ask for each in turn."""
        wanted = hop + (_VOICE_LEAD_HOPS if self._lipsync else 0)
        loudest = SILENCE
        while self._voices and self._voices_taken < wanted:
            voice = self._voices.popleft()
            self._voices_taken += 1
            if wanted - self._voices_taken < _STALE_HOPS:
                loudest = max(loudest, voice)
        return loudest

    def visemes(self) -> dict[str, float]:
        """The mouth at the time last advanced to."""
        return {name: w for name, w in zip(VISEMES, self._mouth, strict=True) if w > _FAINT}

    def _advance_agent(self, lipsync: LipSync, wanted: int, noticed: int) -> None:
        """Lip-sync up to the hop `wanted`, and the envelope on to `noticed` if sound is queued."""
        count = wanted - self._queue.position // HOP + len(self._early_voices)
        hops, voices = self._read(max(wanted, min(noticed, self._queue.written // HOP)))
        self._unseen.extend(voices)
        hops, voices = np.concatenate((self._early_hops, hops)), self._early_voices + voices
        if count > 0:
            self._voices.extend(voices[:count])
            rows = lipsync.shapes(hops[:count], voices[:count])
            self._mouth = rows[-1].tolist()
            self._seals.extend([weight > 0.5 for weight in rows[:, _PP].tolist()])
            hops, voices = hops[count:], voices[count:]
        self._early_hops, self._early_voices = hops, voices

    def _read(self, until: int) -> tuple[Floats, list[Voice]]:
        if (count := until - self._queue.position // HOP) <= 0:
            return self._early_hops[:0], []
        hops = self._queue.read(count * HOP).reshape(count, HOP)
        return hops, self._envelope.feed(hops)
