import asyncio
import base64
from contextlib import AsyncExitStack

import openai
import pytest

from avatar import AvatarError, Channel
from avatar.agents.gpt_live.wire import DELTA_TYPES, read_event
from avatar.base.audio import to_pcm16
from avatar.events import Decision, Sound
from avatar.live import Call, Settings, predicate
from avatar.vocabulary import Vocabulary
from tests.agents.gpt_live.support import TRANSPORTS, Taken, new_call, of_type, until
from tests.conversation import tone

both = pytest.mark.parametrize("transport", TRANSPORTS)


@both
async def test_a_call_carries_both_voices_and_both_reactions_and_closes(server, transport):
    chosen = {"voice": "cedar", "instructions": "Be brief."}
    async with new_call(server, transport, chosen) as call:
        taken = Taken(call)
        await call.connected()
        call.hear(tone(0.3, 16_000), 16_000)
        server.session.user_says("Hello", {"expression": "happy"})
        server.session.agent_says("Sorry", {"expression": "sad"}, tone(0.3))
        await until(lambda: len(taken.events("decision.event")) == 2 and taken.voiced_s() > 0.28)
        await until(lambda: server.session.voiced_s > 0.25)
    decisions = [read_event(event) for event in taken.events("decision.event")]
    assert {d.direction: d.answers["expression"].choice for d in decisions} == {
        "input": "happy",
        "output": "sad",
    }
    (words,) = taken.events(DELTA_TYPES["output"])
    voiced = (sound for sound in taken.all(Sound) if sound.samples.std() > 0.02)
    onset = next(sound.at for sound in voiced if sound.direction == "output")
    assert words["start_ms"] / 1000 == pytest.approx(onset, abs=0.05)
    config = server.session.config
    assert (config["model"], config["audio"]["output"]) == ("gpt-live-1.1", {"voice": "cedar"})
    assert config["triggers"][0]["decisions"]["questions"] == Vocabulary.load().questions("input")
    assert (server.session.close_reason, server.faults) == ("close_requested", [])
    sent = of_type(server.session.sent, "decision.event")
    tokens = sum(event["event"]["decision"]["usage"]["total_tokens"] for event in sent)
    assert call.usage.decision_tokens == tokens > 0
    assert call.usage.seconds == server.session.sent[-1]["usage"]["seconds"]


@pytest.mark.parametrize(("decider", "count"), [("both", 2), ("local", 0), ("api", 0), ("none", 0)])
async def test_triggers_are_sent_only_if_the_decider_uses_them(server, decider, count):
    async with new_call(server, decider=decider) as call:
        await call.connected()
    assert len(server.session.config.get("triggers", [])) == count


async def test_a_filter_never_keeps_out_reactions(server):
    async with new_call(server, "webrtc", {"events": ["info"]}) as call:
        taken = Taken(call)
        await call.connected()
        call.mute()
        server.session.user_says("Hello")
        await until(lambda: taken.events("decision.event") and server.session.muted)
    assert taken.events(DELTA_TYPES["input"])
    assert not taken.events("session.input_audio.muted")


async def test_questions_change_in_mid_call_and_outlast_the_session(server):
    asked = [predicate("upset", "Is the user upset?")]
    async with new_call(server) as call:
        await call.update_questions({"input": asked, "output": []})
        (trigger,) = server.session.config["triggers"]
        assert trigger["decisions"]["questions"] == asked
        with pytest.raises(AvatarError, match="refused"):
            await call.update_questions({"input": [{"type": "riddle"}]})
        server.session.drop()
        await until(lambda: len(server.sessions) == 2)
    assert server.session.config["triggers"] == [trigger]


async def test_muted_sound_never_leaves_and_muting_outlasts_the_session(server):
    async with new_call(server) as call:
        await call.connected()
        call.mute()
        await until(lambda: server.session.muted)
        server.session.drop()
        await until(lambda: len(server.sessions) == 2 and server.session.muted)
        server.session.muted = False
        before = server.session.heard_s
        call.hear(tone(1), 24_000)
        await until(lambda: server.session.heard_s >= before + 1)
    assert server.session.voiced_s == 0


async def test_a_long_silence_hangs_up(server):
    now = [0.0]
    async with new_call(server, channel=Channel(lambda: now[0])) as call:
        await call.connected()
        now[0] = 299
        await asyncio.sleep(0.3)
        assert not call.ended
        now[0] = 301
        await until(lambda: server.session.close_reason)
    assert (server.session.close_reason, call.error) == ("close_requested", None)


async def test_a_crash_in_the_event_handler_closes_the_session_and_comes_out(server):
    def crash(event):
        raise ZeroDivisionError

    async with new_call(server, on_event=crash) as call:
        await until(lambda: call.ended and server.session.close_reason)
    assert server.session.close_reason == "close_requested"
    call.take()
    with pytest.raises(ZeroDivisionError):
        call.take()


async def test_hanging_up_while_the_session_is_being_created_still_closes_it(server):
    async with new_call(server, "webrtc"):
        await until(lambda: server.requests)
    assert [session.close_reason for session in server.sessions] == ["close_requested"]


