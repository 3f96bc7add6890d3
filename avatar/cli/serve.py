"""The web page."""

import gc
import logging
import os
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from avatar.base.signals import handling_stops
from avatar.cli.live import agent_option, budget_option, own_agent
from avatar.cli.options import PATH, face_options
from avatar.errors import AvatarError

if TYPE_CHECKING:
    import asyncio

    from aiohttp import web

    from avatar.agents.channel import Agent
    from avatar.integrations.web import Access

log = logging.getLogger(__name__)

_SHUTDOWN_S = 20.0  # Live may take 15 s to close a session


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other needs the token.")
@click.option("--public-url", metavar="URL", help="Where visitors go, if through an HTTPS proxy.")
@click.option(
    "--token", envvar="AVATAR_TOKEN", show_envvar=True, help="[default: a new one, when needed]"
)
@click.option("--max-calls", type=click.IntRange(1), default=4, show_default=True, metavar="N")
@click.option(
    "--max-minutes",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=30,
    show_default=True,
    metavar="N",
    help="The longest call.",
)
@agent_option
@click.option("--demo", is_flag=True, help="Play the demo even though there is a key.")
@click.option("--stand-in", is_flag=True, help="Talk to a local script. It needs no key.")
@click.option("--settings", type=PATH, metavar="FILE", help="The call's settings, as TOML.")
@click.option("--model", help="[default: gpt-live-1.1]")
@click.option("--voice", help="Such as marin or cedar.")
@click.option("--instructions", metavar="TEXT", help="Who the agent is, and how it talks.")
@budget_option
@face_options
def serve(port: int, character: str, **options: Any) -> None:
    """Serve a page on which visitors talk to GPT-Live. With no OPENAI_API_KEY it plays the demo."""
    import asyncio

    from avatar.integrations.web import Access, create_app
    from avatar.rigs.vector import character_names

    access = Access(*(options.pop(name) for name in ("host", "public_url", "token")))
    characters: list[str | Path] = list(dict.fromkeys([character, *character_names()]))
    with ExitStack() as stack:
        agent = _agent(options, stack)
        given = {name: value for name, value in options.items() if value is not None}
        app = create_app(characters, agent, access=access, **given)
        runner, stopped = stack.enter_context(asyncio.Runner()), asyncio.Event()
        loop = runner.get_loop()
        with handling_stops(lambda *_: loop.call_soon_threadsafe(stopped.set)):
            runner.run(_run(app, access, port, stopped))


def _agent(options: dict[str, Any], stack: ExitStack) -> "Agent | None":
    from avatar.base.openai_client import live_client
    from avatar.integrations import web
    from avatar.live import Settings

    chosen = {
        name: options.pop(name) for name in ("model", "voice", "instructions", "trigger_budget")
    }
    demo, stand_in, path = options.pop("demo"), options.pop("stand_in"), options.pop("settings")
    if own := own_agent(
        options.pop("agent"), demo=demo, stand_in=stand_in, settings=path, **chosen
    ):
        return own
    # From a server, a WebSocket costs less than a second WebRTC connection, and needs no UDP.
    settings = Settings.load(path, transport="websocket", **chosen)
    if stand_in and not demo:
        from avatar.live.standin import Behaviour, StandIn

        log.info("This is the stand-in: it takes turns with you, but both parts are scripted.")
        client = stack.enter_context(StandIn(Behaviour(chat=True))).client()
    elif demo or not os.environ.get("OPENAI_API_KEY", "").strip():
        log.info("The page plays the demo.%s", "" if demo else " Set OPENAI_API_KEY to talk.")
        return None
    else:
        log.info("Visitors talk to %s, billed to your key by the minute.", settings.model)
        client = live_client()
    return web.Agent(client, settings)


async def _run(
    app: "web.Application", access: "Access", port: int, stopped: "asyncio.Event"
) -> None:
    from aiohttp import web

    runner = web.AppRunner(app, access_log=None, shutdown_timeout=_SHUTDOWN_S)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, access.host, port).start()
        except (OSError, UnicodeError) as error:
            raise AvatarError(
                f"Cannot listen on {access.host} port {port}: {error}. "
                "Choose another with --port or --host."
            ) from error
        gc.freeze()  # or each full collection of the libraries' objects would stall every call
        click.echo(f"Open {access.link(runner.addresses[0][1])}")
        await stopped.wait()
    finally:
        await runner.cleanup()
