import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.devices.base import RATE
from avatar.devices.card import PICTURE_LEAD_S, SoundCard
from avatar.errors import AvatarError
from avatar.events import LOOKAHEAD_S, Sound
from avatar.realtime.clock import Clock
from tests.devices.room import Room


def level(seconds, value=0.25, direction="output", at=None):
    return Sound(direction, np.full(round(seconds * RATE), value, np.float32), RATE, at)


@pytest.mark.parametrize(
    "device",
    [
        {"latency_s": 0.2, "speed": 1.001},
        {"latency_s": 0.06, "hidden_s": 0.14, "offset_s": 0.14, "speed": 0.999},
    ],
    ids=["stated latency", "offset"],
)
def test_the_clock_follows_a_late_and_drifting_device_for_half_an_hour(device):
    room = Room(period_s=0.05, jitter_s=0.01, **device)
    room.keep = False
    with room.card as card:
        room.run(2)
        leads = []
        for _ in range(1800):
            room.run(1)
            leads.append(card.now() - room.heard())
    assert leads == pytest.approx([PICTURE_LEAD_S] * 1800, abs=0.008)


@given(st.lists(st.tuples(st.floats(0.001, 1), st.floats(-50, 50)), max_size=40))
def test_no_report_stops_the_clock_or_makes_it_jump(reports):
    wall = 0.0
    clock = Clock(lambda: wall)
    before = clock.now()
    for pause, position in reports:
        wall += pause
        clock.report(position)
        now = clock.now()
        assert 0.49 * pause <= now - before <= 1.51 * pause
        before = now


def test_sound_is_played_at_the_place_that_is_returned_and_within_120_ms():
    room = Room()
    with room.card as card:
        room.run(1)
        at = room.inbox.feed(level(0.1))
        assert card.now() + LOOKAHEAD_S <= at <= room.heard() + 0.12
        assert room.inbox.speaking
        room.run(1)
        assert not room.inbox.speaking
    loud = np.flatnonzero(room.played())
    assert (loud[0], len(loud)) == (round(at * RATE), RATE // 10)


@given(st.lists(st.integers(0, 2), min_size=5, max_size=30))
def test_pieces_that_come_up_to_40_ms_late_play_with_no_seam(delays):
    room = Room()
    arrivals = np.maximum.accumulate([n + late for n, late in enumerate([0, *delays])])
    with room.card:
        room.run(0.5)
        for step in range(len(arrivals) + 10):
            for _ in range(np.count_nonzero(arrivals == step)):
                room.inbox.feed(level(0.02))
            room.step()
    loud = np.flatnonzero(room.played())
    assert loud[-1] - loud[0] + 1 == len(loud) == 960 * len(arrivals)


def test_both_sides_are_mixed():
    room = Room()
    room.card.play(level(0.1, 0.25, at=0.0))
    room.card.play(level(0.1, 0.5, "input", at=0.05))
    with room.card:
        room.run(0.2)
    assert room.played()[[0, 3000, 6000, 9000]].tolist() == [0.25, 0.75, 0.5, 0]


def test_clearing_stops_the_sound_within_100_ms_and_the_next_reply_plays():
    room = Room()
    with room.card:
        for _ in range(20):
            room.inbox.feed(level(30))
            room.run(0.2)
            room.inbox.interrupt()
            cut = room.heard()
        room.run(1)
        assert cut - 0.01 < np.flatnonzero(room.played())[-1] / RATE < cut + 0.1
        room.inbox.feed(level(0.1, 0.5))
        room.run(1)
    assert np.count_nonzero(room.played() == 0.5) == RATE // 10


def test_a_short_stall_loses_no_sound_and_the_clock_waits_for_it():
    room = Room()
    with room.card as card:
        room.inbox.feed(level(2))
        room.run(1)
        room.stall(0.2)
        room.run(0.7)
        assert card.now() - room.heard() == pytest.approx(PICTURE_LEAD_S, abs=0.01)
        room.run(1)
    assert np.count_nonzero(room.played()) == 2 * RATE


def test_a_lost_speaker_leaves_the_clock_running_and_is_picked_up_again(caplog):
    room = Room()
    with room.card as card:
        room.run(1)
        room.speaker.unplug()
        wall, now = room.wall, card.now()
        room.inbox.feed(level(1))
        room.run_until(lambda: card.status == "no speaker")
        assert card.now() - now == pytest.approx(room.wall - wall, abs=0.01)
        assert "Lost speaker" in caplog.text
        room.speaker.plugged = True
        room.run_until(lambda: not card.status)
        room.inbox.feed(level(0.1, 0.5))
        room.run(0.4)
    assert np.count_nonzero(room.played()) == np.count_nonzero(room.played() == 0.5) == RATE // 10


def test_the_silent_card_keeps_time():
    wall = [5.0]
    with SoundCard(wall=lambda: wall[0]) as card:
        wall[0] += 1.001
        assert card.now() == pytest.approx(1.001)
        assert not len(card.listen())


def test_what_is_said_while_muted_is_never_given():
    room = Room(listen=True, cancel_echo=False)
    room.air = lambda count: np.full(count, 0.5, np.float32)
    with room.card as card:
        room.run(0.2)
        card.toggle_mute()
        assert card.status == "muted"
        room.run(0.2)
        card.toggle_mute()
        room.run(0.2)
        assert card.listen().reshape(30, -1).max(1).tolist() == [0.5] * 10 + [0] * 10 + [0.5] * 10


def test_a_lost_microphone_is_picked_up_again():
    room = Room(listen=True, cancel_echo=False)
    with room.card as card:
        room.run(1)
        room.microphone.unplug()
        room.run_until(lambda: card.status == "no microphone")
        assert not card.listen().any()
        room.air, room.microphone.plugged = lambda count: np.ones(count, np.float32), True
        room.run_until(lambda: card.listen().any() and not card.status)


def test_an_absurd_offset_is_refused():
    with pytest.raises(AvatarError, match="1000 ms"):
        SoundCard(offset_s=float("nan"))
