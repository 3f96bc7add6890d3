import itertools
import threading

import av
import pytest

from avatar.desktop.screen import Screen
from avatar.devices import system
from avatar.sources.media import Media
from avatar.sources.script import Script
from tests.conversation import avatar, read_curves, speech, write_wav


@pytest.fixture(autouse=True)
def clip(tmp_path, monkeypatch):
    """Half a second, which also stands in for the demo."""
    monkeypatch.chdir(tmp_path)
    path = write_wav(tmp_path / "clip.wav", speech(0.5))
    monkeypatch.setattr("avatar.sources.demo.demo", lambda: Script([Media(path)]))
    return path


@pytest.fixture
def no_display(monkeypatch):
    monkeypatch.setattr("avatar.desktop.screen.has_display", lambda: False)


def test_the_demo_says_that_it_is_scripted_and_silent(caplog, tmp_path):
    caplog.set_level("INFO", "avatar")
    assert avatar("demo", "--size", 160).exit_code == 0
    assert "scripted" in caplog.text and "plays silently" in caplog.text
    assert not list(tmp_path.glob("*.mp4"))


def test_with_no_display_the_demo_writes_a_video_and_replaces_nothing(no_display, tmp_path, caplog):
    caplog.set_level("INFO", "avatar")
    assert avatar("demo", "--size", 64).exit_code == 0
    assert "no display, so the demo goes to demo.mp4" in caplog.text
    assert Media(tmp_path / "demo.mp4").duration == pytest.approx(0.5, abs=0.05)
    (tmp_path / "demo.mp4").write_text("mine")
    avatar("demo", "--size", 64)
    assert (tmp_path / "demo.mp4").read_text() == "mine"
    assert (tmp_path / "demo-2.mp4").exists()


def test_with_no_display_play_needs_a_file_to_write(no_display, clip, tmp_path):
    result = avatar("play", clip)
    assert result.exit_code == 1 and "no display" in result.output
    assert avatar("play", clip, "-o", "curves.jsonl").exit_code == 0
    assert read_curves(tmp_path / "curves.jsonl")


def test_resizing_the_window_leaves_the_file_as_it_is(clip, monkeypatch):
    poll, resized = Screen.poll, []

    def resize(screen):
        resized.append(200 + len(resized))
        screen._window.size = resized[-1], 180
        return poll(screen)

    monkeypatch.setattr(Screen, "poll", resize)
    result = avatar("play", clip, "--size", 160, "--key-colour", "lime", "-o", "face.mp4")
    assert result.exit_code == 0 and resized
    with av.open("face.mp4") as file:
        pictures = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
    assert {picture.shape for picture in pictures} == {(160, 160, 3)}
    assert pictures[-1][0, 0].min() > 150  # the character's own background


def test_mic_moves_the_mouth(monkeypatch, tmp_path):
    voice, stopped = speech(2).reshape(-1, 960), threading.Event()

    def speak(push):
        for block in itertools.takewhile(lambda _: not stopped.wait(0.02), itertools.cycle(voice)):
            push(block)

    def start(microphone, push):
        threading.Thread(target=speak, args=[push]).start()

    monkeypatch.setattr(system.SystemMicrophone, "start", start)
    monkeypatch.setattr(system.SystemMicrophone, "stop", lambda microphone: stopped.set())
    assert avatar("mic", "--duration", 1.5, "-o", "curves.jsonl").exit_code == 0
    assert min(row["visemes"].get("sil", 0) for row in read_curves(tmp_path / "curves.jsonl")) < 0.7
