"""bobby.ogg is Piper's en_US-john voice, which the model was not trained on."""

from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from avatar.base.audio import Resampler
from avatar.engine.speech.envelope import HOP, RATE, Envelope, Voice
from avatar.engine.speech.lipsync import DELAY_HOPS
from avatar.engine.speech.visemes import VisemeMouth
from avatar.pose import VISEMES
from avatar.sources.media import Media

# "Bobby may move five blue boats": spans in hops, from a forced aligner.
CLOSURES = [(23, 30), (49, 58), (68, 79), (102, 114), (171, 179), (199, 208)]
BITES = [(127, 144), (159, 171)]
ROUNDED = [(114, 127), (187, 199), (208, 227)]
WIDE = [(30, 49), (144, 154)]
VOWELS = ("aa", "E", "ih", "oh", "ou")
SECONDS = np.arange(4 * RATE) / RATE


def resampled(samples, from_rate, to_rate):
    resampler = Resampler(to_rate)
    return np.concatenate([resampler.convert(samples, from_rate), resampler.flush()])


@cache
def bobby():
    sounds = list(Media(Path(__file__).with_name("bobby.ogg")))
    return resampled(np.concatenate([sound.samples for sound in sounds]), sounds[0].rate, RATE)


def as_hops(sound):
    return np.pad(sound, (0, -len(sound) % HOP)).astype(np.float32).reshape(-1, HOP)


def shown(sound):
    """The mouth on screen at each hop."""
    hops = as_hops(np.pad(sound, (0, DELAY_HOPS * HOP)))
    return VisemeMouth().shapes(hops, Envelope().feed(hops))[DELAY_HOPS - 1 :]


def weight(rows, *names):
    return rows[:, [VISEMES.index(name) for name in names]].sum(1)


def hiss(count):
    return np.random.default_rng(0).normal(size=count)


def vowel(formants, pitch=130):
    harmonics = np.arange(pitch, 4000, pitch)
    gains = np.prod([f**2 / abs(f**2 - harmonics**2 + 90j * harmonics) for f in formants], axis=0)
    sound = gains / harmonics @ np.sin(2 * np.pi * np.outer(harmonics, SECONDS))
    return 0.08 * sound / sound.std()


CHANNELS = {
    "clean": lambda sound: sound,
    "30 dB quieter": lambda sound: sound / 32,
    "8 kHz": lambda sound: resampled(resampled(sound, RATE, 8000), 8000, RATE),
    "noisy": lambda sound: sound + hiss(len(sound)) * sound.std() / 30,
}


@pytest.mark.parametrize("channel", CHANNELS)
def test_lips_close_bite_round_and_open(channel):
    rows = shown(CHANNELS[channel](bobby()))
    closed = [weight(rows[start - 2 : end], "PP").max() > 0.99 for start, end in CLOSURES]
    assert sum(closed) >= (6 if channel == "clean" else 4)
    assert weight(rows[slice(*BITES[0])], "FF").max() > 0.99
    for start, end in ROUNDED:
        assert weight(rows[start:end], "oh", "ou").max() > 0.6
    for start, end in WIDE:
        assert weight(rows[start:end], "aa").max() > 0.55


@pytest.mark.parametrize("phase", range(4))
def test_contacts_survive_25_fps(phase):
    rows = shown(bobby())
    at = np.arange(phase, len(rows), 4)
    for name, spans in ("PP", CLOSURES), ("FF", BITES):
        for start, end in spans:
            assert weight(rows[at[(at >= start - 3) & (at < end + 2)]], name).max() > 0.99


def test_the_mouth_never_jumps_or_flickers():
    rows = shown(bobby())
    assert np.abs(np.diff(rows, axis=0)).max() < 0.6
    changes = np.count_nonzero(np.diff(rows.argmax(1)))
    assert 15 <= changes <= 30  # the sentence has 19 phones


@pytest.mark.parametrize("cut", [40, 75, 90, 140, 220])
def test_the_mouth_shuts_within_200_ms_of_a_cut_and_stays_shut(cut):
    rows = shown(np.pad(bobby()[: cut * HOP], (0, RATE)))
    assert weight(rows[cut - 10 : cut], "sil").min() < 0.1
    assert weight(rows[cut + 20 :], "sil").min() == 1


