import json
import re
import subprocess
import sys

import numpy as np
import pytest

from avatar import AvatarError
from avatar.events import Busy, Decision, Sound, Transcript
from avatar.sources.recording import RATE, Recorder, Recording
from tests.conversation import avatar, cue, read_curves, speech


def record(folder, seconds=3.0, decider="live"):
    """The agent speaks from 1 s, a reaction comes at 1.5 s, and a delegation opens at 2 s."""
    script = {
        9: [Sound("output", speech(1), 48_000, 1.0), Sound("input", speech(0.2), 48_000, 0.8)],
        15: cue("output", 1.5, "happy"),
        20: [Busy(True)],
    }
    with Recorder(folder, decider) as recorder:
        for tick in range(round(seconds * 10) + 1):
            recorder.write(script.get(tick, []), tick / 10)
    return folder


def onset(events, direction):
    sounds = [h for h in events if isinstance(h, Sound) and h.direction == direction]
    return np.flatnonzero(np.concatenate([sound.samples for sound in sounds]))[0] / RATE


def test_a_recording_keeps_both_voices_events_and_thinking_in_their_places(tmp_path):
    recording = Recording(record(tmp_path / "my café call"))
    early, late = list(recording.take(1.95)), list(recording.take(9))
    assert (onset(early, "input"), onset(early, "output")) == pytest.approx((0.8, 1), abs=0.01)
    assert [h.at for h in early if not isinstance(h, Sound)] == [1.5, 1.5]
    assert (Busy(True, at=2) in early, Busy(True, at=2) in late) == (False, True)
    assert recording.ended_at == pytest.approx(3)


@pytest.mark.parametrize("decider", ["live", "none"])
def test_rendering_uses_the_decider_that_the_call_did(tmp_path, decider):
    curves = tmp_path / "curves.jsonl"
    assert avatar("render", record(tmp_path / "call", decider=decider), "-o", curves).exit_code == 0
    happy = [row["t"] for row in read_curves(curves) if row["expressions"].get("happy")]
    assert happy[:1] == ([pytest.approx(1.55, abs=0.06)] if decider == "live" else [])


def test_a_cut_last_event_costs_only_itself(tmp_path, caplog):
    events = record(tmp_path / "call") / "events.jsonl"
    events.write_bytes(events.read_bytes()[:-9])
    taken = list(Recording(events.parent).take(9))
    assert [type(h) for h in taken if not isinstance(h, Sound)] == [Transcript, Decision]
    assert "line 3" in caplog.text


@pytest.mark.skipif(sys.platform == "win32", reason="no limit on file size to stand for the disk's")
def test_a_full_disk_is_reported_and_leaves_the_recording_readable(tmp_path):
    program = (
        "import pathlib, resource, sys; from tests.sources.test_recording import record; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100_001, 100_001)); "
        "record(pathlib.Path(sys.argv[1]), 5)"
    )
    command = [sys.executable, "-B", "-c", program, tmp_path]
    error = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
    assert "AvatarError" in error
    assert re.search(r"stops at (1.9|2.0) s", error)
    recording = Recording(tmp_path)
    assert onset(list(recording.take(9)), "output") == pytest.approx(1, abs=0.01)
    assert recording.ended_at == pytest.approx(2, abs=0.15)


def test_nothing_is_overwritten_and_a_call_that_never_began_leaves_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError), Recorder(tmp_path):
        raise ZeroDivisionError
    before = (record(tmp_path) / "output.wav").read_bytes()
    with pytest.raises(AvatarError, match="is taken"):
        record(tmp_path)
    assert (tmp_path / "output.wav").read_bytes() == before


def test_other_folders_and_newer_versions_are_refused(tmp_path):
    with pytest.raises(AvatarError, match="not a recording"):
        Recording(tmp_path)
    (tmp_path / "recording.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(AvatarError, match="newer version"):
        Recording(tmp_path)


def test_events_are_on_disk_at_once_and_outlast_a_failure(tmp_path):
    words = Transcript("input", "hello", "a", decisions="expected", at=0)
    with pytest.raises(ZeroDivisionError), Recorder(tmp_path) as recorder:
        recorder.write([Sound("input", speech(0.1), 48_000, 0.0), words], 0)
        assert "hello" in (tmp_path / "events.jsonl").read_text()
        raise ZeroDivisionError
    assert words in Recording(tmp_path).take(9)


def test_the_users_sound_is_kept_though_it_comes_late(tmp_path):
    with Recorder(tmp_path) as recorder:
        recorder.write([], 1)
        recorder.write([Sound("input", speech(0.2), 48_000, 0.8)], 1.05)
    assert onset(Recording(tmp_path).take(9), "input") == pytest.approx(0.8, abs=0.01)


def test_words_for_later_hold_up_no_others(tmp_path):
    with Recorder(tmp_path) as recorder:
        recorder.write(
            [Transcript("output", text, start=at) for text, at in [("b", 9), ("a", 0)]], 1
        )
    assert [e.text for e in Recording(tmp_path).take(9) if isinstance(e, Transcript)] == ["a"]


def test_a_recording_stops_at_its_limit_and_says_so(tmp_path):
    with pytest.raises(AvatarError, match="24 hours"), Recorder(tmp_path) as recorder:
        recorder.write([], 24 * 3600 + 1)
