import os
import signal
import subprocess
import sys

import pytest

from avatar.agents.gpt_live.wire import decision_event
from avatar.live import Usage
from avatar.live.standin import KEY
from avatar.live.standin.schema import Rejection
from tests.agents.gpt_live.support import PATIENCE_S, Taken, new_call, of_type, until, wait_for
from tests.conversation import tone


async def bill(server, call, tokens, **origin):
    """One result that cost so much."""
    event, before = decision_event("input", "a", []) | origin, call.usage.decision_tokens
    event["event"]["decision"]["usage"] = {"total_tokens": tokens}
    server.session.send(event)
    await until(lambda: call.usage.decision_tokens == before + tokens)


async def has_triggers(server, call):
    await call.send({"type": "session.input_audio.mute"})  # it arrives after any removal
    await until(lambda: server.session.muted)
    return bool(server.session.config.get("triggers"))


@pytest.mark.parametrize("decider", ["live", "both"])
async def test_triggers_go_once_over_budget_and_stay_away(server, caplog, decider):
    async with new_call(server, decider=decider) as call:
        taken = Taken(call)
        await call.connected()
        await bill(server, call, 600_000)
        await bill(server, call, 5_000_000, delegation_id="not a trigger")
        server.session.drop()
        await until(lambda: len(server.sessions) == 2)
        await call.connected()
        await bill(server, call, 400_000)
        assert await has_triggers(server, call)
        await bill(server, call, 1)
        await until(lambda: server.session.config["triggers"] == [])
        shown = len(taken.events("decision.event"))
        await bill(server, call, 1000)
        assert len(taken.events("decision.event")) == shown
        server.session.drop()
        await until(lambda: len(server.sessions) == 3)
    assert "triggers" not in server.session.config
    assert [event["error"]["code"] for event in taken.events("error")] == ["triggers_refused"]
    assert caplog.text.count("--trigger-budget") == 1


@pytest.mark.parametrize(("budget", "kept"), [(1e6, True), (9e5, False), (float("inf"), True)])
async def test_the_budget_grows_by_the_minute(server, budget, kept):
    async with new_call(server, settings={"trigger_budget": budget}) as call:
        await call.connected()
        server.session.send({"type": "session.usage.updated", "usage": {"seconds": 600}})
        await bill(server, call, 9_500_000)
        assert await has_triggers(server, call) == kept


async def test_a_session_that_will_not_drop_its_triggers_is_replaced(server, monkeypatch):
    def admit(config):
        if config.get("triggers") == []:
            raise Rejection("invalid_value", "Not now.")

    monkeypatch.setattr(server.behaviour, "admit", admit)
    async with new_call(server) as call:
        await call.connected()
        await bill(server, call, 2_000_000)
        await until(lambda: len(server.sessions) == 2)
    assert server.sessions[0].close_reason == "close_requested"
    assert "triggers" not in server.session.config


@pytest.mark.parametrize(("owners", "left"), [("none", 0), ("live", 2)])
async def test_an_attached_call_budgets_only_its_own_triggers(server, owners, left):
    lifted = {"trigger_budget": float("inf")}
    async with new_call(server, "webrtc", lifted, decider=owners) as host:
        await host.connected()
        async with new_call(server, attach=host.session_id) as call:
            await call.connected()
            # What the owner used before is no allowance.
            server.session.send({"type": "session.usage.updated", "usage": {"seconds": 600}})
            await bill(server, call, 2_000_000)
            await until(lambda: len(server.session.config["triggers"]) == left)
            assert len(Taken(call).events("error")) == (not left)
        assert len(server.session.config["triggers"]) == left


async def test_the_stand_in_bills_each_question_for_the_whole_conversation(server):
    async with new_call(server) as call:
        await call.connected()
        server.session.agent_says("word " * 219, sound=tone(0.5))
        await until(lambda: len(of_type(server.session.sent, "decision.event")) == 219)
    results = of_type(server.session.sent, "decision.event")
    tokens = [result["event"]["decision"]["usage"]["input_tokens"] for result in results]
    assert max(tokens) - min(tokens) == pytest.approx(766 * 3 / 2, rel=0.1)


def test_usage_gives_dollars_and_the_prices_assumed():
    assert str(Usage(1800, 78_000_000)) == (
        "30.00 minutes and 78,000,000 decision tokens: about $9.300, "
        "assuming $0.05 a minute and $0.10 a million tokens"
    )


PROGRAM = """
import asyncio, signal, sys
from avatar.live import Call, Settings

async def converse():
    async with Call(Settings(transport="websocket")) as call:
        await call.connected()
        print(flush=True)
        await asyncio.sleep(600)

async def main():
    await asyncio.gather(converse(), converse())

signal.signal(signal.SIGQUIT, lambda *_: print("mine", flush=True))
asyncio.run(main())
"""


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_closes_a_programs_calls_and_then_ends_it(server, stop):
    env = os.environ | {"OPENAI_BASE_URL": server.base_url, "OPENAI_API_KEY": KEY}
    command = [
        sys.executable,
        "-c",
        f"import signal; signal.signal({int(stop)}, signal.SIG_DFL)" + PROGRAM,
    ]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.read(2) == "\n\n"
            process.send_signal(signal.SIGQUIT)
            assert process.stdout.readline() == "mine\n"
            assert not any(session.close_reason for session in server.sessions)
            process.send_signal(stop)
            assert process.wait(PATIENCE_S) == -stop
        finally:
            process.kill()
    wait_for(lambda: all(session.close_reason for session in server.sessions))
    assert [session.close_reason for session in server.sessions] == ["close_requested"] * 2


async def test_a_session_that_is_hung_up_while_it_is_created_is_still_counted(server):
    async def hang_up(request):
        call.hang_up()

    call = new_call(server, "webrtc")
    call.client._client.event_hooks["request"].append(hang_up)
    await call.run()
    assert len(server.sessions) == 1 and call.usage.seconds >= 15
