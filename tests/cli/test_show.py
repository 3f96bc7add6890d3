import signal

import pytest

from avatar.cli import show
from avatar.sources.card import Playback
from tests.conversation import avatar, read_curves, speech, write_wav


@pytest.fixture(autouse=True)
def _clip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav(tmp_path / "clip.wav", speech(0.5))
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may be running under nohup
    yield
    signal.signal(signal.SIGHUP, before)


def signal_after_first_frame(monkeypatch, *numbers):
    def send(stop, frame):
        for number in numbers if not stop.dismissed else ():
            signal.raise_signal(number)

    monkeypatch.setattr(show._StopSignal, "write", send)


@pytest.mark.parametrize(
    "stops", [[signal.SIGINT], [signal.SIGTERM] * 2, [signal.SIGHUP] * 2], ids=str
)
def test_a_signal_ends_the_show_and_keeps_its_files(monkeypatch, tmp_path, stops):
    signal_after_first_frame(monkeypatch, *stops)
    assert avatar("play", "clip.wav", "-o", "curves.jsonl").exit_code == 0
    assert len(read_curves(tmp_path / "curves.jsonl")) == 1
    assert signal.getsignal(signal.SIGHUP) is signal.SIG_DFL


def test_under_nohup_a_closed_terminal_ends_nothing(monkeypatch, tmp_path):
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal_after_first_frame(monkeypatch, signal.SIGHUP)
    assert avatar("play", "clip.wav", "-o", "curves.jsonl").exit_code == 0
    assert len(read_curves(tmp_path / "curves.jsonl")) > 1


def test_breaking_off_a_slow_close_keeps_the_files(monkeypatch, tmp_path):
    close = Playback.__exit__

    def close_slowly(source, *error):
        close(source, *error)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Playback, "__exit__", close_slowly)
    assert avatar("play", "clip.wav", "-o", "curves.jsonl").exit_code == 130
    assert read_curves(tmp_path / "curves.jsonl")
