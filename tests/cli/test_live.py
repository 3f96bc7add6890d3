import signal
import subprocess
import sys

import pytest

from avatar.live import LiveSource, Settings
from avatar.live.standin import KEY, StandIn
from tests.agents.gpt_live.support import PATIENCE_S, prompt, wait_for
from tests.conversation import avatar, read_curves, speech, write_wav


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write_wav(tmp_path / "speech.wav", speech(0.5, voice="user"))
    with StandIn(prompt(chat=True)) as stand_in:
        monkeypatch.setenv("OPENAI_BASE_URL", stand_in.base_url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield stand_in


@pytest.fixture
def running(server):
    """A call in a process of its own."""
    options = "--transport websocket --input speech.wav --record call -o live.jsonl"
    command = [sys.executable, "-m", "avatar", "live", *options.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def await_recording(process, tmp_path, seconds):
    def decided():
        assert process.poll() is None, process.stderr.read()
        return events.exists() and '"decision.event"' in events.read_text()

    events, sound = tmp_path / "call/events.jsonl", tmp_path / "call/output.wav"
    wait_for(decided)
    size = sound.stat().st_size
    wait_for(lambda: sound.stat().st_size > size + seconds * 48_000)


def first_happy(path):
    return next(row["t"] for row in read_curves(path) if row["expressions"].get("happy", 0) > 0.2)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT])
def test_a_signal_closes_the_session_and_the_recording_replays(server, running, tmp_path, stop):
    await_recording(running, tmp_path, 0.5)
    running.send_signal(stop)
    _, notices = running.communicate(timeout=PATIENCE_S)
    assert (running.returncode, server.session.close_reason) == (0, "close_requested")
    assert "assuming $0.05 a minute" in notices
    assert server.session.voiced_s > 0.3
    assert server.faults == []
    assert avatar("render", "call", "-o", "again.jsonl").exit_code == 0
    live, again = (first_happy(tmp_path / name) for name in ("live.jsonl", "again.jsonl"))
    assert again == pytest.approx(live, abs=0.3)
    assert not any(KEY.encode() in path.read_bytes() for path in (tmp_path / "call").iterdir())


def test_a_recording_is_readable_after_a_kill(running, tmp_path):
    await_recording(running, tmp_path, 0.8)
    running.kill()
    running.wait()
    assert avatar("render", "call", "-o", "again.jsonl").exit_code == 0
    assert first_happy(tmp_path / "again.jsonl")


def test_attach_follows_a_call_for_a_while_and_leaves_it_running(server, tmp_path):
    with LiveSource(Settings(), client=server.client()) as host:
        host.submit(host.call.connected()).result()
        server.session.agent_says("Hello", sound=speech(30, 24_000))
        result = avatar("attach", host.call.session_id, "--duration", 2.5, "-o", "curves.jsonl")
        assert (result.exit_code, server.session.close_reason) == (0, None)
    rows = read_curves(tmp_path / "curves.jsonl")
    assert 2 < rows[-1]["t"] < 2.5
    assert min(row["visemes"].get("sil", 0) for row in rows) < 0.5


def test_attach_does_not_fail_while_its_triggers_go_unanswered(server, monkeypatch):
    monkeypatch.setattr("avatar.agents.gpt_live.triggers._REPLY_S", PATIENCE_S)
    with LiveSource(Settings(), client=server.client()) as host:
        host.submit(host.call.connected()).result()
        with monkeypatch.context() as deaf:
            deaf.setattr(server.session, "receive", lambda message, connection: None)
            with LiveSource(attach=host.call.session_id, client=server.client()) as source:
                wait_for(lambda: not source.call.status)
                source.duration = 0.01
                source.take(1)
                assert not source.call.ended


def test_a_bad_key_leaves_no_file(server, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong")
    result = avatar("live", "--input", "speech.wav", "-o", "curves.jsonl", "--record", "call")
    assert result.exit_code == 1
    assert "Set OPENAI_API_KEY" in result.output
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["speech.wav"]


@pytest.mark.parametrize(
    "options",
    [
        "--input absent.wav",
        "--input speech.wav --avatar nobody",
        "--input speech.wav --duration nan",
        "--input speech.wav --trigger-budget nan",
    ],
)
def test_a_mistake_is_found_before_any_money_is_spent(server, options):
    assert avatar("live", *options.split(), "-o", "curves.jsonl").exit_code != 0
    assert not server.requests
