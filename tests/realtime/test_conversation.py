from fractions import Fraction

import numpy as np
import pytest

from avatar.events import Interruption, Sound, Transcript
from avatar.realtime.conversation import Conversation
from avatar.realtime.decider import Decider
from tests.conversation import cue, engine_with, tone

RATE = 24_000


class Late(Decider):
    """Keeps what it is given, and has `results` ready from a second in."""

    def __init__(self, *results):
        self.given, self._results = [], list(results)

    def route(self, event):
        self.given.append(event)
        return [event]

    def ready(self, now):
        while now >= 1 and self._results:
            yield self._results.pop()


def conversation(decider=None, *, real_time=False):
    engine = engine_with(lipsync="envelope")
    return Conversation(engine, decider or Decider(), Fraction(50), RATE, real_time=real_time)


def steps(talk, until):
    return [talk.step(0) for _ in range(round((until - talk.next_time) * 50))]


def test_a_frames_own_time_gives_that_frame():
    talk = conversation()
    assert [talk.step(n / 50).number for n in range(1, 90, 2)] == list(range(1, 90, 2))


def test_new_sound_starts_where_the_mouth_has_not_yet_looked():
    talk = conversation()
    talk.step(1)
    assert talk.feed(Sound("output", tone(1), RATE)) == pytest.approx(1.07)


def test_an_interruption_frees_the_time_of_the_sound_that_it_drops():
    talk = conversation()
    talk.feed(Sound("output", tone(9), RATE))
    talk.step(1)
    talk.feed(Interruption())
    assert talk.speaks_until == pytest.approx(1.02)
    assert not talk.step(2).audio.any()


def test_the_agents_words_wait_for_the_queued_sound_and_the_users_do_not():
    talk = conversation(decider := Late())
    talk.feed(Sound("output", tone(1), RATE))
    for words in ("input", "Now."), ("output", "Next."):
        talk.feed(Transcript(*words))
    talk.feed(Sound("output", tone(0.4), RATE))
    heard = {note.text: step.pose.t for step in steps(talk, 1.5) for note in step.notes}
    assert heard == pytest.approx({"Now.": 0, "Next.": 1}, abs=0.021)
    assert [words.start for words in decider.given] == [None, 1]


def test_a_decider_is_told_when_words_came_and_its_late_result_shows():
    words, result = cue("input", 0, "happy")
    talk = conversation(decider := Late(result))
    talk.feed(words)
    assert not talk.step(0.9).pose.expressions
    talk.feed(Transcript("input", " more"))
    assert decider.given[-1].at == pytest.approx(0.9)
    assert steps(talk, 1.5)[-1].pose.expressions["happy"] > 0.3


def test_the_users_sound_counts_towards_the_end():
    talk = conversation()
    talk.feed(Sound("input", tone(3), RATE))
    assert talk.sounds_until == pytest.approx(3)


def test_one_very_late_piece_of_the_users_sound_delays_the_rest_by_half_a_second_at_most():
    talk = conversation(real_time=True)
    talk.step(3)
    talk.feed(Sound("input", tone(0.02), RATE, 0.0))
    talk.feed(Sound("input", tone(0.02), RATE, 3.0))
    heard = np.concatenate([step.user_audio for step in steps(talk, 4)])
    assert 3.02 + np.flatnonzero(heard)[0] / RATE == pytest.approx(3.5, abs=0.001)
