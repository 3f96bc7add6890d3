import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.base.alignment import speech_spans, spread
from avatar.events import Sound
from tests.conversation import RATE, silence, speech


@pytest.mark.parametrize(("gain", "noise"), [(1, 0), (0.01, 0), (1, 0.005)])
def test_speech_is_found_at_any_level(gain, noise):
    sound = gain * np.concatenate([silence(20), speech(1.4), silence(1), speech(1.4)])
    sound += np.random.default_rng(0).normal(0, noise, len(sound))
    spans = speech_spans(Sound("output", piece, RATE) for piece in np.array_split(sound, 7))
    assert np.ravel(spans) == pytest.approx([20, 21.4, 22.4, 23.8], abs=0.2)


def test_silence_is_one_span():
    assert speech_spans([Sound("output", silence(2), RATE, 5)]) == [(5, 7)]


def test_a_pause_falls_after_the_sentence_that_ends_near_it():
    times = spread(["Oh", "no.", "That", "is", "a", "real", "shame."], [(0, 1), (5, 6)])
    assert [times[1][1], times[2][0]] == pytest.approx([1, 5])


@given(
    st.lists(st.text("ab,.", min_size=1, max_size=9), max_size=40),
    st.lists(st.tuples(st.floats(0, 9), st.floats(0, 9)), min_size=1, max_size=12),
)
def test_every_word_gets_a_time_in_order_and_inside_a_span(words, lengths):
    spans = np.cumsum(lengths).reshape(-1, 2).tolist()
    times = spread(words, spans)
    assert len(times) == len(words)
    assert (np.diff(np.ravel(times)) > -1e-9).all()
    assert all(any(a <= start and end <= b + 1e-9 for a, b in spans) for start, end in times)
