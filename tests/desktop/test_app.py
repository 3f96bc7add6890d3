import itertools

import numpy as np
import pytest

import avatar
from avatar.devices import system
from tests.conversation import RATE, speech


def window(**options):
    return avatar.Window(size=(160, 160), decider="none", **options)


def test_a_task_speaks_and_the_window_closes_once_it_has_been_heard():
    with window() as face:
        starts = []
        face.run(lambda: starts.append(face.speak(speech(1.2), RATE)))
        assert face.speaks_until == pytest.approx(starts[0] + 1.2)
        assert face.next_time > starts[0] + 1
        assert not face.running
        with pytest.raises(avatar.AvatarError, match="closed"):
            face.run()


def test_an_interruption_ends_the_wait():
    def talk():
        face.speak(speech(100), RATE)
        face.interrupt()

    with window() as face:
        face.run(talk)
        assert face.next_time < 50


def test_what_the_task_raises_comes_out_of_run():
    with window() as face, pytest.raises(avatar.AvatarError, match="no expression 'glad'"):
        face.run(lambda: face.show("glad"))


def test_the_microphone_is_given_at_the_rate_asked_for(monkeypatch):
    monkeypatch.setattr(system.SystemMicrophone, "start", lambda self, push: None)
    with window(microphone=True) as face:
        blocks = []
        face.run(lambda: blocks.extend(itertools.islice(face.listen(16_000), 5)))
    assert np.frombuffer(blocks[-1], np.int16).shape == (320,)


def test_listening_needs_a_microphone():
    with window() as face, pytest.raises(avatar.AvatarError, match="microphone=True"):
        next(face.listen())


def test_waiting_lasts_until_the_speech_has_been_heard():
    def talk():
        ends = face.speak(speech(0.5), RATE) + 0.5
        face.wait()
        waited.append(face.speak(b"", RATE) - ends)

    with window() as face:
        waited = []
        face.run(talk)
    assert waited[0] > 0.05


def test_stopping_ends_the_run_in_mid_speech_and_nothing_is_queued_after_it():
    def talk():
        face.speak(speech(20), RATE)
        face.stop()

    with window() as face:
        face.run(talk)
        face.speak(speech(20), RATE)
        assert face.next_time < 15 and face.speaks_until < 35


def test_leaving_the_block_closes_the_face(monkeypatch):
    closed = []
    monkeypatch.setattr(avatar.Face, "close", lambda face: closed.append(face))
    with window():
        assert not closed
    assert closed
