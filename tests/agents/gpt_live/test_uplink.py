import numpy as np
import pytest

from avatar.agents.gpt_live.uplink import Uplink
from tests.agents.gpt_live.support import tone


def run(seconds, microphone):
    """The pieces sent, when `microphone` gives the sound of each 100 ms."""
    now, sent = 0.0, []
    uplink = Uplink(sent.append, lambda: now)
    for tick in range(seconds * 10):
        now = tick / 10
        uplink.push(microphone(tick), 48_000)
        uplink.fill()
    assert {len(piece) for piece in sent} == {480}
    return sent


def test_silence_flows_when_the_microphone_gives_nothing():
    assert len(run(10, lambda tick: tone(0.1 * (tick < 20), 48_000))) / 50 == pytest.approx(
        10, abs=0.5
    )


def test_a_fast_microphone_loses_silence_and_never_speech():
    sent = run(100, lambda tick: tone(0.11, 48_000) * (tick % 20 < 10))
    assert len(sent) / 50 == pytest.approx(100, abs=0.5)
    assert sum(np.square(piece).sum() for piece in sent) == pytest.approx(55 * 24_000 * 0.045, 0.01)
