"""The one policy for a microphone, whose sound has bursts, gaps and a clock of its own."""

from avatar.events import Sound

BLOCK_S = 0.02

_QUIET = 0.003
_OVERDUE_S = 0.3  # past which the microphone is taken to be silent
_MAX_OWED_S = 1.0  # of silence at once, as when the machine wakes from sleep


class Capture:
    """Keeps the sound within `tolerance_s` of real time. Only quiet is ever left out."""

    def __init__(self, tolerance_s: float = 0.1) -> None:
        self._tolerance_s = tolerance_s
        self._placed = 0.0  # where the sound ends on the timeline
        self._passed = 0.0  # where it would end had it all been played, made-up silence included
        self.due = 0.0  # when `fill` next has something to give

    def place(self, sound: Sound, now: float, earliest: float = 0.0) -> Sound | None:
        """Sound that has just been made, with its time. It is None if it can be spared."""
        length, tolerance = sound.seconds, self._tolerance_s
        if not length:
            return None
        self.due = now + length + _OVERDUE_S
        if self._passed > now + tolerance and sound.samples.std() < _QUIET:
            return None
        self._passed = max(self._passed, now - length - _MAX_OWED_S) + length
        if not max(earliest, now - length - tolerance) <= self._placed <= now + 4 * tolerance:
            self._placed = max(earliest, now - length)
        at, self._placed = self._placed, self._placed + length
        return Sound(sound.direction, sound.samples, sound.rate, at)

    def fill(self, now: float) -> float:
        """The seconds of silence that keep a listener's stream flowing while no sound comes."""
        if now < self.due:
            return 0.0
        owed = min(max(0.0, now - self._passed), _MAX_OWED_S)
        self._passed, self.due = max(self._passed, now), now + BLOCK_S
        return owed
