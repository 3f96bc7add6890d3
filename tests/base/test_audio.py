import gc

import av.filter
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from avatar.base.audio import Resampler, SoundQueue
from tests.conversation import speech

RATES = st.sampled_from([4000, 8000, 16_000, 22_050, 24_000, 44_100, 44_101, 48_000, 384_000])


def whole(resampler, samples, rate):
    return np.concatenate([resampler.convert(samples, rate), resampler.flush()])


@given(RATES, RATES, st.lists(st.integers(0, 3000), max_size=3))
def test_a_flushed_resampler_is_as_good_as_new(from_rate, to_rate, lengths):
    used = Resampler(to_rate)
    for length in lengths:
        made = whole(used, np.ones(length, np.float32), from_rate)
        assert len(made) == round(length * to_rate / from_rate)
    samples = np.pad(speech(0.2), (4000, 0))
    expected = whole(Resampler(to_rate), samples, from_rate)
    np.testing.assert_allclose(whole(used, samples, from_rate), expected, atol=1e-3)


@given(st.lists(RATES, max_size=4), RATES)
def test_a_resampler_loses_nothing_when_its_input_changes_rate(rates, to_rate):
    resampler = Resampler(to_rate)
    made = [resampler.convert(np.ones(rate, np.float32), rate) for rate in rates]
    assert sum(map(len, made)) + len(resampler.flush()) == len(rates) * to_rate


def test_replies_and_interruptions_leave_no_resampler_for_the_collector():
    def graphs():
        return sum(type(thing) is av.filter.Graph for thing in gc.get_objects())

    queue, reply = SoundQueue(48_000), speech(0.1, 24_000)
    gc.disable()
    try:
        before = graphs()
        for second in range(20):
            queue.add(reply, 24_000, second)
            assert queue.read(48_000 if second % 2 else 1000).any()
            queue.clear()
            queue.read(48_000 * (second + 1) - queue.position)
        assert graphs() - before == 1
    finally:
        gc.enable()
