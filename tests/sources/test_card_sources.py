import numpy as np
import pytest

from avatar import Face
from avatar.devices.base import RATE
from avatar.events import Busy, Sound
from avatar.sources import Source
from avatar.sources.card import InboxSource, OwnVoice, Playback
from avatar.sources.script import Script
from avatar.stage import Stage
from tests.conversation import opening, speech
from tests.devices.room import Room


def test_a_script_is_heard_whole_though_the_main_thread_is_held_up():
    agent, user, room = speech(2), speech(2, voice="user"), Room()
    tracks = [[Sound("output", agent, RATE, 0.0)], [Sound("input", user, RATE, 2.0)]]
    with Playback(Script(tracks), room.card) as playback:
        room.run(2.5)
        assert [sound.at for sound in playback.take(playback.now())] == [0, 2]
        room.run(2)
    assert np.array_equal(room.played()[: 4 * RATE], np.concatenate([agent, user]))
    assert 4 < playback.ended_at < 4.5


def test_what_has_no_time_of_its_own_is_not_given_early():
    class Later(Source):
        given = False

        def take(self, until):
            if until > 1 and not self.given:
                self.given = True
                yield Busy(True)

    with Playback(Later(), Room().card) as playback:
        assert list(playback.take(0.95)) == []
        assert list(playback.take(1.05)) == [Busy(True)]


@pytest.mark.parametrize("steps_per_frame", [1, 2, 7])
def test_your_own_voice_is_the_faces_with_no_gap_and_little_delay(steps_per_frame):
    room, sounds = Room(listen=True, cancel_echo=False), []
    with OwnVoice(room.card) as voice:
        room.run(0.2)
        room.card.listen()
        for _ in range(50):
            room.run(0.02 * steps_per_frame)
            sounds += voice.take(voice.now())
            assert 0.04 < sounds[-1].at + sounds[-1].seconds - voice.now() < 0.1
    assert {sound.direction for sound in sounds} == {"output"}
    assert np.diff([sound.at for sound in sounds]) == pytest.approx(
        [s.seconds for s in sounds[:-1]]
    )


def test_sound_is_kept_well_ahead_of_the_frames():
    room, late = Room(), Sound("output", speech(0.5), RATE, 4.0)
    with Playback(Script([[late]]), room.card) as playback:
        room.run(2)
        list(playback.take(playback.now()))
        room.run(3)
    assert np.array_equal(room.played()[4 * RATE :][: RATE // 2], late.samples)


def test_the_microphone_and_its_mute_reach_an_apps_window():
    room = Room(listen=True, cancel_echo=False)
    room.air = lambda count: np.full(count, 0.5, np.float32)
    with InboxSource(room.card) as source:
        room.run(0.1)
        source.toggle_mute()
        (heard,) = source.take(source.now())
        assert (heard.direction, heard.samples.max(), source.status) == ("input", 0.5, "muted")


def test_a_duration_does_not_change_how_your_own_voice_moves_the_mouth():
    def mouth(duration):
        room, voice = Room(listen=True, cancel_echo=False), iter(speech(1).reshape(50, -1))
        room.air = lambda count: next(voice)
        with OwnVoice(room.card, duration) as source:
            stage, shown = Stage(Face(None, fps=50, real_time=True), source), []
            for _ in range(25):
                room.run(0.04)
                shown += filter(None, (stage.step(source.now() + late) for late in (0, 0.02)))
        return [opening(frame.pose) for frame in shown]

    limited, endless = mouth(0.8), mouth(None)
    assert max(limited) > 0.3 and len(limited) < len(endless)
    assert limited[:-5] == endless[: len(limited) - 5]
