"""Openings that the stand-in never gives, from a server that shares no code with it."""

import json
import subprocess
import sys
from contextlib import asynccontextmanager

import openai
import pytest
from websockets.asyncio.server import serve

from avatar import AvatarError
from avatar.live import Call, Settings

KEY = "a-key-of-no-known-form"


@asynccontextmanager
async def calling(answer, **options):
    async with serve(answer, "127.0.0.1", 0, **options) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        async with (
            openai.AsyncOpenAI(api_key=KEY, base_url=url) as client,
            Call(Settings(transport="websocket"), client=client) as call,
        ):
            yield call


async def test_bare_events_do_and_a_failed_decision_does_not_stop_the_start():
    async def answer(socket):
        await socket.recv()
        await socket.send(json.dumps({"type": "error", "error": {"code": "decision_failed"}}))
        await socket.send(json.dumps({"type": "session.started"}))
        while json.loads(await socket.recv())["type"] != "session.close":
            pass
        await socket.send(json.dumps({"type": "session.closed"}))

    async with calling(answer) as call:
        await call.connected()
    assert call.error is None


async def test_a_refusal_in_the_closing_frame_is_explained():
    async def answer(socket):
        await socket.close(3000, "invalid_request_error.invalid_api_key")

    async with calling(answer) as call:
        with pytest.raises(AvatarError, match="Set OPENAI_API_KEY"):
            await call.connected()


@pytest.mark.parametrize("field", ["message", "code"])
async def test_a_refusal_that_quotes_the_key_does_not_pass_it_on(field):
    def refuse(socket, request):
        return socket.respond(400, json.dumps({"error": {field: f"not {KEY}"}}))

    async with calling(None, process_request=refuse) as call:
        with pytest.raises(AvatarError, match=r"not \[key\]"):
            await call.connected()


def test_the_sdks_live_types_are_loaded_before_any_clock_runs():
    check = "import sys, avatar.live; sys.exit('openai.types.live' not in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
