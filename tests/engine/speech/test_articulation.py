import numpy as np
import pytest

from avatar.engine.speech.articulation import Articulator
from avatar.engine.speech.lipsync import DELAY_HOPS
from avatar.engine.speech.network import OFFSETS, STEP_HOPS
from avatar.pose import VISEMES


def articulated(*spans):
    """Each viseme's weight on screen at each hop, from a network that is never wrong."""
    truth = np.array([VISEMES.index(name) for name, hops in spans for _ in range(hops)])
    shapes, articulator = np.eye(len(VISEMES), dtype=np.float32), Articulator()
    rows = []
    for newest in range(DELAY_HOPS - 1, len(truth) + DELAY_HOPS - 1, STEP_HOPS):
        chances = shapes[truth.take(newest + np.array(OFFSETS), mode="clip")]
        rows += articulator.step(chances, [1.0] * STEP_HOPS)
    return dict(zip(VISEMES, np.array(rows).T, strict=True))


@pytest.mark.parametrize("contact", ["PP", "FF"])
def test_the_briefest_contact_is_made_fully_for_40_ms(contact):
    weights = articulated(("aa", 20), (contact, 3), ("aa", 20))
    assert np.count_nonzero(weights[contact] == 1) >= 4
    assert weights["aa"][32] > 0.9


def test_a_bite_gives_way_to_a_closure():
    weights = articulated(("aa", 20), ("FF", 7), ("PP", 7), ("aa", 20))
    assert weights["FF"][23] == weights["PP"][31] == 1


def test_rounding_starts_earlier_than_other_vowels():
    rounded, wide = (articulated(("DD", 20), (name, 20))[name] for name in ("ou", "aa"))
    assert np.argmax(rounded > 0.1) <= np.argmax(wide > 0.1) - 3


def test_a_shape_is_half_made_when_its_sound_begins():
    assert 18 <= np.argmax(articulated(("SS", 20), ("aa", 20))["aa"] > 0.5) <= 20


def test_a_single_hop_of_another_shape_barely_shows():
    assert articulated(("E", 20), ("kk", 1), ("E", 20))["kk"].max() < 0.2


def test_a_short_vowel_opens_the_jaw_less_than_a_long_one():
    short, long = (articulated(("DD", 20), ("aa", hops), ("DD", 20))["aa"] for hops in (4, 16))
    assert 0.4 < short.max() < 0.7 < 0.95 < long.max()
