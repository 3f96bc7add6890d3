"""From the probabilities of each viseme to a mouth that moves as mouths do.

Most shapes blend with their neighbours in time, each by its dominance over the lips. Contacts
(lip on lip, lip on teeth) do not blend: they are made fully, and held long enough to be seen.
Times are in hops of 10 ms.
"""

import math
from collections.abc import Sequence

import numpy as np

from avatar.engine.speech.lipsync import DELAY_HOPS
from avatar.engine.speech.network import OFFSETS, STEP_HOPS, Floats
from avatar.pose import VISEMES

_SHAPES = np.eye(len(VISEMES), dtype=np.float32)
_SIL, _PP, _FF = (VISEMES.index(name) for name in ("sil", "PP", "FF"))
REST: Floats = _SHAPES[_SIL]

# Blending. The lead makes up for the easing below. Any more is taken from the look-ahead.
_LEAD, _SPREAD = 1.1, 1.3
# Tongue sounds leave the lips to the vowels beside them; a doubtful closure or tongue tip is
# only hinted at.
_DOMINANCE = {"sil": 1.3, "PP": 0.15, "TH": 0.6, "DD": 0.8, "kk": 0.8, "nn": 0.8}
_ROUNDED = ("oh", "ou")
_ROUNDING_DOMINANCE, _ROUNDING_LEAD, _ROUNDING_SPREAD = 0.6, 6.0, 2.5
_SHARPENING = np.array(1.5, np.float32)  # a power: the mean of every guess would be a mumble

# Contacts. A stop gives itself away only as it ends, so each is made on late evidence, and
# released on early evidence.
_MAKE_LEAD, _RELEASE_LEAD, _CONTACT_SPREAD = -0.5, 1.2, 1.0
_MAKE, _RELEASE = 0.5, 0.45
_HOLD = 4  # fully made for a whole frame at 25 fps

# Movement: the share of the way that is covered in a hop, and the greatest distances in one.
# Any two pure shapes lie 1.41 apart.
_EASING, _TOP_SPEED, _CONTACT_SPEED = 0.6, 0.38, 0.6

# The jaw drops fully only for a vowel that is both loud and long, or plain speech looks shouted.
# With no effort at all, these shares of each open vowel pass to reduced shapes.
_REDUCTION = {
    "aa": {"ih": 0.15, "nn": 0.2, "kk": 0.2, "sil": 0.05},
    "E": {"ih": 0.2, "sil": 0.15},
    "oh": {"ou": 0.2, "sil": 0.1},
}
_FULL_EFFORT = 0.65
_LENGTH_SPREAD = 5.0

# Both contacts' probabilities now and a little later, and the share of open vowel around now.
_MEASURES = 5


def _blend() -> Floats:
    """From a step's probabilities to each of its hops' shape weights and measures."""
    blend = np.zeros((len(OFFSETS), len(VISEMES), STEP_HOPS, len(VISEMES) + _MEASURES), np.float32)
    for hop in range(STEP_HOPS):
        ahead = np.array(OFFSETS) - (hop + 1 - DELAY_HOPS)
        for shape, name in enumerate(VISEMES):
            dominance = _DOMINANCE.get(name, 1) * _bell(ahead - _LEAD, _SPREAD)
            if name in _ROUNDED:
                dominance += _ROUNDING_DOMINANCE * _bell(ahead - _ROUNDING_LEAD, _ROUNDING_SPREAD)
            blend[:, shape, hop, shape] = dominance
        for column, lead in (-5, _MAKE_LEAD), (-3, _RELEASE_LEAD):
            contact = _bell(ahead - lead, _CONTACT_SPREAD)
            blend[:, _PP, hop, column] = blend[:, _FF, hop, column + 1] = contact
        for name in _REDUCTION:
            blend[:, VISEMES.index(name), hop, -1] = _bell(ahead - _LEAD, _LENGTH_SPREAD)
    return blend.reshape(len(OFFSETS) * len(VISEMES), -1)


def _bell(distance: Floats, spread: float) -> Floats:
    bell: Floats = np.exp(-0.5 * (distance / spread) ** 2)
    bell /= bell.sum()
    return bell


def _reductions() -> Floats:
    """For each hundredth of effort, a matrix that reduces the open vowels."""
    reduction = np.array([[_REDUCTION.get(a, {}).get(b, 0.0) for b in VISEMES] for a in VISEMES])
    reduction -= np.diag(reduction.sum(1))
    softness = (1 - np.linspace(0, 1, 101) / _FULL_EFFORT).clip(0)
    return np.array([_SHAPES + reduction * soft for soft in softness], np.float32)


_BLEND = _blend()
_REDUCTIONS = _reductions()
_TOTAL = np.zeros((len(VISEMES) + _MEASURES,) * 2, np.float32)
_TOTAL[: len(VISEMES)] = 1


class Articulator:
    def __init__(self) -> None:
        self.rest()

    def rest(self) -> None:
        self._mouth = REST
        self._contact: int | None = None
        self._released: int | None = None  # not made again until its evidence has passed
        self._held = 0

    def step(self, probabilities: Floats, levels: Sequence[float]) -> list[Floats]:
        """The mouth for each of the next STEP_HOPS hops, given the voice's level at each."""
        blended = probabilities.ravel().dot(_BLEND).reshape(STEP_HOPS, -1)
        measures = blended[:, -_MEASURES:].tolist()
        blended **= _SHARPENING
        blended /= blended.dot(_TOTAL)
        mouths = []
        for hop, level in enumerate(levels):
            *contacts, length = measures[hop]
            self._choose_contact(*contacts)
            if self._contact is None:
                target = blended[hop, :-_MEASURES].dot(_REDUCTIONS[round(level * length * 100)])
                self._move(target, _EASING, _TOP_SPEED)
            elif self._held or self._move(_SHAPES[self._contact], 1, _CONTACT_SPEED):
                self._held += 1
            mouths.append(self._mouth)
        return mouths

    def _choose_contact(
        self, lips: float, teeth: float, lips_soon: float, teeth_soon: float
    ) -> None:
        if self._contact is not None:
            soon = lips_soon if self._contact == _PP else teeth_soon
            if self._held < _HOLD or soon > _RELEASE:
                return
            self._released, self._contact, self._held = self._contact, None, 0
        heard = _PP if lips > _MAKE else _FF if teeth > _MAKE else None
        if heard != self._released:
            self._contact, self._released = heard, None

    def _move(self, target: Floats, easing: float, top_speed: float) -> bool:
        """Whether the mouth got there."""
        way = target - self._mouth
        share = min(easing, top_speed / (math.sqrt(way.dot(way)) + 1e-9))
        way *= share
        way += self._mouth
        self._mouth = target if share == 1 else way
        return share == 1
