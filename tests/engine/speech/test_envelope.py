import numpy as np
import pytest

from avatar.engine.speech.envelope import HOP, RATE, Envelope
from tests.conversation import speech


def follow(samples):
    return Envelope().feed(samples[: len(samples) // HOP * HOP].astype("f4").reshape(-1, HOP))


def noise(seconds, slope):
    spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal(seconds * RATE))
    hertz = np.fft.rfftfreq(seconds * RATE, 1 / RATE).clip(20)
    samples = np.fft.irfft(spectrum / hertz**slope)
    return 0.05 * samples / samples.std()


@pytest.mark.parametrize("voice", ["agent", "user"])
def test_quiet_and_loud_voices_give_the_same_levels(voice):
    loud, quiet = ([v.level for v in follow(speech(3, RATE, voice) * gain)] for gain in (1, 0.03))
    assert np.mean(np.array(loud) > 0.1) > 0.6
    assert np.abs(np.subtract(loud, quiet)).mean() < 0.05


@pytest.mark.parametrize("slope", [0, 0.5, 1])
def test_noise_is_not_speech_even_as_it_starts(slope):
    assert not any(v.speaking for v in follow(np.append(np.zeros(RATE), noise(5, slope))))


def test_speech_is_heard_over_noise():
    sound = 0.2 * noise(4, 0.5)
    sound[2 * RATE : 3 * RATE] += speech(1, RATE)
    speaking = np.array([v.speaking for v in follow(sound)])
    assert speaking[200:300].mean() > 0.6
    assert not speaking[:200].any()
    assert not speaking[315:].any()


@pytest.mark.parametrize("hertz", [90, 150, 240])
def test_pitch_is_found_and_a_drone_becomes_background(hertz):
    times = np.arange(5 * RATE) / RATE
    voices = follow(sum(0.1 / n * np.sin(2 * np.pi * hertz * n * times) for n in range(1, 20)))
    assert voices[50].pitch == pytest.approx(hertz, rel=0.03)
    assert not any(v.speaking for v in voices[350:])
