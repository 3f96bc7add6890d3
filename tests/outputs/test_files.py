"""Files that are written in real time, which cannot be written again."""

import json
import signal
import subprocess
import sys

import av
import numpy as np
import pytest

from avatar import AvatarError, Face, read_sound
from tests.conversation import RATE, avatar, speech, write_wav

NAMES = ["a.mp4", "a.webm", "a.gif", "a.jsonl", "a.csv"]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

# Ten seconds of a call into every file that is named, after `setup` and before `ending`.
CALL = """
import os, resource, sys
from contextlib import ExitStack
from avatar import Face
from tests.conversation import speech
with Face(size=(96, 96), real_time=True) as face, ExitStack() as stack:
    files = [stack.enter_context(face.file(name)) for name in sys.argv[1:]]
    {setup}
    for frame in face.animate(speech(10), 48_000):
        for file in files:
            file.write(frame)
    print("went on", flush=True)
    {ending}
"""


def run_call(folder, setup="pass", ending="pass"):
    for name in NAMES:
        (folder / name).write_text("older")
    program = CALL.format(setup=setup, ending=ending)
    command = [sys.executable, "-c", program, *(folder / name for name in NAMES)]
    return subprocess.run(command, capture_output=True, text=True)


def count_frames(path):
    if path.suffix == ".jsonl":
        return len([json.loads(row) for row in path.read_text().splitlines()])
    if path.suffix == ".csv":
        return len(np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(1, 63)))
    with av.open(str(path)) as file:
        return sum(1 for _ in file.decode(video=0))


@posix_only
def test_a_kill_leaves_every_format_playable_under_its_name(tmp_path):
    assert run_call(tmp_path, ending="os.kill(os.getpid(), 9)").returncode == -signal.SIGKILL
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(NAMES)
    assert min(count_frames(tmp_path / name) for name in NAMES) > 270
    for name in NAMES[:2]:
        assert len(read_sound(tmp_path / name)[0]) > 9 * RATE


@posix_only
def test_a_full_disk_ends_the_files_and_not_the_call(tmp_path):
    ended = run_call(tmp_path, setup="resource.setrlimit(resource.RLIMIT_FSIZE, (90_000,) * 2)")
    assert (ended.stdout, ended.returncode) == ("went on\n", 1)
    assert ended.stderr.count("The call goes on") == len(NAMES)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(NAMES)
    assert all(36 < count_frames(tmp_path / name) < 300 for name in NAMES)


def hold_call(path, sound, error):
    face = Face(size=(32, 32), real_time=True)
    with pytest.raises(error), face, face.file(path) as file:
        face.speak(sound, RATE)
        face.hear(speech(2), RATE)
        for _ in range(60):
            file.write(face.frame())
        raise error


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("error", [KeyboardInterrupt, AvatarError])
def test_a_call_that_is_broken_off_keeps_every_frame(tmp_path, name, error):
    (tmp_path / name).write_text("older")
    hold_call(tmp_path / name, speech(1), error)
    assert count_frames(tmp_path / name) == 60
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize(("error", "beside"), [(KeyboardInterrupt, ["a-2.mp4"]), (AvatarError, [])])
def test_a_call_that_never_connected_leaves_an_older_file(tmp_path, error, beside):
    (tmp_path / "a.mp4").write_text("older")
    hold_call(tmp_path / "a.mp4", b"", error)
    assert (tmp_path / "a.mp4").read_text() == "older"
    assert sorted(path.name for path in tmp_path.iterdir()) == [*beside, "a.mp4"]


def test_a_calls_mp4_ends_as_an_ordinary_one_with_its_sound_in_step(tmp_path):
    with Face(size=(32, 32), real_time=True) as face, face.file(tmp_path / "a.mp4") as file:
        sent = [file.write(frame) or frame.audio for frame in face.animate(speech(2), RATE)]
    with av.open(str(tmp_path / "a.mp4")) as file:
        assert (file.streams.video[0].frames, next(file.decode(video=0)).time) == (len(sent), 0)
    sent = np.concatenate(sent)
    assert np.corrcoef(read_sound(tmp_path / "a.mp4")[0][: len(sent)], sent)[0, 1] > 0.98


def test_a_video_may_go_in_the_folder_of_its_recording(tmp_path):
    call = "live", "--stand-in", "--input", write_wav(tmp_path / "a.wav", speech(1))
    call += "--transport", "websocket", "--duration", "2", "--size", "32", "--record"
    assert avatar(*call, tmp_path / "d", "-o", tmp_path / "d/call.mp4").exit_code == 0
    assert count_frames(tmp_path / "d/call.mp4")
    assert (tmp_path / "d/output.wav").is_file()
    assert "is taken" in avatar(*call, tmp_path / "e", "-o", tmp_path / "e/events.jsonl").output


@pytest.mark.parametrize("size", [(160, 160), (75, 51)])
def test_webm_keeps_alpha_exactly_from_any_keyframe(tmp_path, size):
    face = Face(size=size, background="transparent")
    with face, face.file(tmp_path / "a.webm") as file:
        frames = face.animate(speech(5), RATE)
        drawn = [file.write(frame) or frame.pixels[..., 3] for frame in frames]
    with av.open(str(tmp_path / "a.webm")) as file:
        assert file.streams.video[0].metadata["ALPHA_MODE"] == "1"
        packets = list(file.demux(video=0))
    for first in (n for n, packet in enumerate(packets) if packet.is_keyframe):
        decoder = av.CodecContext.create("libvpx-vp9", "r")
        planes = [f.planes[3] for packet in packets[first:] for f in decoder.decode(packet)]
        alpha = [np.frombuffer(p, np.uint8).reshape(size[1], -1)[:, : size[0]] for p in planes]
        assert np.array_equal(alpha, drawn[first:])
    assert first
