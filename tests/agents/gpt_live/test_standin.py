"""The stand-in as the bare SDK sees it."""

import asyncio
import base64

import openai
import pytest

from avatar.agents.gpt_live.wire import DELTA_TYPES
from avatar.live import predicate
from avatar.live.standin import Behaviour, StandIn
from tests.agents.gpt_live.support import PATIENCE_S, Taken, new_call, of_type, prompt, until
from tests.conversation import tone

START = {"type": "session.start", "session": {"model": "gpt-live-1.1"}}
TRIGGER = {
    "type": "decisions",
    "event_type": DELTA_TYPES["input"],
    "decisions": {"questions": [predicate("q", "Is it?")]},
}


async def first(connection, *kinds):
    async with asyncio.timeout(PATIENCE_S):
        while (event := await connection.recv()).type not in kinds:
            pass
    return event


@pytest.mark.parametrize(
    "event",
    [
        START,
        {"type": "session.dance"},
        {"type": "session.close", "politely": True},
        {"type": "session.update", "session": {"instructions": "New ones."}},
        {"type": "session.update", "session": {"delegation": {"type": "decisions"}}},
        {"type": "session.update", "session": {"triggers": [TRIGGER, TRIGGER]}},
        {"type": "session.commentary.append", "content": "No id."},
        {"type": "session.commentary.append", "content": "Hi.", "delegation_id": "unknown"},
        {"type": "session.thinking.append", "content": "x" * 5000, "delegation_id": None},
        {"type": "decision.create"},
        {"type": "decision.item.delete", "item_id": "unknown"},
        {"type": "session.input_audio.append", "audio": base64.b64encode(bytes(600_000)).decode()},
    ],
    ids=lambda event: event["type"],
)
async def test_a_breach_is_refused_by_id_and_the_session_goes_on(server, event):
    async with server.client().live.connect() as connection:
        await connection.send(START)
        await connection.send(event | {"event_id": "mine"})
        assert (await first(connection, "error")).error.client_event_id == "mine"
        await connection.session.close()
        assert (await first(connection, "session.closed")).reason == "close_requested"
    assert len(server.faults) == 1


async def test_a_session_must_be_started_first(server):
    async with server.client().live.connect() as connection:
        await connection.session.close()
        assert "session.start" in (await first(connection, "error")).error.message


async def test_http_bodies_are_checked_at_every_depth(server):
    async with server.client() as client:
        session = {"model": "gpt-live-1.1", "audio": {"format": {"type": "audio/pcm"}}}
        with pytest.raises(openai.BadRequestError, match=r"session\.audio\.format"):
            await client.live.create(session=session, transport={"type": "webrtc", "sdp": ""})
        with pytest.raises(openai.BadRequestError, match="instructions"):
            await client.decisions.create(model="m", input="Hi", questions=[{"type": "predicate"}])


async def test_the_agent_is_silent_until_input_flows(server):
    async with server.client().live.connect() as connection:
        await connection.send(START)
        await first(connection, "session.started")
        server.session.agent_says("Hi")
        await asyncio.sleep(0.4)
        assert not of_type(server.session.sent, DELTA_TYPES["output"])
        await connection.session.input_audio.append(audio=base64.b64encode(bytes(960)).decode())
        assert (await first(connection, DELTA_TYPES["output"])).delta == " Hi"


async def test_text_trails_the_sound_and_results_are_merged_and_reordered():
    behaviour = Behaviour(text_lag_s=(0.3, 0.3), merged=0.3)
    with StandIn(behaviour) as server:
        async with new_call(server) as call:
            taken = Taken(call)
            await call.connected()
            server.session.agent_says("word " * 30, sound=tone(0.2))
            await until(lambda: len(taken.events(DELTA_TYPES["output"])) == 30)
            assert server.session.now > 0.5
            await until(lambda: len(server.session._tasks) == 1)
    order = [int(e["source_event_id"][6:]) for e in of_type(server.session.sent, "decision.event")]
    assert 10 < len(order) < 30
    assert order != sorted(order)


async def test_it_can_chat_unprompted():
    with StandIn(prompt(chat=True)) as server:
        async with new_call(server) as call:
            taken = Taken(call)
            (event, *_) = await until(lambda: taken.events("decision.event"))
    assert event["event"]["decision"]["answers"][0]["choice"] == "happy"
    assert taken.voiced_s() > 0.1
