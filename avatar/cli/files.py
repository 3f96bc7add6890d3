"""Commands whose conversation comes from files."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from avatar.cli.options import PATH, face_options, output_options, together

if TYPE_CHECKING:
    from avatar.sources import Source

_inputs = together(
    click.argument("path", metavar="INPUT", type=PATH),
    click.option("--events", type=PATH, metavar="FILE", help="Live events, as JSON Lines."),
    click.option(
        "--transcript", type=PATH, metavar="FILE", help="The words, as SRT, WebVTT or Whisper JSON."
    ),
)


def _open(path: Path, events: Path | None, transcript: Path | None) -> "Source":
    from avatar.sources.events import read_events
    from avatar.sources.media import Media
    from avatar.sources.script import Script

    streams = [read_events(events)] if events else []
    if transcript:
        from avatar.sources.subtitles import read_transcript

        streams.append(iter(read_transcript(transcript)))
    media = Media(path)
    return Script([media], streams, media.duration)


@click.command()
@_inputs
@output_options
@face_options
def render(path: Path, events: Path | None, transcript: Path | None, **options: Any) -> None:
    """Make a video or curves from INPUT: an audio or video file, or a recording's folder."""
    from avatar.cli.show import show

    if not options["files"]:
        raise click.UsageError("Say what to write, as in: -o face.mp4")
    if transcript:
        options["decider"] = options["decider"] or "local"
    show(_open(path, events, transcript), [path, events, transcript], **options)


@click.command()
@output_options
@face_options
def demo(**options: Any) -> None:
    """Play a scripted conversation of half a minute. It needs no key and no download."""
    from avatar.cli.show import show
    from avatar.sources.demo import demo

    show(demo(), **options)
