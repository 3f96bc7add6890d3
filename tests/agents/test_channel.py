"""Agents of the user's own, in a host that is the frame loop and nothing more."""

import asyncio
import json
from contextlib import aclosing, suppress

import numpy as np
import pytest

from avatar import AvatarError, Channel, Face
from avatar.agents.gpt_live.wire import write_event
from avatar.agents.loader import load_agent
from avatar.base.audio import to_pcm16
from avatar.sources.recording import Recorder, Recording
from avatar.stage import AsyncStage
from tests.conversation import RATE, avatar, opening, read_curves, speech, tone, write_wav
from tests.integrations.clock import now, on_fake_time


async def host(agent, until=30, each=lambda channel, frame: None, decider="none"):
    face, made = Face(None, fps=50, real_time=True, decider=decider), []
    stage = AsyncStage(face)
    channel = stage.source = Channel(stage.clock.now)
    async with channel.running(agent):
        async for frame in stage:
            made.append(frame)
            each(channel, frame)
            if frame.t >= until:
                break
    return made


def words(frames):
    return [(frame.t, note.text) for frame in frames for note in frame.notes]


@on_fake_time
async def test_an_agent_is_heard_whole_with_its_words_and_the_call_ends_after_it():
    starts = []

    async def agent(channel):
        await asyncio.sleep(1)
        for text in ("One.", " Two."):
            channel.transcript(text)
            starts.append(channel.speak(speech(1), RATE))

    frames = await host(agent)
    assert starts == pytest.approx([1.08, 2.08], abs=0.005)
    heard = np.concatenate([frame.audio for frame in frames])[round(starts[0] * RATE) :]
    np.testing.assert_array_equal(heard[: 2 * RATE], np.tile(speech(1), 2))
    assert [at for at, _ in words(frames)] == pytest.approx(starts, abs=0.021)
    assert frames[-1].t == pytest.approx(3.28, abs=0.03) and opening(frames[-1].pose) < 0.05


@on_fake_time
async def test_a_barge_in_stops_sound_mouth_and_unheard_words_within_200_ms():
    async def agent(channel):
        for text in ("Heard.", " Unheard."):
            channel.transcript(text)
            channel.speak(speech(5), RATE)
        async for block in channel.listen():
            if channel.speaking and np.frombuffer(block, "<i2").any():
                channel.interrupt()

    def user(channel, frame):
        channel.hear(tone(0.02) * (frame.t >= 2), 24_000)

    frames = await host(agent, 8, user)
    assert 1.9 < max(frame.t for frame in frames if frame.audio.any()) < 2.1
    assert max(frame.t for frame in frames if opening(frame.pose) > 0.05) < 2.2
    assert [text for _, text in words(frames)] == ["Heard."]


@pytest.mark.parametrize("form", [to_pcm16, lambda s: s.astype(float), lambda s: to_pcm16(s).data])
@on_fake_time
async def test_the_users_sound_reaches_the_agent_from_any_form_and_silence_follows(form):
    blocks = []

    async def agent(channel):
        async for block in channel.listen(24_000):
            blocks.append(block)

    await host(agent, 5, lambda c, frame: frame.index == 1 and c.hear(form(tone(0.1)), 24_000))
    assert to_pcm16(tone(0.1)).tobytes() in b"".join(blocks)
    assert len(blocks) / 50 == pytest.approx(5, abs=0.05)


@on_fake_time
async def test_what_is_said_while_muted_reaches_neither_agent_nor_frames():
    blocks = []

    async def agent(channel):
        channel.muted_by.add("app")
        async for block in channel.listen():
            blocks.append(block)

    frames = await host(agent, 1, lambda channel, _: channel.hear(tone(0.02), 24_000))
    assert blocks and not any(b"".join(blocks))
    assert not any(frame.user_audio.any() for frame in frames)


@on_fake_time
async def test_a_busy_agent_looks_thoughtful_and_may_choose_its_face():
    async def agent(channel):
        channel.think()
        await asyncio.sleep(2)
        channel.think(False)
        channel.show("happy")
        await asyncio.sleep(1)

    frames = await host(agent)
    assert list(frames[90].pose.expressions) == ["thinking"]
    assert frames[-1].pose.expressions["happy"] > 0.5


@on_fake_time
async def test_an_agent_is_cancelled_once_when_the_user_leaves_and_may_clean_up():
    log = []

    async def agent(channel):
        try:
            await asyncio.Future()
        finally:
            await asyncio.sleep(3)
            log.append("closed")

    await host(agent, 2, lambda channel, frame: frame.t > 1 and channel.hang_up())
    assert log == ["closed"]


@on_fake_time
async def test_what_an_agent_raises_comes_out_of_the_host():
    async def agent(channel):
        channel.speak("hello", RATE)

    with pytest.raises(AvatarError, match="PCM16"):
        await host(agent)


@pytest.mark.parametrize("failure", [OSError, SystemExit])
@on_fake_time
async def test_a_failure_comes_out_after_the_last_words_though_the_user_talks_on(failure):
    async def agent(channel):
        await asyncio.sleep(0.5)
        channel.transcript("Bye", "input")
        raise failure

    def user(channel, frame):
        shown.append(frame)
        channel.hear(tone(0.02), 24_000)

    shown = []
    with pytest.raises(failure):
        await host(agent, 2, user)
    assert [text for _, text in words(shown)] == ["Bye"] and shown[-1].t < 0.6


