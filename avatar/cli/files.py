"""Commands whose conversation comes from files."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from avatar.cli.options import (
    PATH,
    face_options,
    file_option,
    output_options,
    parsed,
    speaker_options,
    together,
)
from avatar.errors import AvatarError

if TYPE_CHECKING:
    from avatar.events import Sound
    from avatar.sources import Source

log = logging.getLogger(__name__)

_SIDES = {"left": 1, "right": 2}


def _parse_channel(text: str) -> int:
    text = text.strip().lower()
    if text not in _SIDES and not re.fullmatch("[1-9][0-9]?", text):
        raise AvatarError(f"{text!r} is not a channel. Give left, right, or a number from 1.")
    return _SIDES.get(text) or int(text)


_inputs = together(
    click.argument("path", metavar="INPUT", type=PATH),
    click.option("--events", type=PATH, metavar="FILE", help="Live events, as JSON Lines."),
    click.option(
        "--transcript",
        type=PATH,
        metavar="FILE",
        help="The agent's words, as SRT, WebVTT, Whisper JSON or a plain .txt script.",
    ),
    click.option(
        "--agent-channel",
        callback=parsed(_parse_channel),
        metavar="left|right|N",
        help="The face speaks this channel, and listens to the rest as the user.",
    ),
    click.option(
        "--agent-track",
        type=click.IntRange(1),
        metavar="N",
        help="The same for a sound track. Both count from 1.",
    ),
)


def _open(options: dict[str, Any]) -> tuple["Source", list[Path | None]]:
    """Takes the options of `_inputs` out, and gives their source and the files that it reads."""
    from avatar.sources.events import read_events
    from avatar.sources.media import Media
    from avatar.sources.script import Script
    from avatar.vocabulary import Vocabulary

    path, events, transcript = inputs = [options.pop(n) for n in ("path", "events", "transcript")]
    agent = {name: options.pop(f"agent_{name}") for name in ("track", "channel")}
    if path.is_dir() and any(agent.values()):
        raise click.UsageError("A recording has the agent apart already. Name no channel or track.")

    def speech() -> Iterator["Sound"]:
        yield from Media(path / "output.wav" if path.is_dir() else path, **agent)

    vocabulary = Vocabulary.load(options["vocabulary"])
    streams = [read_events(events, vocabulary)] if events else []
    if transcript:
        from avatar.sources.transcript import read_transcript

        has_decisions = events or path.is_dir()  # which "local" would drop
        options["decider"] = options["decider"] or ("both" if has_decisions else "local")
        streams.append(read_transcript(transcript, speech(), vocabulary))
    if path.is_dir():
        from avatar.sources.recording import Recording

        recording = Recording(path, streams)
        options["decider"] = options["decider"] or recording.decider
        return recording, inputs
    sides = [
        Media(path, **agent),
        *([Media(path, "input", **agent)] if any(agent.values()) else []),
    ]
    return Script(sides, streams, sides[0].duration), inputs


@click.command()
@_inputs
@file_option
@face_options
def render(**options: Any) -> None:
    """Make a video or curves from INPUT: an audio or video file, or a recording's folder."""
    from avatar.cli.show import show

    if not options["files"]:
        raise click.UsageError("Say what to write, as in: -o face.mp4")
    source, inputs = _open(options)
    show(source, inputs, **options)


@click.command()
@_inputs
@output_options
@speaker_options
@face_options
def play(**options: Any) -> None:
    """Play INPUT in real time: an audio or video file, or a recording's folder."""
    source, inputs = _open(options)
    _play(source, inputs, **options)


@click.command()
@output_options
@speaker_options
@face_options
def demo(speaker: str | None, offset_s: float, **options: Any) -> None:
    """Play a scripted conversation of half a minute. It needs no key and no download."""
    from avatar.cli.show import asks_for_stream, asks_for_window, show
    from avatar.outputs.atomic import unused_name
    from avatar.sources.demo import demo

    log.info("This conversation is scripted. To have your own, run `avatar live`.")
    watched = asks_for_window(options) or asks_for_stream(options)
    if not options["files"] and not watched:
        from avatar.desktop.screen import has_display

        if not has_display():
            options["files"] = [unused_name(Path("demo.mp4"))]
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
