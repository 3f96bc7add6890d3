import struct
import wave
from collections import deque
from fractions import Fraction

import av
import numpy as np
import pytest

from avatar import AvatarError, Face, read_sound
from avatar.base.audio import to_pcm16
from avatar.sources import track
from avatar.sources.media import Media
from tests.conversation import RATE, avatar, read_curves, silence, speech, write_wav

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
        patch.setattr(track, "_MOST_GAPS_S", 600)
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


def level(heard, voice):
    """How much of the voice is in what is heard."""
    return abs(heard[: len(voice)] @ voice) / (voice @ voice)


@pytest.mark.parametrize(("channels", "used"), [(2, 1), (3, 2), (6, 3), (8, 3), (16, 15)])
def test_speech_on_one_channel_keeps_its_level(tmp_path, channels, used):
    voice = speech(1)
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((channels, 2, RATE, 0, "NONE", ""))
        file.writeframes(to_pcm16(np.outer(voice, np.arange(channels) == used)).tobytes())
    assert level(read(tmp_path / "a.wav"), voice) > 0.95


def test_an_inverted_opening_does_not_decide_the_mix(tmp_path):
    loud, voice = speech(2), speech(1) / 4
    channels = [np.concatenate([loud * sign, voice]) for sign in (1, -1)]
    heard = read(write(tmp_path / "a.wav", channels, "pcm_s16le", layout="stereo"))
    assert level(heard, loud) > 0.9
    assert level(heard[2 * RATE :], voice) > 0.9


def write_tracks(path, *tracks):
    """Each is samples, their rate and their language."""
    with av.open(str(path), "w") as file:
        streams = [file.add_stream("pcm_f32le", rate, layout="mono") for _, rate, _ in tracks]
        for stream, (_, _, language) in zip(streams, tracks, strict=True):
            stream.metadata["language"] = language
        for stream, (samples, rate, _) in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            frame.sample_rate, frame.pts = rate, 0
            file.mux(stream.encode(frame))
    return path


def test_every_track_is_heard_until_the_longest_ends(tmp_path):
    tracks = (silence(1, 16_000), 16_000, "und"), (speech(2.5), RATE, "eng")
    heard, rate = read_sound(write_tracks(tmp_path / "a.mkv", *tracks))
    assert (rate, len(heard)) == (RATE, 2.5 * RATE)
    assert level(heard, speech(2.5)) > 0.95


def test_a_dubbed_track_is_heard_only_when_named(tmp_path):
    voice, dubbed = speech(1), speech(1, voice="user")
    path = write_tracks(tmp_path / "a.mkv", (voice, RATE, "eng"), (dubbed, RATE, "fre"))
    assert read_sound(path)[0] == pytest.approx(voice)
    assert read_sound(path, track=2)[0] == pytest.approx(dubbed)


@pytest.mark.parametrize("option", ["--agent-channel right", "--agent-track 2"])
def test_the_face_speaks_the_agents_part_and_the_video_has_both(tmp_path, option):
    user, agent = np.concatenate([speech(1), silence(1)]), np.concatenate([silence(1), speech(1)])
    if "track" in option:
        call = write_tracks(tmp_path / "a.mkv", (user, RATE, "und"), (agent, RATE, "und"))
    else:
        call = write(tmp_path / "a.wav", [user, agent], "pcm_s16le", layout="stereo")
    outputs = "-o", tmp_path / "a.jsonl", "-o", tmp_path / "a.mp4", "--size", "32"
    assert avatar("render", call, *option.split(), *outputs).exit_code == 0
    closed = [row["visemes"].get("sil", 0) for row in read_curves(tmp_path / "a.jsonl")]
    assert min(closed[:25]) > 0.8
    assert min(closed[30:]) < 0.1
    assert min(level(read(tmp_path / "a.mp4"), side) for side in (user, agent)) > 0.9
    assert "has no" in avatar("render", call, option.split()[0], "3", *outputs).output


@pytest.mark.parametrize("stated", [0, 20_000, 2_000_000_000, 0x3FFFFFFF, 0xFFFFFFFF])
def test_a_wav_file_is_read_to_its_end_whatever_its_header_says(tmp_path, stated):
    path = write_wav(tmp_path / "a.wav", speech(2))
    data, size = path.read_bytes(), struct.pack("<I", stated)
    path.write_bytes(data[:4] + size + data[8:40] + size + data[44:])
    assert Media(path).duration == pytest.approx(2, abs=0.01)
    assert read(path) == pytest.approx(speech(2), abs=1e-4)


@pytest.mark.parametrize("tail", [b"LIST\x04\0\0\0INFO", b"TAG" + b"x" * 125, b"\0"])
def test_what_follows_the_sound_in_a_wav_file_is_not_played(tmp_path, tail):
    path = write_wav(tmp_path / "a.wav", speech(1))
    path.write_bytes(path.read_bytes() + tail)
    assert len(read(path)) == RATE


def test_floats_that_hold_16_bit_values_are_refused(tmp_path):
    with pytest.raises(AvatarError, match="32768"):
        read(write(tmp_path / "a.wav", [speech(1) * 32768], "pcm_f32le"))


def test_any_file_can_be_given_to_a_face(tmp_path):
    path = write(tmp_path / "a.wav", [speech(1), -speech(1)], "pcm_s24le", layout="stereo")
    with Face(None) as face:
        heard = np.concatenate([frame.audio for frame in face.animate(*read_sound(path))])
    assert heard @ heard == pytest.approx(speech(1) @ speech(1), rel=0.05)


def test_an_aiff_file_with_a_stale_header_is_not_cut_off_in_silence(tmp_path):
    short, long = (write(tmp_path / f"{s}.aiff", [speech(s)], "pcm_s16be") for s in (1, 2))
    long.write_bytes(short.read_bytes()[:200] + long.read_bytes()[200:])
    with pytest.raises(AvatarError, match="more sound"):
        read(long)


def test_a_track_that_has_no_decoder_is_passed_over(tmp_path):
    path = write_tracks(tmp_path / "a.mkv", (silence(1), RATE, "und"), (speech(1), RATE, "und"))
    path.write_bytes(path.read_bytes().replace(b"A_PCM/FLOAT", b"A_NEW/CODEC", 1))
    assert read(path) == pytest.approx(speech(1))
