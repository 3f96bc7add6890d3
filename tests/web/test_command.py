import asyncio
import re
import signal
import socket

import psutil
import pytest

from benchmarks.viewer import Refused, Viewer
from tests.conversation import avatar
from tests.web.serving import TOKEN, command, get, metrics


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--size", "97"], "even"),
        (["--background", "transparent"], "solid background"),
        (["--avatar", "nobody"], "No character"),
        (["--avatar", "nobody", "--workers", "2"], "No character"),
        (["--public-url", "face.example"], "https://"),
        (["--allow-origin", "*"], "each site"),
        (["--allow-origin", "shop.example"], "https://"),
        (["--max-minutes", "nan"], "not a number"),
        (["--drain-seconds", "inf"], "--drain-seconds"),
        (["--workers", "0"], "auto"),
        (["--udp-ports", "50010-50000"], "lower first"),
        (["--udp-ports", "50000-50001"], "--max-calls"),
        (["--public-address", "face.example"], "IPv4"),
        (["--ice-server", "turn:turn.example"], "PASSWORD"),
        (["--token", TOKEN, "--metrics-token", TOKEN], "another"),
    ],
)
def test_the_command_names_what_is_wrong(options, cause):
    result = avatar("serve", "--demo", "--port", 0, *options)
    assert result.exit_code in (1, 2) and cause in result.output


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = avatar("serve", "--demo", "--port", taken.getsockname()[1])
    assert result.exit_code == 1 and "--port" in result.output


@pytest.mark.parametrize("names", [["SIGINT"], ["SIGTERM", "SIGHUP"]], ids="+".join)
async def test_ctrl_c_or_a_second_signal_ends_calls_at_once(names):
    async with command("--demo") as (server, url), Viewer().dial(url) as viewer:
        await viewer.picture.track.recv()
        for name in names:
            server.send_signal(getattr(signal, name))
            await asyncio.sleep(0.2)
        assert (await asyncio.wait_for(viewer.told("ended"), 15))["reason"] == "stopping"
        assert await server.wait() == 0 and b"Traceback" not in await server.stderr.read()


def worker_of(server, viewer):
    port = int(re.search(r"127.0.0.1 (\d+) typ host", viewer.answer["sdp"])[1])
    children = psutil.Process(server.pid).children()
    return next(c for c in children if port in [s.laddr.port for s in c.net_connections("udp")])


async def test_workers_share_a_limit_outlive_a_crash_and_drain():
    options = ["--stand-in", "--workers", 2, "--max-calls", 2, "--max-load", 100]
    async with command(*options, "--drain-seconds", 5) as (server, url):
        async with Viewer().dial(url) as first, Viewer().dial(url) as second:
            with pytest.raises(Refused, match="busy"):
                async with Viewer().dial(url):
                    pass
            kept, crashing = worker_of(server, first), worker_of(server, second)
            assert kept != crashing
            crashing.kill()
            assert (await second.told("ended"))["reason"] == "failed"
            seen = await metrics(url)
            assert seen["calls_active"] == seen["worker_restarts_total"] == 1
            while True:  # until the new worker, which has no load, is given the call
                async with Viewer().dial(url, connect=False) as third:
                    if (new := worker_of(server, third)) != kept:
                        break
                await asyncio.sleep(0.5)

            began = asyncio.get_running_loop().time()
            for each in (server, kept, new):  # as systemd does
                each.terminate()
            while (await get(f"{url}healthz")).status_code != 503:
                await asyncio.sleep(0.02)
            with pytest.raises(Refused, match="stopping"):
                async with Viewer().dial(url):
                    pass
            assert (await first.told("ended"))["reason"] == "stopping"
            assert asyncio.get_running_loop().time() - began > 4.9
        assert await server.wait() == 0 and not kept.is_running() and not new.is_running()
        log = (await server.stderr.read()).decode()
    assert re.search(r"^\d{4}-\d\d-\d\dT[\d:]{8}Z call \w+ ended: reason=stopping", log, re.M)
    assert "Traceback" not in log