def test_speech_after_a_long_silence_is_followed_as_well():
    first = as_hops(np.pad(bobby(), (0, 60 * RATE))).ravel()
    rows = shown(np.concatenate([first, bobby()]))[len(first) // HOP :]
    assert np.mean(rows.argmax(1) == shown(bobby()).argmax(1)) > 0.75


def chords():
    notes = [[220, 277, 330], [196, 247, 294], [175, 220, 262], [165, 208, 247]] * 2
    t = SECONDS[: RATE // 2]
    tones = [sum(np.sin(2 * np.pi * f * n * t) / n for f in c for n in (1, 2, 3)) for c in notes]
    return 0.06 * np.concatenate([tone * np.exp(-3 * t) for tone in tones])


NOT_SPEECH = {
    "hiss": lambda: 0.05 * hiss(len(SECONDS)),
    "mains hum": lambda: sum(0.1 / n * np.sin(2 * np.pi * 50 * n * SECONDS) for n in (1, 2, 3)),
    "dial tone": lambda: sum(0.2 * np.sin(2 * np.pi * hz * SECONDS) for hz in (350, 440)),
    "chords": chords,
    "breathing": lambda: (
        0.004 * np.convolve(hiss(len(SECONDS)), np.ones(5), "same") * np.sin(2.5 * SECONDS) ** 2
    ),
}


@pytest.mark.parametrize("name", NOT_SPEECH)
def test_what_is_not_a_voice_leaves_the_mouth_at_rest(name):
    assert np.mean(weight(shown(NOT_SPEECH[name]()), "sil") > 0.8) > 0.97


@pytest.mark.parametrize(
    ("name", "formants"),
    [("aa", (730, 1090, 2440)), ("ih", (270, 2290, 3010)), ("ou", (300, 870, 2240))],
)
def test_a_held_vowel_holds_its_shape(name, formants):
    assert weight(shown(vowel(formants))[60:390], name).min() > 0.5


def test_a_laugh_opens_the_mouth():
    bursts = np.sin(2 * np.pi * 5 * SECONDS).clip(0)
    laugh = (vowel((800, 1250, 2600), pitch=240) * bursts + 0.004 * hiss(len(SECONDS)))[:RATE]
    assert weight(shown(laugh)[10:90], *VOWELS).mean() > 0.6


def test_a_soft_voice_opens_the_jaw_less():
    hops = as_hops(vowel((730, 1090, 2440))[:RATE])
    loud, soft = (VisemeMouth().shapes(hops, [Voice(x, True)] * len(hops)) for x in (1.0, 0.2))
    assert 0.4 < weight(soft, "aa")[-1] < weight(loud, "aa")[-1] - 0.1


@given(st.lists(st.integers(0, 9), min_size=1, max_size=20).filter(any))
def test_batching_changes_nothing(sizes):
    hops = as_hops(np.concatenate([bobby()[: RATE // 2], np.zeros(RATE // 2), bobby()[:RATE]]))
    voice, mouth = Envelope().feed(hops), VisemeMouth()
    edges = [0, *np.cumsum(sizes * len(hops))[: len(hops) * len(sizes) // sum(sizes)], len(hops)]
    parts = [mouth.shapes(hops[a:b], voice[a:b]) for a, b in pairwise(edges)]
    np.testing.assert_allclose(np.vstack(parts), VisemeMouth().shapes(hops, voice), atol=1e-5)


def test_streams_do_not_disturb_each_other():
    hops = as_hops(bobby())
    voice, mine, other = Envelope().feed(hops), VisemeMouth(), VisemeMouth()
    parts = []
    for at in range(0, len(hops), 3):
        parts.append(mine.shapes(hops[at : at + 3], voice[at : at + 3]))
        other.shapes(hops[::-1][at : at + 3], voice[at : at + 3])
    np.testing.assert_allclose(np.vstack(parts), VisemeMouth().shapes(hops, voice), atol=1e-5)


@given(arrays(np.float32, (30, HOP), elements=st.floats(-1, 1, width=32)))
def test_any_sound_gives_weights_that_sum_to_one(hops):
    rows = VisemeMouth().shapes(hops, Envelope().feed(hops))
    assert rows.shape == (30, len(VISEMES))
    assert rows.min() >= 0
    np.testing.assert_allclose(rows.sum(1), 1, atol=1e-4)
