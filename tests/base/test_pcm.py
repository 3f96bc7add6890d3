import io

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar import AvatarError, Face
from avatar.base.audio import audio_frame, to_pcm16
from avatar.base.pcm import PcmDecoder
from tests.conversation import RATE, speech

VOICE = speech(1)


def level(samples):
    return np.sqrt(np.mean(samples**2))


def sound_of(frames):
    return np.concatenate([frame.audio for frame in frames])


@given(
    st.lists(st.sampled_from([0, 1, -1, 0.3, -0.6]), min_size=1, max_size=15), st.integers(0, 15)
)
def test_a_voice_keeps_its_level_on_any_channels(gains, place):
    gains.insert(place, 1)
    mono = PcmDecoder().decode(VOICE[:, None] * np.array(gains))
    assert level(mono) == pytest.approx(level(VOICE), rel=0.03)


def test_the_mix_follows_a_change_of_polarity():
    stereo = np.stack([np.tile(VOICE, 2), np.concatenate([-VOICE, VOICE])], 1)
    for half in PcmDecoder().decode(stereo).reshape(2, -1):
        assert level(half) == pytest.approx(level(VOICE), rel=0.1)


@given(st.integers(50, 9000))
def test_a_mix_is_the_same_however_it_is_cut(size):
    pcm = to_pcm16(np.stack([VOICE, speech(1, voice="user")], 1)[:12_000]).tobytes()
    decoder = PcmDecoder()
    cut = np.concatenate([decoder.decode(pcm[n : n + size], 2) for n in range(0, len(pcm), size)])
    np.testing.assert_allclose(cut, PcmDecoder().decode(pcm, 2), atol=1e-5)


@pytest.mark.parametrize(
    ("audio", "remedy"),
    [
        (VOICE * 32768, "32768"),
        (VOICE.astype(float) * 2**23, "Scale it"),
        (to_pcm16(VOICE).astype(np.int32), "int16"),
        (b"RIFF\x24\0\0\0WAVEfmt ", "sound file"),
    ],
    ids=["16-bit floats", "24-bit floats", "int32", "a file"],
)
def test_what_is_ambiguous_is_refused(audio, remedy):
    for verb in (Face(None).speak, Face(None).hear):
        with pytest.raises(AvatarError, match=remedy):
            verb(audio, RATE)


def test_a_view_of_floats_is_read_as_floats():
    np.testing.assert_array_equal(PcmDecoder().decode(memoryview(VOICE)), VOICE)


def test_a_stray_byte_does_not_spoil_the_next_utterance():
    face, pcm = Face(None), to_pcm16(VOICE).tobytes()
    list(face.animate(pcm + b"\1", RATE))
    again = sound_of(face.animate(pcm, RATE))
    np.testing.assert_array_equal(np.trim_zeros(again), np.trim_zeros(to_pcm16(VOICE) / 32768))


@pytest.mark.parametrize(
    ("container", "codec"),
    [("webm", "libopus"), ("mp4", "aac"), ("aiff", "pcm_s16be"), ("mp3", "mp3")],
)
def test_the_bytes_of_any_usual_file_are_refused(container, codec):
    saved, untagged = io.BytesIO(), {"id3v2_version": "0"} if container == "mp3" else {}
    with av.open(saved, "w", container, container_options=untagged) as file:
        stream = file.add_stream(codec, 48_000, layout="mono")
        file.mux(stream.encode(audio_frame(VOICE, 48_000)) + stream.encode(None))
    with pytest.raises(AvatarError, match="sound file"):
        list(Face(None).animate([b"", saved.getvalue()], 48_000))


@pytest.mark.parametrize("rate", ["16000", None, float("nan")])
def test_a_rate_that_is_no_number_is_refused(rate):
    with pytest.raises(AvatarError, match="whole number"):
        Face(None).speak(VOICE, rate)


def test_a_subclass_of_array_and_a_float_count_of_channels_are_read():
    np.testing.assert_array_equal(PcmDecoder().decode(np.ma.array(VOICE)), VOICE)
    assert len(PcmDecoder().decode(bytes(8), 2.0)) == 2
