"""The verbs that every host shares, and the times that their events are given."""

import numpy as np
import pytest

from avatar import AvatarError
from avatar.agents.gpt_live.wire import delta_event
from avatar.agents.inbox import Inbox
from avatar.base.audio import to_pcm16
from avatar.events import CLOSING_S, LOOKAHEAD_S, MAX_TEXT, Flush, Interruption, Sound
from tests.conversation import tone

RATE = 24_000


class Speaker:
    lead_s = 0.2

    def __init__(self):
        self.queued = []
        self.play, self.clear = self.queued.append, self.queued.clear


class Timed(Inbox):
    def __init__(self, sink=None):
        self.time = 1.0
        super().__init__(lambda: self.time, sink)


@pytest.mark.parametrize(("verb", "event"), [("flush", Flush), ("interrupt", Interruption)])
def test_half_a_sample_does_not_spoil_the_next_utterance(verb, event):
    inbox, pcm = Timed(), to_pcm16(tone(0.1))
    inbox.speak(b"\x01", RATE)
    getattr(inbox, verb)()
    inbox.speak(pcm.tobytes(), RATE)
    *_, between, sound = inbox.take()
    assert isinstance(between, event)
    np.testing.assert_array_equal(to_pcm16(sound.samples), pcm)


def test_words_are_checked_and_cut_to_the_limit():
    inbox = Timed()
    for mistake in [b"hello"], ["hello", "output", float("inf")]:
        with pytest.raises(AvatarError):
            inbox.transcript(*mistake)
    inbox.transcript("word " * MAX_TEXT, "input")
    assert sum(len(words.text) for words in inbox.take()) == MAX_TEXT


def test_lives_words_await_lives_decisions():
    inbox = Timed()
    inbox.event(delta_event("input", "a", "hello"))
    assert [words.decisions for words in inbox.take()] == ["expected"]


def test_an_interruption_empties_the_sink_and_the_next_reply_does_not_wait():
    inbox = Timed(speaker := Speaker())
    assert 1.2 < inbox.speak(tone(9), RATE) < 1.3
    inbox.interrupt()
    assert not speaker.queued and not inbox.speaking
    assert inbox.speak(tone(1), RATE) < 1.3


def test_with_no_sink_sound_starts_after_the_frame_that_has_gone():
    inbox = Timed()
    inbox.take(inbox.time + 0.5 + LOOKAHEAD_S)
    assert inbox.speak(tone(1), RATE) >= 1.5


def test_quiet_is_counted_from_the_last_word_or_sound_and_never_while_busy():
    inbox = Timed()

    def quiet_at(time):
        inbox.time = time
        return inbox.quiet_s

    inbox.transcript("hello", "input")
    assert quiet_at(5) == 4
    ends = inbox.speak(tone(2), RATE) + 2
    assert quiet_at(10) == pytest.approx(10 - ends)
    inbox.think()
    assert quiet_at(20) == 0
    inbox.think(False)
    assert quiet_at(21) == 1


def test_it_ends_after_the_sound_that_was_queued_when_it_was_first_finished():
    inbox = Timed()
    ends = inbox.speak(tone(2), RATE) + 2
    inbox.finish()
    inbox.time = 9
    inbox.finish()
    assert inbox.ended_at == pytest.approx(ends + CLOSING_S)


def test_a_listener_that_has_left_is_given_no_more():
    inbox = Timed()
    stays, leaves = inbox.add_listener(RATE), inbox.add_listener(RATE)
    inbox.remove_listener(leaves)
    inbox.feed(Sound("input", tone(0.02), RATE))
    assert stays.pop() and not leaves.pop()
