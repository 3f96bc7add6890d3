import pytest

from avatar import Channel
from avatar.agents.gpt_live.downlink import Downlink
from avatar.agents.gpt_live.wire import choice_answers, decision_event, delta_event
from tests.conversation import tone

RATE = 24_000


class Line(Downlink):
    """A session that was asked for 10 s into the call, and started a second later."""

    def __init__(self, *, attached=False):
        self.time, self.channel = 10.0, Channel(lambda: self.time)
        super().__init__(self.channel, attached=attached)
        self.begin(0)
        self.time = 11.0
        self.event({"type": "session.started"})

    def words(self, direction, start):
        self.event(delta_event(direction, "a", "word", start, start + 0.2))
        return self.channel.take()[-1]


def test_the_users_words_move_to_the_calls_clock_and_are_never_in_the_future():
    line = Line()
    line.time = 14
    assert [line.words("input", start).start for start in (2, 9)] == [13, 14]


def test_the_agents_words_are_heard_with_their_sound():
    line = Line()
    line.time = 14
    line.sound("output", tone(1), RATE, 600.0)
    line.sound("output", tone(1), RATE, 601.2)
    second = line.channel.take()[-1]
    assert second.at == pytest.approx(15.3)
    assert line.words("output", 601.2).start == pytest.approx(second.at)


def test_a_session_that_was_joined_late_has_no_known_start():
    assert Line(attached=True).words("output", 20).start == pytest.approx(11.1)


def test_a_new_session_has_ids_of_its_own_which_its_decisions_follow():
    line = Line()
    first = line.words("input", 0)
    line.begin(1)
    again = line.words("input", 0)
    line.event(decision_event("input", "a", choice_answers(expression="happy")))
    assert line.channel.take()[-1].source_id == again.id != first.id


@pytest.mark.parametrize("attached", [False, True])
def test_lives_mute_lasts_as_long_as_its_session(attached):
    line = Line(attached=attached)
    line.event({"type": "session.input_audio.muted"})
    assert line.channel.muted_by
    line.begin(1)
    assert bool(line.channel.muted_by) == attached
