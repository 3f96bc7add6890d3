import asyncio
import signal
import socket
import subprocess
import sys

import aiohttp
import pytest
from aiohttp.test_utils import TestServer

from avatar import AvatarError
from avatar.integrations.web import Access
from avatar.live.standin import KEY, Behaviour
from avatar.rtc.voice import receive_voice
from avatar.web import app
from avatar.web import call as web_call
from avatar.web.characters import Cast
from benchmarks.viewer import Refused, Viewer
from tests.conversation import avatar, speech
from tests.web.serving import TOKEN, serving, serving_live, until


async def get(url, **headers):
    async with aiohttp.ClientSession() as http, http.get(url, headers=headers) as response:
        return response.status, await response.text()


async def dial_when_free(url):
    while True:
        try:
            async with Viewer().dial(url) as viewer:
                return await viewer.picture.track.recv()
        except Refused:
            await asyncio.sleep(0.05)


async def test_with_no_agent_it_plays_the_demo_as_the_chosen_character():
    async with serving() as url, Viewer().dial(url, character=1) as viewer:
        red, green, blue = (await viewer.picture.track.recv()).to_ndarray(format="rgb24")[1, 1]
        assert red > green > blue, "Theo's background is warm, and Maya's cool"
        assert (await viewer.told("words"))["text"].strip()
        async for samples, _ in receive_voice(viewer.voice):
            if abs(samples).max() > 0.05:
                break
    assert [
        line.split()[4] for line in viewer.answer["sdp"].splitlines() if "typ host" in line
    ] == ["127.0.0.1"] * viewer.answer["sdp"].count("typ host")


async def test_each_visitor_has_a_call_that_closes_when_they_leave():
    async with serving_live() as (url, live), Viewer().dial(url) as staying:
        await until(lambda: live.sessions and live.session.started)
        async with Viewer().dial(url) as leaving:
            await until(lambda: len(live.sessions) == 2 and live.session.started)
            leaving.microphone.push(speech(0.5))
            await until(lambda: live.session.voiced_s > 0.1)
            live.session.agent_says("Goodbye")
        await until(lambda: live.session.close_reason)
        live.sessions[0].agent_says("Hello")
        assert (await staying.told("words"))["text"].strip() == "Hello"
        assert not live.sessions[0].close_reason and not live.sessions[0].voiced_s
    assert [session.close_reason for session in live.sessions] == ["close_requested"] * 2
    assert not live.faults


@pytest.mark.parametrize("options, triggers", [({}, 2), ({"decider": "none"}, 0)])
async def test_live_is_paid_for_decisions_only_if_the_face_uses_them(options, triggers):
    async with serving_live(**options) as (url, live), Viewer().dial(url):
        await until(lambda: live.sessions and live.session.started)
        assert len(live.session.config.get("triggers", [])) == triggers


async def test_a_visitor_whose_face_is_still_loading_does_not_hold_up_a_stop(monkeypatch):
    site, loop, load = app.create_app(size=(96, 96)), asyncio.get_running_loop(), Cast.face

    def load_and_stop(cast, index):
        asyncio.run_coroutine_threadsafe(site.shutdown(), loop).result()
        return load(cast, index)

    monkeypatch.setattr(Cast, "face", load_and_stop)
    async with TestServer(site, host="127.0.0.1") as server:
        with pytest.raises(Refused, match="stopped"):
            async with Viewer().dial(server.make_url("/")):
                pass


async def test_a_visitor_who_never_connects_costs_nothing_and_leaves_nothing(monkeypatch):
    monkeypatch.setattr(web_call, "CONNECT_S", 0.2)
    async with serving_live() as (url, live):
        before = asyncio.all_tasks()
        async with Viewer().dial(url, connect=False) as viewer:
            assert "could not connect" in (await viewer.told("error"))["text"]
        await until(lambda: asyncio.all_tasks() <= before)
    assert not live.sessions


async def test_a_dead_visitor_is_hung_up_on_while_another_watches(monkeypatch):
    async with serving_live() as (url, live), Viewer().dial(url) as watching:
        await until(lambda: live.sessions and live.session.started)
        monkeypatch.setattr(app, "HEARTBEAT_S", 1.0)
        async with Viewer().dial(url):  # it never reads its socket, so it answers no ping
            await until(lambda: len(live.sessions) == 2 and live.session.close_reason)
        while (await watching.picture.track.recv()).time < 2:
            pass
        assert not live.sessions[0].close_reason


