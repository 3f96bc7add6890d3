"""Servers for tests: the app in this process, and the command in another."""

import asyncio
import os
import shutil
import sys
from contextlib import asynccontextmanager, suppress
from subprocess import PIPE

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from avatar.base.asgi import listen
from avatar.base.asgi import serving as serving_asgi
from avatar.integrations.web import Agent, create_app
from avatar.live.standin import Behaviour, StandIn

PATIENCE_S = 90
TOKEN = "a-token-for-the-tests"
SMALL = {"size": (96, 96), "fps": 15, "max_load": 100}  # the load here includes the test's own


@asynccontextmanager
async def hosting(app, port=0):
    """Any ASGI app's URL."""
    with listen("127.0.0.1", port) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        async with serving_asgi(app, listener), asyncio.timeout(PATIENCE_S):
            yield url


def serving(agent=None, characters=("maya", "theo"), port=0, **options):
    return hosting(create_app(characters, agent, **SMALL | options), port)


@asynccontextmanager
async def serving_live(behaviour=None, **options):
    with StandIn(behaviour or Behaviour(text_lag_s=(0, 0))) as live:
        async with live.client() as client, serving(Agent(client), **options) as url:
            yield url, live


@asynccontextmanager
async def process(*command, **settings):
    running = await asyncio.create_subprocess_exec(*map(str, command), **settings)
    try:
        async with asyncio.timeout(PATIENCE_S):
            yield running
    finally:
        with suppress(ProcessLookupError):
            running.kill()
        await running.wait()


@asynccontextmanager
async def command(*options, inside=()):
    """`avatar serve`, and the link that it prints."""
    serve = [sys.executable, "-m", "avatar", "serve", "--port", 0, "--size", 64, "--fps", 10]
    env = {k: v for k, v in os.environ.items() if not k.startswith(("AVATAR_", "OPENAI_"))}
    async with process(*inside, *serve, *options, stdout=PIPE, stderr=PIPE, env=env) as server:
        line = await server.stdout.readline()
        assert line, (await server.stderr.read()).decode()
        yield server, line.decode().split()[-1]


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    return found or pytest.skip(f"{name} is not installed.")


async def get(url, **headers):
    async with httpx2.AsyncClient(trust_env=False, verify=False) as http:
        return await http.get(url, headers={k.replace("_", "-"): v for k, v in headers.items()})


async def metrics(url, **headers):
    """By name, with the values of any labels after it."""
    families = text_string_to_metric_families((await get(f"{url}metrics", **headers)).text)
    samples = (sample for family in families for sample in family.samples)
    return {
        " ".join([s.name.removeprefix("avatar_"), *s.labels.values()]): s.value for s in samples
    }


async def until(condition):
    while not condition():
        await asyncio.sleep(0.02)
