from types import SimpleNamespace

import pytest

from avatar import Face
from avatar.events import Sound
from avatar.sources import Source
from avatar.stage import AsyncStage, Stage, frames, perform
from tests.conversation import RATE, opening, speech
from tests.integrations.clock import now, on_fake_time, stall


def face(fps=50):
    return Face(None, fps=fps, decider="none", lipsync="envelope")


class Pieces(Source):
    """Sound in pieces of 10 ms, each given no sooner than it is asked for."""

    def __init__(self, sound):
        pieces = enumerate(sound.reshape(-1, RATE // 100))
        self._left = [Sound("output", piece, RATE, n / 100) for n, piece in pieces]

    def take(self, until):
        while self._left and self._left[0].at < until:
            yield (piece := self._left.pop(0))
            if not self._left:
                self.ended_at = piece.at + piece.seconds


def test_a_source_in_pieces_moves_the_mouth_as_its_whole_sound_does():
    sound, whole = speech(0.6), face()
    whole.speak(sound, RATE)
    expected = [opening(frame.pose) for frame in whole.frames()][:30]
    assert max(expected) > 0.3
    shown = [opening(frame.pose) for frame in frames(Pieces(sound), face())]
    assert shown == pytest.approx(expected, abs=0.001)


def test_no_frame_comes_early_and_no_sleep_is_long():
    stage = Stage(face(fps=1))
    assert [bool(stage.step(at)) for at in (0, 0.5, 1)] == [True, False, True]
    assert 0 < stage.wait_s(1) < 0.3


def test_an_output_that_is_dismissed_ends_the_show():
    shown = []
    perform(Pieces(speech(1)), face(), [SimpleNamespace(write=shown.append, dismissed=True)])
    assert len(shown) == 1


@on_fake_time
async def test_speech_waits_out_a_stall_and_the_time_is_made_up_in_silence():
    talker, times = face(), []
    talker.speak(speech(1), RATE)
    async for frame in AsyncStage(talker, longest_skip_s=0.1):
        times.append(frame.t)
        if frame.index == 10:
            stall(2)
        if now() > 4:
            break
    assert times[10:12] == pytest.approx([0.2, 0.32])
    assert times[-1] == pytest.approx(4, abs=0.03)
