"""One arm's path through time, as a series of moves that may overlap."""

from collections.abc import Callable
from typing import NamedTuple

from avatar.engine.motion.curves import ease, interpolate
from avatar.pose import Arm
from avatar.vocabulary import ArmKeys

REST = Arm()

_HAND_LAG = 0.15  # of a move's time: the hand and fingers follow the wrist
_HAND_LEAD = 1.3  # but a hand that comes up from rest takes its shape on the way
_ARC = 1.1  # a rising or falling wrist swings forward, about the elbow


def keyed_arm(keys: ArmKeys, phase: float) -> Arm:
    return Arm(*[interpolate(values, phase) for values in keys.values()])


class _Move(NamedTuple):
    start: float
    seconds: float
    target: Callable[[float], Arm]
    from_rest: bool = False

    def over(self, now: float) -> bool:
        return now >= self.start + self.seconds * (1 + _HAND_LAG)


class ArmPath:
    """Each move fades in over all before it, so no order of moves can make the arm jump."""

    def __init__(self) -> None:
        self._moves = [_Move(-1.0, 0.0, lambda _: REST)]

    def follow(self, target: Callable[[float], Arm], start: float, seconds: float) -> None:
        """Join a moving target, `seconds` after `start`."""
        from_rest = self.at(start).up < REST.up + 0.3
        begun = [move for move in self._showing(start) if move.start < start]
        self._moves = [*begun, _Move(start, seconds, target, from_rest)]

    def move(self, target: Arm, start: float, seconds: float) -> None:
        self.follow(lambda _: target, start, seconds)

    def at(self, now: float) -> Arm:
        first, *later = self._showing(now)
        arm = first.target(now)
        for move in later:
            progress, target = (now - move.start) / move.seconds, move.target(now)
            wrist = ease(progress)
            hand = ease(progress * _HAND_LEAD if move.from_rest else progress - _HAND_LAG)
            out, up, forward = (a + (b - a) * wrist for a, b in zip(arm[:3], target, strict=False))
            forward += _ARC * wrist * (1 - wrist) * abs(target.up - arm.up)
            rest = [a + (b - a) * hand for a, b in zip(arm[3:], target[3:], strict=True)]
            arm = Arm(out, up, forward, *rest)
        return arm

    def _showing(self, now: float) -> list[_Move]:
        """The last move that is over, and those after it."""
        index = len(self._moves) - 1
        while index and not self._moves[index].over(now):
            index -= 1
        return self._moves[index:]