async def test_past_the_cap_a_visitor_is_told_so_until_a_line_is_free():
    async with serving(max_calls=1) as url:
        async with Viewer().dial(url):
            with pytest.raises(Refused, match="busy"):
                async with Viewer().dial(url):
                    pass
        assert (await dial_when_free(url)).width == 96


async def test_a_call_has_a_time_limit():
    async with serving(max_minutes=0.005) as url, Viewer().dial(url) as viewer:
        assert "time limit" in (await viewer.told("ended"))["text"]


async def test_what_live_says_of_the_account_goes_to_the_log_alone(caplog):
    async with serving_live(Behaviour(quota=False)) as (url, _), Viewer().dial(url) as viewer:
        assert "quota" not in (await viewer.told("error"))["text"]
        for path in ("", "page.js", "call.js", "cast"):
            assert KEY not in (await get(url + path))[1]
    assert "quota" in caplog.text and KEY not in caplog.text


@pytest.mark.parametrize(
    "hello",
    [
        {"sdp": "nonsense"},
        {"sdp": "v=0\r\nm=audio\r\nm=video\r\n"},
        {"sdp": None},
        {"character": 2},
        {"character": -1},
        {"character": "model.vrm"},
    ],
)
async def test_a_bad_hello_is_refused_and_takes_no_line(hello, caplog):
    async with serving(max_calls=1) as url:
        with pytest.raises(Refused):
            async with Viewer().dial(url, **hello):
                pass
        async with Viewer().dial(url, connect=False):
            pass
    assert "Traceback" not in caplog.text


async def test_other_names_and_other_sites_are_refused():
    async with serving() as url:
        assert (await get(url, Origin=url.rstrip("/")))[0] == 200
        assert (await get(url, Host="localhost:8000"))[0] == 200
        for path in ("", "cast", "call"):
            for headers in (
                {"Host": "other.example"},
                {"Host": "other.example", "Origin": "http://other.example"},
                {"Host": "localhost:port"},
                {"Origin": "http://other.example"},
                {"Origin": "http://127.0.0.1:1"},
                {"Origin": "null"},
            ):
                assert (await get(url + path, **headers))[0] == 403, headers


async def test_behind_a_proxy_the_public_name_works_with_the_token_alone():
    access = Access(public_url="https://face.example/maya")
    assert access.link(1) == f"https://face.example/maya/#token={access.token}"
    public = {"Host": "face.example", "Origin": "https://face.example"}
    async with serving(access=access) as url:
        assert (await get(f"{url}cast", **public))[0] == 401
        assert (await get(f"{url}cast", **public, Authorization=f"Bearer {access.token}"))[0] == 200
        assert access.token not in (await get(url, **public))[1]


async def test_a_call_needs_the_token():
    async with serving(access=Access(token=TOKEN)) as url:
        for token in ("", TOKEN[:-1], "é"):
            with pytest.raises(Refused, match="token"):
                async with Viewer().dial(url, token=token):
                    pass
        async with Viewer().dial(url, token=TOKEN) as viewer:
            assert (await viewer.picture.track.recv()).width == 96


def test_any_other_address_gets_a_token():
    assert Access("127.0.0.1").token is Access("localhost").token is Access("::1").token is None
    tokens = {Access(host).token for host in ("0.0.0.0", "::", "", "192.0.2.1", "face.example")}
    assert len(tokens) == 5 and None not in tokens
    with pytest.raises(AvatarError, match="at least 16"):
        Access("0.0.0.0", token="")


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--size", "97"], "even"),
        (["--background", "transparent"], "solid background"),
        (["--avatar", "nobody"], "No character"),
        (["--public-url", "face.example"], "https://"),
        (["--size", "32"], "--port"),
    ],
)
def test_the_command_names_what_is_wrong(options, cause):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = avatar("serve", "--demo", "--port", taken.getsockname()[1], *options)
    assert result.exit_code == 1 and cause in result.output


@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
async def test_the_command_says_goodbye_when_stopped(name):
    command = [sys.executable, "-m", "avatar", "serve", "--demo", "--port", "0", "--size", "64"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            url = run.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            async with asyncio.timeout(60), Viewer().dial(url) as viewer:
                await viewer.picture.track.recv()
                run.send_signal(getattr(signal, name))
                assert "stopped" in (await viewer.told("ended"))["text"]
            assert run.wait(60) == 0 and "Traceback" not in run.stderr.read()
        finally:
            run.kill()
