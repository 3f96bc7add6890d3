"""The `avatar` command. Each subcommand is the function of its name in a module of this package."""

import logging
import os
import signal
import sys
from importlib import import_module
from typing import Any

import click

from avatar.base.signals import handling_stops
from avatar.errors import AvatarError

# Name: module and summary. Kept here so that listing the commands imports none of them.
_COMMANDS = {
    "demo": ("files", "Play a scripted conversation. It needs no key."),
    "render": ("files", "Make a video or curves from speech or a recording."),
    "play": ("files", "Play speech or a recording in real time."),
    "mic": ("devices", "Give the face your own voice."),
    "live": ("live", "Talk to GPT-Live, or to a local stand-in."),
    "attach": ("live", "Give a face to a Live call that runs elsewhere."),
    "serve": ("serve", "Put the face on a web page that visitors talk to."),
    "sheet": ("sheet", "Draw every expression, viseme and gesture of a character."),
    "new": ("new", "Copy a character to start your own from."),
    "inspect": ("inspect", "Say what a character or model has, and what it lacks."),
    "decide": ("decide", "Print the reaction to lines of text."),
    "devices": ("devices", "List the speakers and microphones."),
    "bench": ("bench", "Measure latency, sync, CPU and memory on this machine."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = import_module(f"avatar.cli.{_COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AvatarError as error:
            raise click.ClickException(str(error)) from error
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="avatar")
def cli() -> None:
    """A living face for voice agents. Start with `avatar demo`."""


def main() -> None:
    # The matrices here are small: a pool of BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    notices = logging.getLogger("avatar")
    notices.addHandler(logging.StreamHandler(sys.stderr))
    notices.setLevel(logging.INFO)
    notices.propagate = False
    with handling_stops(signal.default_int_handler):
        cli()
