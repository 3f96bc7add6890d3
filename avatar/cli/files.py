"""Commands whose conversation comes from files."""

import itertools
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from avatar.cli.options import (
    PATH,
    face_options,
    file_option,
    output_options,
    speaker_options,
    together,
)

if TYPE_CHECKING:
    from avatar.sources import Source

log = logging.getLogger(__name__)

_inputs = together(
    click.argument("path", metavar="INPUT", type=PATH),
    click.option("--events", type=PATH, metavar="FILE", help="Live events, as JSON Lines."),
    click.option(
        "--transcript", type=PATH, metavar="FILE", help="The words, as SRT, WebVTT or Whisper JSON."
    ),
)


def _open(
    path: Path, events: Path | None, transcript: Path | None, options: dict[str, Any]
) -> "Source":
    from avatar.sources.events import read_events
    from avatar.sources.media import Media
    from avatar.sources.script import Script
    from avatar.vocabulary import Vocabulary

    streams = [read_events(events, Vocabulary.load(options["vocabulary"]))] if events else []
    if transcript:
        from avatar.sources.subtitles import read_transcript

        has_decisions = events or path.is_dir()  # which "local" would drop
        options["decider"] = options["decider"] or ("both" if has_decisions else "local")
        streams.append(read_transcript(transcript))
    if path.is_dir():
        from avatar.sources.recording import Recording

        recording = Recording(path, streams)
        options["decider"] = options["decider"] or recording.decider
        return recording
    media = Media(path)
    return Script([media], streams, media.duration)


@click.command()
@_inputs
@file_option
@face_options
def render(path: Path, events: Path | None, transcript: Path | None, **options: Any) -> None:
    """Make a video or curves from INPUT: an audio or video file, or a recording's folder."""
    from avatar.cli.show import show

    if not options["files"]:
        raise click.UsageError("Say what to write, as in: -o face.mp4")
    show(_open(path, events, transcript, options), [path, events, transcript], **options)


@click.command()
@_inputs
@output_options
@speaker_options
@face_options
def play(path: Path, events: Path | None, transcript: Path | None, **options: Any) -> None:
    """Play INPUT in real time: an audio or video file, or a recording's folder."""
    _play(_open(path, events, transcript, options), [path, events, transcript], **options)


@click.command()
@output_options
@speaker_options
@face_options
def demo(speaker: str | None, offset_s: float, **options: Any) -> None:
    """Play a scripted conversation of half a minute. It needs no key and no download."""
    from avatar.cli.show import asks_for_stream, asks_for_window, show
    from avatar.sources.demo import demo

    log.info("This conversation is scripted. To have your own, run `avatar live`.")
    watched = asks_for_window(options) or asks_for_stream(options)
    if not options["files"] and not watched:
        from avatar.desktop.screen import has_display

        if not has_display():
            options["files"] = [_unused_name()]
            log.info("There is no display, so the demo goes to %s.", *options["files"])
    if options["files"] and not watched:
        show(demo(), **options)
    else:
        _play(demo(), [], speaker, offset_s, **options)


def _play(
    source: "Source",
    inputs: list[Path | None],
    speaker: str | None,
    offset_s: float,
    **options: Any,
) -> None:
    from avatar.cli.show import show
    from avatar.devices.card import open_card
    from avatar.sources.card import Playback

    show(Playback(source, open_card(speaker, offset_s=offset_s)), inputs, **options)


def _unused_name() -> Path:
    """The user named no file, so none of theirs may be replaced."""
    numbered = (Path(f"demo-{number}.mp4") for number in itertools.count(2))
    return next(path for path in itertools.chain([Path("demo.mp4")], numbered) if not path.exists())
