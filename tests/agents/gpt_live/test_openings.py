"""Openings that the stand-in never gives, from a server that shares no code with it."""

import asyncio
import json
import ssl
import subprocess
import sys
from contextlib import asynccontextmanager

import openai
import pytest
from aiortc import RTCCertificate
from cryptography.hazmat.primitives import serialization
from websockets.asyncio.server import serve

from avatar import AvatarError
from avatar.live import Call, Settings
from avatar.live.standin import KEY as STAND_IN_KEY
from tests.agents.gpt_live.support import TRANSPORTS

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


@pytest.fixture
def environment(monkeypatch, server):
    for scheme in ("http", "https", "all", "no"):
        for name in (f"{scheme}_proxy", f"{scheme}_proxy".upper()):
            monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", STAND_IN_KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    return monkeypatch


async def connect(transport):
    async with Call(Settings(transport=transport)) as call:
        await call.connected()


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_call_goes_through_a_socks_proxy(environment, transport):
    ports = []

    async def copy(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def socks5(reader, writer):
        await reader.read(100)
        writer.write(b"\5\0")
        ports.append(int.from_bytes((await reader.read(100))[-2:]))
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", ports[-1])
        writer.write(b"\5\0\0\1" + bytes(6))
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    async with await asyncio.start_server(socks5, "127.0.0.1", 0) as proxy:
        environment.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        await connect(transport)
    assert len(ports) == 1


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("scheme", ["socks5", "socks", "http"])
async def test_a_proxy_that_does_not_work_is_named(environment, transport, scheme):
    def hang_up(reader, writer):
        writer.close()

    async with await asyncio.start_server(hang_up, "127.0.0.1", 0) as proxy:
        port = proxy.sockets[0].getsockname()[1]
        environment.setenv("ALL_PROXY", f"{scheme}://me:secret@127.0.0.1:{port}")
        with pytest.raises(AvatarError, match="ALL_PROXY") as error:
            await connect(transport)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_an_untrusted_certificate_is_named(environment, tmp_path, transport):
    made, pem = RTCCertificate.generateCertificate(), serialization.Encoding.PEM
    key = made._key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "self.pem").write_bytes(key + made._cert.public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "self.pem")
    async with serve(None, "127.0.0.1", 0, ssl=context) as server:
        port = server.sockets[0].getsockname()[1]
        environment.setenv("OPENAI_BASE_URL", f"https://127.0.0.1:{port}/v1")
        with pytest.raises(AvatarError, match=r"not trusted.*SSL_CERT_FILE"):
            await connect(transport)


def test_the_sdks_live_types_are_loaded_before_any_clock_runs():
    check = "import sys, avatar.live; sys.exit('openai.types.live' not in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
