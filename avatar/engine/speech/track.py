"""One direction's sound, analysed just before it is needed.

Analysis never runs further ahead than the look-ahead, so a file gives what a live stream would.
When sound is late, analysis waits for it; only once it is overdue is the gap taken for silence.
"""

from collections import deque
from collections.abc import Callable

from avatar.base.audio import SoundQueue
from avatar.engine.speech.envelope import HOP, HOP_S, RATE, SILENCE, Envelope, EnvelopeMouth, Voice
from avatar.engine.speech.lipsync import DELAY_HOPS, LipSync
from avatar.engine.speech.visemes import VisemeMouth
from avatar.errors import AvatarError
from avatar.events import Sound
from avatar.pose import VISEMES

LIPSYNCS: dict[str, Callable[[], LipSync]] = {"visemes": VisemeMouth, "envelope": EnvelopeMouth}
DEFAULT_LIPSYNC = "visemes"

MAX_QUEUED_S = 2 * 3600
_VOICE_LEAD_HOPS = 5  # brows and head start before the stress that they mark
_USER_PATIENCE_S = 0.25  # the user's sound is known only after it was made
_STALE_HOPS = 15
_FAINT = 0.002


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
        self._queue.clear()
        self.flush()

    def advance(self, now: float) -> None:
        lookahead, patience = (DELAY_HOPS, 0.0) if self._lipsync else (0, _USER_PATIENCE_S)
        wanted = round(now / HOP_S) + lookahead
        self._awaiting_more &= now <= self._queue.end + patience
        if self._awaiting_more:
            wanted = min(wanted, self._queue.written // HOP)
        count = wanted - self._queue.position // HOP
        if count > 0:
            hops = self._queue.read(count * HOP).reshape(count, HOP)
            voices = self._envelope.feed(hops)
            self._voices.extend(voices)
            if self._lipsync:
                self._mouth = self._lipsync.shapes(hops, voices)[-1].tolist()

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
