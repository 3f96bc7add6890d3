import wave
from collections import deque
from fractions import Fraction

import av
import numpy as np
import pytest

from avatar import AvatarError
from avatar.base.audio import to_pcm16
from avatar.sources import media
from avatar.sources.media import Media
from tests.conversation import RATE, speech

_PIECE = RATE // 50


def write(path, channels, codec, *, layout="mono", heard_at=lambda t: t, video_s=0, **muxing):
    """`heard_at` gives the time stamp of each moment of the sound."""
    with av.open(str(path), "w", container_options=muxing) as file:
        sound = file.add_stream(codec, RATE, layout=layout)
        if video_s:
            video = file.add_stream("mpeg4", 10, width=16, height=16)
            for _ in range(10 * video_s):
                file.mux(video.encode(av.VideoFrame(16, 16)))
        for start in range(0, len(channels[0]), _PIECE):
            piece = np.stack(channels, 1)[start : start + _PIECE].reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(piece, "flt", layout)
            frame.sample_rate, frame.time_base = RATE, Fraction(1, RATE)
            frame.pts = round(heard_at(start / RATE) * RATE)
            file.mux(sound.encode(frame))
        file.mux(sound.encode(None))
    return path


def read(path):
    return np.concatenate([sound.samples for sound in Media(path)])


@pytest.mark.parametrize(
    ("layout", "gains"), [("stereo", (1, 1)), ("stereo", (1, -1)), ("5.1", (0, 0, 1, 0, 0, 0))]
)
def test_the_voice_survives_the_mix_to_mono(tmp_path, layout, gains):
    voice = speech(1)
    heard = read(write(tmp_path / "a.wav", [voice * g for g in gains], "pcm_s24le", layout=layout))
    assert 0.7 <= heard @ voice / (voice @ voice) <= 1.01


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mkv", "libopus"), ("a.mov", "pcm_s16le"), ("a.mp4", "aac")]
)
def test_sound_that_starts_after_the_picture_stays_in_step(tmp_path, name, codec):
    voice = speech(1)
    heard = read(write(tmp_path / name, [voice], codec, heard_at=lambda t: t + 1.5, video_s=4))
    onsets = [np.argmax(np.abs(sound) > 0.1) / RATE for sound in (voice, heard)]
    assert onsets[1] - onsets[0] == pytest.approx(1.5, abs=0.01)


@pytest.mark.parametrize("channels", [16, 64])
def test_many_tracks_are_mixed_evenly(tmp_path, channels):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((channels, 2, RATE, 0, "NONE", ""))
        file.writeframes(np.repeat(to_pcm16(speech(0.2)), channels).tobytes())
    assert read(tmp_path / "a.wav") == pytest.approx(speech(0.2), abs=1e-4)


def test_what_is_not_a_number_does_not_spoil_the_stereo_mix(tmp_path):
    voice = speech(3)
    left = np.concatenate([[np.nan, np.inf], voice[2:]]).astype(np.float32)
    heard = read(write(tmp_path / "a.wav", [left, -left], "pcm_f32le", layout="stereo"))
    assert np.isfinite(heard).all()
    assert np.allclose(heard[RATE:], voice[RATE:])


@pytest.mark.parametrize("ending", [b"", bytes(3000)], ids=["plain", "padded"])
def test_joined_mp3_files_are_read_whole(tmp_path, ending):
    mono = write(tmp_path / "a.mp3", [speech(2)], "libmp3lame")
    stereo = write(tmp_path / "b.mp3", [speech(2)] * 2, "libmp3lame", layout="stereo")
    mono.write_bytes(mono.read_bytes() + stereo.read_bytes() + mono.read_bytes() + ending)
    assert len(read(mono)) / RATE == pytest.approx(6, abs=0.2)


def test_a_pause_still_counts_after_the_clock_was_set(tmp_path):
    def heard_at(t):
        return t + 5000 * (t >= 1) + 2 * (t >= 2)

    path = write(tmp_path / "a.mka", [speech(3)], "pcm_s16le", heard_at=heard_at)
    assert len(read(path)) / RATE == pytest.approx(5, abs=0.01)


def test_a_small_file_cannot_ask_for_days_of_silence(tmp_path):
    path = write(tmp_path / "a.mka", [speech(1)], "pcm_s16le", heard_at=lambda t: t * 25_000)
    with pytest.raises(AvatarError, match="gaps"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(media, "_MOST_GAPS_S", 600)
        deque(Media(path), maxlen=0)


def test_a_pause_in_the_time_stamps_is_silence(tmp_path):
    path = write(tmp_path / "a.mka", [speech(2)], "pcm_s16le", heard_at=lambda t: t + 2 * (t >= 1))
    heard = read(path)
    assert len(heard) / RATE == pytest.approx(4, abs=0.01)
    assert not heard[round(1.05 * RATE) : round(2.95 * RATE)].any()


@pytest.mark.parametrize(
    ("name", "settings"), [("a.mkv", {"video_s": 3}), ("a.wav", {"rf64": "always"}), ("a.aiff", {})]
)
def test_a_cut_file_is_refused(tmp_path, name, settings):
    codec = "pcm_s16be" if name == "a.aiff" else "pcm_s16le"
    path = write(tmp_path / name, [speech(3)], codec, **settings)
    assert len(read(path)) == 3 * RATE
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(AvatarError, match="truncated"):
        read(path)
