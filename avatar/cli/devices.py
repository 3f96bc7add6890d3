"""Commands about the machine's sound devices."""

from typing import Any

import click

from avatar.cli.options import face_options, microphone_option, output_options


@click.command()
@microphone_option
@click.option(
    "--duration",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Stop after so long.  [default: at Esc or Ctrl-C]",
)
@output_options
@face_options
def mic(microphone: str | None, duration: float | None, **options: Any) -> None:
    """Give the face your own voice."""
    from avatar.cli.show import show
    from avatar.devices.card import open_card
    from avatar.sources.card import OwnVoice

    card = open_card(microphone=microphone, play=False, listen=True)
    show(OwnVoice(card, duration), **options)


@click.command()
def devices() -> None:
    """List the speakers and microphones. Commands use the system's defaults unless told."""
    from avatar.devices.system import listing

    click.echo(f"{listing('speaker')}\n\n{listing('microphone')}")
