import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.agents.inbox import Inbox
from avatar.events import Sound
from avatar.realtime.capture import Capture
from tests.conversation import tone


def run(seconds, microphone):
    """The blocks that a listener gets, when `microphone` gives the sound of each 100 ms."""
    now, sent = 0.0, []
    inbox = Inbox(lambda: now)
    blocks = inbox.add_listener(24_000)
    for tick in range(seconds * 10):
        now = tick / 10
        inbox.hear(microphone(tick), 48_000)
        inbox.fill()
        sent += [np.frombuffer(block, "<i2") / 32768 for block in iter(blocks.pop, None)]
    assert {len(block) for block in sent} == {480}
    return sent


def test_silence_flows_when_the_microphone_gives_nothing():
    sent = run(10, lambda tick: tone(0.1 * (tick < 20), 48_000))
    assert len(sent) / 50 == pytest.approx(10, abs=0.5)


def test_a_fast_microphone_loses_silence_and_never_speech():
    sent = run(100, lambda tick: tone(0.11, 48_000) * (tick % 20 < 10))
    assert len(sent) / 50 == pytest.approx(100, abs=0.5)
    assert sum(np.square(piece).sum() for piece in sent) == pytest.approx(55 * 24_000 * 0.045, 0.01)


def test_waking_from_sleep_does_not_flood_the_listener():
    assert Capture().fill(3600) <= 1


@given(st.lists(st.floats(0, 0.08), min_size=2, max_size=50))
def test_jitter_leaves_no_seam(delays):
    capture, block = Capture(), Sound("input", tone(0.02), 24_000)
    arrivals = np.maximum.accumulate([1 + n * 0.02 + late for n, late in enumerate(delays)])
    assert np.diff([capture.place(block, now).at for now in arrivals]) == pytest.approx(0.02)


@given(st.lists(st.tuples(st.floats(0, 2), st.integers(1, 40)), max_size=20))
def test_speech_stays_near_real_time_through_any_stalls_and_bursts(bursts):
    capture, block, now = Capture(), Sound("input", tone(0.02), 24_000), 1.0
    for wait, count in bursts:
        now += wait
        assert all(-0.13 < capture.place(block, now).at - now < 0.41 for _ in range(count))


def test_no_silence_is_made_up_for_a_block_that_is_only_late():
    capture = Capture()
    capture.place(Sound("input", tone(0.02), 24_000), 0.02)
    assert capture.fill(0.2) == 0
    assert capture.fill(0.5) == pytest.approx(0.48)


def test_after_a_long_gap_only_a_second_is_made_up_before_quiet_is_left_out():
    capture, block = Capture(), Sound("input", 0 * tone(0.1), 24_000)
    assert sum(capture.place(block, 60) is not None for _ in range(100)) == pytest.approx(12, abs=1)


def test_sound_is_not_placed_where_it_would_come_too_late():
    assert Capture().place(Sound("input", tone(1), 24_000), 5, earliest=4.9).at == 4.9
