import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.events import LOOKAHEAD_S, Sound
from avatar.realtime.playout import MAX_BACKLOG_S, Playout
from tests.conversation import silence, speech, tone

RATE = 24_000


def quiet(seconds):
    return silence(seconds, RATE)


def stream(playout, parts, arrival=lambda t: t, piece_s=0.1, start=0.0, timed=False):
    """Each placed sound, with the time at which it arrived."""
    samples, step, placed, now = np.concatenate(parts), round(piece_s * RATE), [], 0.0
    for first in range(0, len(samples), step):
        position = start + first / RATE
        now = max(now, arrival(position))
        piece = samples[first : first + step]
        sounds = playout.place_stream(
            Sound("output", piece, RATE), now, 0.06, position if timed else None
        )
        placed += [(sound, now) for sound in sounds]
    return placed


def heard(placed):
    line = np.zeros(round((placed[-1][0].at + 20) * RATE), np.float32)
    for sound, _ in placed:
        line[round(sound.at * RATE) :][: len(sound.samples)] += sound.samples
    return line


def onsets(placed):
    loud = np.flatnonzero(np.abs(heard(placed)) > 0.01) / RATE
    return loud[np.diff(loud, prepend=-1) > 0.05]


@pytest.mark.parametrize("piece_s", [0.02, 0.1])
def test_sound_is_heard_within_120_ms_with_the_look_ahead(piece_s):
    placed = stream(Playout(), [quiet(1), tone(1), quiet(1), tone(1)], piece_s=piece_s)
    assert onsets(placed) == pytest.approx([1.1, 3.1], abs=0.02)
    assert all(LOOKAHEAD_S <= sound.at - arrived <= 0.12 for sound, arrived in placed)


@pytest.mark.parametrize("pace", [0.999, 1.001])
def test_a_clock_that_is_off_adds_no_delay(pace):
    placed = stream(Playout(), [tone(3), quiet(2)] * 120, lambda t: t * pace)
    assert onsets(placed) == pytest.approx(np.arange(120) * 5 * pace + 0.1, abs=0.025)
    assert all(LOOKAHEAD_S - 0.005 <= sound.at - arrived <= 0.125 for sound, arrived in placed)


def test_a_burst_keeps_every_sample_of_speech_and_its_pauses():
    said = np.concatenate([speech(2, RATE), quiet(0.3), speech(2, RATE) / 10])
    placed = stream(Playout(), [tone(0.1), said], lambda t: 0)
    assert heard(placed)[round((placed[0][0].at + 0.1) * RATE) :][: len(said)] == pytest.approx(
        said
    )


def test_the_delay_from_a_stall_drains_in_the_next_silence():
    playout = Playout()
    placed = stream(playout, [tone(4), quiet(8), tone(1)], lambda t: 7 if 2 <= t < 7 else t)
    assert onsets(placed) == pytest.approx([0.1, 7.1, 12.1], abs=0.015)
    assert np.count_nonzero(heard(placed)) == np.count_nonzero(tone(4)) + np.count_nonzero(tone(1))
    starts = [playout.stream_words(start, start + 0.2, 13)[0] for start in (0, 1, 3, 12)]
    assert starts == pytest.approx([0.1, 1.1, 8.1, 12.1], abs=0.015)


def test_a_hiccup_that_broke_speech_once_is_allowed_for_afterwards():
    parts = [tone(1.3), quiet(0.7)] * 2
    placed = stream(Playout(), parts, lambda t: t + 0.09 * (0.99 < t % 2 < 1.01), piece_s=0.02)
    assert len(onsets(placed)) == 2 + 1


def test_words_that_come_with_a_burst_wait_for_their_sound():
    playout = Playout()
    stream(playout, [tone(5)], lambda t: 0.5)
    assert playout.stream_words(3, 3.2, 0.5) == pytest.approx((3.6, 3.8))
    assert playout.stream_words(7, 7.2, 0.5)[0] == pytest.approx(7.6)
    assert playout.stream_words(1e9, 1e9, 0.5)[0] == pytest.approx(5.6)


@pytest.mark.parametrize("second_start", [10.0, 1.0], ids=["session time", "sound time"])
def test_words_find_their_sound_when_silence_is_left_out(second_start):
    playout = Playout()
    stream(playout, [tone(1)])
    playout.stream_words(0, 1, 1)
    stream(playout, [tone(3)], lambda t: 10)
    assert playout.stream_words(second_start, second_start + 2, 10)[0] == pytest.approx(10.1)
    assert playout.stream_words(second_start + 2, second_start + 3, 10)[0] == pytest.approx(12.1)


@pytest.mark.parametrize("offset", [5, 20, 600])
def test_words_on_a_timeline_of_their_own_are_paired_with_the_sound(offset):
    playout = Playout()
    stream(playout, [quiet(2), tone(0.4)])
    starts = [playout.stream_words(offset + at, offset + at + 0.2, 2.3)[0] for at in (2, 3.4)]
    assert starts == pytest.approx([2.1, 3.5])