@on_fake_time
async def test_a_failure_in_cleaning_up_is_logged(caplog):
    async def agent(channel):
        try:
            await asyncio.Future()
        finally:
            raise OSError("The notes were not saved.")

    await host(agent, 0.1)
    assert "not saved" in caplog.text


@on_fake_time
async def test_hanging_up_before_the_agent_has_begun_ends_the_call():
    channel = Channel(now)
    async with channel.running(lambda channel: asyncio.Future()):
        channel.hang_up()
        await asyncio.sleep(1)
        assert channel.ended_at < 1


@on_fake_time
async def test_the_reason_for_hanging_up_comes_out_of_the_host():
    with pytest.raises(OSError):
        await host(lambda _: asyncio.Future(), 1, lambda channel, _: channel.hang_up(OSError()))


@on_fake_time
async def test_a_stream_of_silence_is_not_speech():
    channel = Channel(now)
    channel.stream(np.concatenate([tone(1), 0 * tone(0.3)]), 24_000)
    await channel.wait()
    assert now() == pytest.approx(1.1, abs=0.03)


@on_fake_time
async def test_an_agent_is_ready_while_it_listens_and_hears_each_block_at_once():
    channel = Channel(now)
    channel.hear(tone(0.01), 24_000)
    async with aclosing(channel.listen(24_000)) as blocks:
        asyncio.get_running_loop().call_later(0.05, channel.hear, tone(0.02), 24_000)
        await anext(blocks)
        assert now() == pytest.approx(0.05) and channel.ready
        channel.status = "connecting"
        assert not channel.ready
    channel.status = ""
    assert not channel.ready


@on_fake_time
async def test_an_agent_can_wait_until_it_has_been_heard():
    channel = Channel(now)
    ends = channel.speak(tone(2), 24_000) + 2
    await channel.wait()
    assert now() == pytest.approx(ends, abs=0.03)


def test_a_recording_holds_only_what_was_heard(tmp_path):
    time = 0.0
    channel = Channel(lambda: time)
    with Recorder(tmp_path) as recorder:
        for tick in range(50):
            time = tick / 10
            for text in {1: ["Heard.", " Unheard."], 30: [" Again."]}.get(tick, []):
                channel.transcript(text)
                channel.speak(tone(1.5), 24_000)
            if tick == 10:
                channel.interrupt()
            recorder.write(channel.take(), time)
    events = list(Recording(tmp_path).take(9))
    assert [event.text for event in events if hasattr(event, "text")] == ["Heard.", " Again."]
    sound = np.concatenate(
        [e.samples for e in events if hasattr(e, "rate") and e.direction == "output"]
    )
    loud = np.flatnonzero(sound) / 24_000
    assert (loud[0], loud[loud < 2][-1], loud[loud > 2][0]) == pytest.approx(
        (0.18, 1, 3.08), abs=0.01
    )


PARROT = """
async def agent(channel):
    heard = b""
    async for block in channel.listen(24_000):
        heard += block
        if len(heard) > 24_000:
            break
    channel.transcript("I got the job!", "input")
    channel.speak(heard, 24_000)
    await channel.wait()
"""


def test_the_command_runs_and_records_an_agent_of_your_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend("")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    (tmp_path / "parrot.py").write_text(PARROT)
    write_wav("user.wav", speech(1))
    given = ["--agent", "parrot:agent", "--input", "user.wav", "--record", "call"]
    assert avatar("live", *given, "-o", "live.jsonl").exit_code == 0
    assert (
        max(1 - row["visemes"].get("sil", 0) for row in read_curves(tmp_path / "live.jsonl")) > 0.3
    )
    assert json.loads((tmp_path / "call/events.jsonl").read_text())["delta"] == "I got the job!"
    assert avatar("render", "call", "-o", "again.jsonl").exit_code == 0
    assert read_curves(tmp_path / "again.jsonl")[-1]["expressions"]["happy"] > 0.3


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("agent", "module:function"),
        (".hidden:agent", "module:function"),
        ("no_such.module:agent", "Cannot find"),
        ("folder/absent.py:agent", "Cannot find"),
        ("needy.py:agent", "needs the module no_such_library"),
        ("json:loads", "async def loads"),
        ("json:absent", "async def absent"),
    ],
)
def test_a_wrong_name_says_what_to_write(name, remedy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend("")
    (tmp_path / "needy.py").write_text("import no_such_library")
    with pytest.raises(AvatarError, match=remedy):
        load_agent(name)


@on_fake_time
async def test_an_agent_that_ignores_its_cancellation_does_not_keep_the_host(caplog):
    async def agent(channel):
        with suppress(asyncio.CancelledError):
            await asyncio.Future()
        await asyncio.sleep(1000)

    await host(agent, 1)
    assert now() < 60 and "still running" in caplog.text


@on_fake_time
async def test_an_agent_that_awaits_a_cancelled_task_has_failed():
    async def agent(channel):
        reply = asyncio.create_task(asyncio.sleep(9))
        reply.cancel()
        await reply

    with pytest.raises(RuntimeError, match="cancelled"):
        await host(agent)


@pytest.mark.parametrize("busy", [np.True_, 2, {"a tool"}])
def test_whatever_is_true_is_recorded_as_busy(busy):
    channel = Channel(lambda: 0.0)
    channel.think(busy)
    assert json.loads(json.dumps(write_event(*channel.take())))["busy"] is True