@both
@pytest.mark.parametrize(
    ("fault", "remedy"),
    [("key", "OPENAI_API_KEY"), ("quota", "Add credit"), ("model", "--model"), ("busy", "again")],
)
async def test_a_refusal_names_its_remedy_and_is_not_retried(server, transport, fault, remedy):
    server.behaviour.quota, server.behaviour.available = fault != "quota", fault != "busy"
    client = server.client().with_options(**{"api_key": "wrong"} if fault == "key" else {})
    settings = Settings(transport=transport, model="gpt-x" if fault == "model" else "gpt-live-1.1")
    async with Call(settings, client=client) as call:
        with pytest.raises(AvatarError, match=remedy):
            await call.connected()
    assert len(server.requests) <= 1
    assert not server.sessions


@both
@pytest.mark.parametrize(
    ("lack", "notice"),
    [
        ("decisions_permission", "permission api.decisions.write"),
        ("triggers_supported", "triggers"),
    ],
)
async def test_refused_triggers_are_done_without(server, caplog, transport, lack, notice):
    setattr(server.behaviour, lack, False)
    async with new_call(server, transport) as call:
        await call.connected()
        assert Taken(call).events("error") == [
            {"type": "error", "error": {"code": "triggers_refused"}}
        ]
    assert notice in caplog.text


async def test_an_absent_server_and_an_absent_key_are_explained(monkeypatch, unused_tcp_port):
    client = openai.AsyncOpenAI(api_key="k", base_url=f"http://127.0.0.1:{unused_tcp_port}/v1")
    async with Call(Settings(transport="websocket"), client=client) as call:
        with pytest.raises(AvatarError, match=r"Cannot reach 127\.0\.0\.1"):
            await call.connected()
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with pytest.raises(AvatarError, match="OPENAI_API_KEY"):
        Call()
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:70000/v1")
    with pytest.raises(AvatarError, match="OPENAI_BASE_URL"):
        Call()


async def test_attaching_adds_triggers_and_never_closes_the_call(server):
    async with new_call(server, "webrtc", decider="none") as host:
        await host.connected()
        async with new_call(server, attach=host.session_id) as call:
            taken = Taken(call)
            await call.connected()
            server.session.drop(sidebands_only=True)
            await until(lambda: call.status == "" and len(taken.events("session.updated")) == 3)
            host.hear(tone(0.3), 24_000)
            server.session.agent_says("Hi", {"expression": "happy"}, tone(0.3))
            await until(lambda: taken.voiced_s() > 0.2 and taken.voiced_s("input") > 0.2)
            (event,) = await until(lambda: taken.events("decision.event"))
        assert isinstance(read_event(event), Decision)
        assert (server.session.close_reason, server.session.config["triggers"]) == (None, [])
    assert server.faults == []


async def test_triggers_that_the_owner_sets_meanwhile_are_not_withdrawn(server):
    asked = [predicate("upset", "Is the user upset?")]
    async with new_call(server, "webrtc", decider="none") as host:
        await host.connected()
        async with new_call(server, attach=host.session_id) as call:
            taken = Taken(call)
            await call.connected()
            await host.update_questions({"input": asked})
            await until(lambda: len(taken.events("session.updated")) == 3)
        assert [t["decisions"]["questions"] for t in server.session.config["triggers"]] == [asked]


async def test_attaching_leaves_a_calls_own_triggers_and_ends_with_it(server):
    async with new_call(server, "webrtc") as host:
        await host.connected()
        async with new_call(server, attach=host.session_id) as call:
            await call.connected()
            host.hang_up()
            await until(lambda: call.ended)
    assert [e["session"] for e in of_type(server.session.received, "session.update")] == [{}]
    assert call.error is None
    async with new_call(server, attach=server.session.id) as late:
        with pytest.raises(AvatarError, match="no such session"):
            await late.connected()


@pytest.mark.parametrize("by", ["the app", "an event", "the owner of an attached call"])
async def test_what_is_said_while_muted_is_not_given_for_recording(server, by):
    async with new_call(server, "webrtc", decider="none") as host, AsyncExitStack() as stack:
        await host.connected()
        call = host
        if "attached" in by:
            call = await stack.enter_async_context(new_call(server, attach=host.session_id))
            await call.connected()
        taken = Taken(call)
        if by == "the app":
            call.mute()
        else:
            await host.send({"type": "session.input_audio.mute"})
        await until(lambda: taken.events("session.input_audio.muted"))
        if call is host:
            call.hear(to_pcm16(tone(0.3)), 24_000)
        else:
            audio = base64.b64encode(to_pcm16(tone(0.3))).decode()
            server.session.send({"type": "session.input_audio.append", "audio": audio})
        await until(lambda: any(sound.seconds > 0.29 for sound in taken.all(Sound)))
    assert taken.voiced_s("input") == 0


async def test_hear_takes_its_arguments_by_their_documented_names(server):
    async with new_call(server) as call:
        await call.connected()
        call.hear(samples=tone(0.1), rate=24_000)
        await until(lambda: server.session.voiced_s)
