"""The breath before speech: the lips part and the chest rises, and both relax after it."""

from collections.abc import Mapping

from avatar.engine.motion.curves import Channels, Spring, add
from avatar.engine.motion.turns import TurnTaking
from avatar.engine.speech.track import Preview

_PARTED = {"aa": 0.04, "nn": 0.12}  # the visemes that take the place of this much silence
_JAW = 0.09  # on top of them; the mixer hands it over to speech
_PART_S, _CLOSE_S, _SEAL_S = 0.2, 0.5, 0.05
_LINGER_S = 0.08
_REPLY_S = (0.55, 1.3)  # after the user's turn, when the lips are ready to answer


class Breath:
    def __init__(self) -> None:
        self._lips, self._chest = Spring(), Spring()
        self._sealed_at = -1.0

    def tick(self, now: float, turns: TurnTaking, preview: Preview) -> None:
        coming = preview.speech_until - now
        replying = _REPLY_S[0] < now - turns.reply_owed_since < _REPLY_S[1] and not turns.busy
        if preview.lips_sealed:
            self._sealed_at = now
            self._lips.aim(0.0, now, _SEAL_S)
        # After a last "m" or "p" the lips stay shut.
        elif coming > -_LINGER_S and preview.speech_until > self._sealed_at + 0.15:
            self._lips.aim(1.0, now, _PART_S)
        else:
            self._lips.aim(0.7 * replying, now, _CLOSE_S)
        inhaling = coming > 0 and not turns.agent.talking
        self._chest.aim(float(inhaling), now, 0.4 if inhaling else 1.8)

    def interrupt(self, now: float) -> None:
        self._sealed_at = now
        self._lips.aim(0.0, now, _SEAL_S)

    def add_to(self, channels: Channels, now: float) -> None:
        add(channels, {"jawOpen": _JAW}, self._lips.at(now))
        inhaled = self._chest.at(now)
        add(
            channels,
            {"breath": 1 - channels.get("breath", 0.0), "shrug": 0.12, "pitch": 1},
            inhaled,
        )

    def part_lips(self, visemes: Mapping[str, float], now: float) -> Mapping[str, float]:
        """Only silence gives way, and the more the purer it is, so speech keeps its shapes."""
        silence = visemes.get("sil", 0.0)
        if (parted := self._lips.at(now) * silence**3) < 0.03:
            return visemes
        shapes = {**visemes, "sil": silence - parted * sum(_PARTED.values())}
        add(shapes, _PARTED, parted)
        return shapes