@pytest.mark.parametrize(("joined_late", "due"), [(False, 20), (True, 1.1)])
def test_words_before_any_sound_wait_only_if_the_sessions_start_is_known(joined_late, due):
    playout = Playout()
    playout.restart(0, joined_late=joined_late)
    assert playout.stream_words(20, 20.2, 1)[0] == pytest.approx(due)


def test_timed_sound_keeps_its_gaps_and_may_start_in_mid_session():
    playout = Playout()
    first = stream(playout, [tone(1)], lambda t: 0, start=600, timed=True)
    second = stream(playout, [tone(1)], lambda t: 0, start=601.2, timed=True)
    assert np.diff(onsets(first + second)) == pytest.approx([1.2], abs=0.002)
    assert playout.stream_words(601.2, 601.4, 0)[0] == pytest.approx(second[0][0].at)


def test_a_new_session_starts_its_timeline_again():
    playout = Playout()
    stream(playout, [tone(2)])
    playout.restart(50)
    stream(playout, [quiet(1), tone(1)], lambda t: 50 + t)
    assert playout.stream_words(1, 1.2, 52)[0] == pytest.approx(51.1)


def test_the_backlog_has_a_limit(caplog):
    playout = Playout()
    stream(playout, [tone(10)] * 70, lambda t: 0, piece_s=10)
    assert playout.end < MAX_BACKLOG_S + 11
    assert len(caplog.records) == 1


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 12_000), st.booleans()), max_size=30))
def test_speech_is_never_lost_overlapped_or_placed_in_the_past(pieces):
    playout, now, end, given_loud, placed_loud = Playout(), 0.0, 0.0, 0, 0
    for wait, count, loud in pieces:
        now += wait
        given_loud += count * loud
        for sound in playout.place_stream(
            Sound("output", np.full(count, 0.5 * loud, np.float32), RATE), now, 0.06
        ):
            assert sound.at >= max(end, now + 0.06) - 1e-9
            end = sound.at + len(sound.samples) / RATE
            placed_loud += np.count_nonzero(sound.samples)
    assert placed_loud == given_loud


def delay(playout, now):
    """How long after its arrival a new run of sound is heard."""
    return playout.place_stream(Sound("output", tone(0.02), RATE), now, 0.06)[0].at - now


def test_the_allowance_for_hiccups_has_a_limit_and_wears_off():
    playout = Playout()
    assert [delay(playout, now) for now in (0, 0.3, 0.6, 1.5)][-1] == pytest.approx(0.2, abs=0.01)
    stream(playout, [quiet(15)], start=1.5)
    assert delay(playout, 20) == pytest.approx(0.1)


def test_sound_starts_after_what_a_slow_sink_has_taken():
    sound = Sound("output", tone(0.02), RATE)
    assert 1.3 < Playout().place_stream(sound, 1, 0.3)[0].at < 1.36
    assert 1.3 < Playout().place_live(sound, 1, 0.3).at < 1.36


def test_a_piece_that_is_just_in_time_follows_on():
    playout, piece = Playout(), Sound("output", tone(0.1), RATE)
    first = playout.place_live(piece, 1, 0.02)
    assert playout.place_live(piece, 1.15, 0.02).at == pytest.approx(first.at + 0.1)


def test_a_gap_in_a_timed_stream_is_not_silence_that_it_sent():
    playout = Playout()
    for start in 0, 6:
        stream(playout, [quiet(0.1), tone(1), quiet(0.2)], start=start, timed=True)
    assert not playout.carries_silence


def test_a_stream_shows_where_its_speech_ends_and_that_it_sends_silence():
    playout = Playout()
    stream(playout, [tone(1), quiet(1)])
    assert not playout.carries_silence
    stream(playout, [quiet(1)], start=2)
    assert playout.carries_silence
    assert (playout.voiced_until, playout.end) == pytest.approx((1.1, 3.1))
    playout.clear(0.5)
    assert (playout.voiced_until, playout.end) == (0.5, 0.5)


def test_words_keep_their_length_and_are_not_put_past_trimmed_silence():
    playout = Playout()
    stream(playout, [tone(1), quiet(5), tone(1)], lambda t: 0)
    assert playout.stream_words(5, 5.3, 0) == pytest.approx((1.5, 1.8), abs=0.1)


def test_a_gap_in_timed_sound_counts_as_its_pause():
    playout = Playout()
    stream(playout, [tone(1)], lambda t: 0, timed=True)
    later = stream(playout, [quiet(1), tone(1)], lambda t: 0, start=3, timed=True)
    assert onsets(later) == pytest.approx([1.5], abs=0.01)


def test_words_that_run_on_through_a_stall_stay_with_their_sound():
    playout = Playout()
    stream(playout, [tone(1)])
    playout.stream_words(0, 1.1, 1)
    stream(playout, [tone(3)], lambda t: 10)
    assert playout.stream_words(1.25, 2, 10)[0] == pytest.approx(10.35)


def test_words_too_late_to_be_a_runs_first_are_shown_late_rather_than_early():
    playout = Playout()
    stream(playout, [tone(5)], lambda t: 10)
    assert playout.stream_words(12, 12.2, 10)[0] == pytest.approx(13.1)
