import asyncio
from contextlib import asynccontextmanager

from aiohttp.test_utils import TestServer

from avatar.integrations.web import Agent, create_app
from avatar.live.standin import Behaviour, StandIn

PATIENCE_S = 60
TOKEN = "a-token-for-the-tests"


@asynccontextmanager
async def serving(agent=None, **options):
    """The app's URL."""
    app = create_app(["maya", "theo"], agent, **{"size": (96, 96), "fps": 15} | options)
    async with asyncio.timeout(PATIENCE_S), TestServer(app, host="127.0.0.1") as server:
        yield str(server.make_url("/"))


@asynccontextmanager
async def serving_live(behaviour=None, **options):
    with StandIn(behaviour or Behaviour(text_lag_s=(0, 0))) as live:
        async with live.client() as client, serving(Agent(client), **options) as url:
            yield url, live


async def until(condition):
    while not condition():
        await asyncio.sleep(0.02)
