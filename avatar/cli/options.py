"""Options that commands share."""

import re
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from avatar.base.imports import import_object
from avatar.base.picture import check_size, frame_rate, parse_colour
from avatar.deciders import DeciderName
from avatar.errors import AvatarError

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def parsed(parse: Callable[[str], Any]) -> Callable[[click.Context, click.Parameter, Any], Any]:
    """A click callback that reports `parse`'s AvatarError against its option."""

    def callback(ctx: click.Context, parameter: click.Parameter, text: str | None) -> Any:
        try:
            return None if text is None else parse(text)
        except AvatarError as error:
            raise click.BadParameter(str(error)) from error

    return callback


def parse_size(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"\s*(\d{1,9})\s*(?:[xX\u00d7]\s*(\d{1,9})\s*)?", text)
    if not sides:
        raise AvatarError(f"{text!r} is not a size. Write it as 1280x720.")
    size = int(sides[1]), int(sides[2] or sides[1])
    check_size(size)
    return size


def parse_fps(text: str) -> Fraction:
    frames, _, seconds = text.partition("/")
    try:
        return frame_rate(float(frames) / float(seconds or 1))
    except (ValueError, ZeroDivisionError):
        raise AvatarError(f"{text!r} is not a frame rate. Write it as 30 or 29.97.") from None


def refuse_overwriting(inputs: Iterable[object], files: Sequence[Path]) -> None:
    """Of the `inputs`, those that are paths or pictures count."""
    from avatar.rigs.branding.pictures import Picture

    paths = (each.path if isinstance(each, Picture) else each for each in inputs)
    for given in (each for each in paths if isinstance(each, Path)):
        for path in files:
            if given.exists() and path.exists():
                read = given.iterdir() if given.is_dir() else [given]
                if any(file.exists() and file.samefile(path) for file in read):
                    raise AvatarError(f"{path} is an input. Choose another name for the output.")


def _parse_background(text: str) -> object:
    from avatar.rigs.branding.pictures import load_background

    return load_background(text)


def _parse_logo(text: str) -> object:
    from avatar.rigs.branding.pictures import load_picture

    return load_picture(text)


def _parse_name(text: str) -> str | None:
    from avatar.rigs.branding.name import clean_name

    return clean_name(text)


def _parse_decider(text: str) -> object:
    if text in (names := get_args(DeciderName)):
        return text
    if ":" not in text:
        raise AvatarError(f"{text!r} is none of {', '.join(names)}, nor module:function.")
    if not callable(function := import_object(text, "a decider")):
        place, _, name = text.strip().rpartition(":")
        raise AvatarError(f"{place} has no `def {name}(speech)`. Name one that it has.")
    return function


def _parse_address(text: str) -> tuple[str, int]:
    parts = re.fullmatch(r"\s*\[?([^\s/\[\]]+?)\]?:([0-9]{1,5})\s*", text)
    if not parts or not 0 < int(parts[2]) < 65536:
        raise AvatarError(f"{text!r} is not HOST:PORT. Write it as 127.0.0.1:39539.")
    return parts[1], int(parts[2])


character_option = click.option(
    "--avatar",
    "character",
    default="maya",
    metavar="NAME_OR_PATH",
    show_default=True,
    help="A built-in name, a picture of a face, a character's folder, or a .vrm, .glb or .gltf.",
)
branding_options = together(
    click.option(
        "--background",
        callback=parsed(_parse_background),
        metavar="COLOUR_OR_PICTURE",
        help="A picture, a colour name, '#rrggbb' or transparent.  "
        "[default: the character's; none in WebM]",
    ),
    click.option("--logo", callback=parsed(_parse_logo), metavar="FILE", help="PNG, SVG or JPEG."),
    click.option("--name", callback=parsed(_parse_name), help="A display name, under the face."),
)
view_option = click.option(
    "--view", type=click.Choice(["head", "bust", "full"]), default="bust", show_default=True
)
vocabulary_option = click.option(
    "--vocabulary", type=PATH, metavar="FILE", help="TOML with more expressions and gestures."
)

# Named as the arguments of Face. Those left as None take a default that suits the command.
face_options = together(
    character_option,
    click.option("--size", callback=parsed(parse_size), metavar="WxH", help="[default: 720x720]"),
    click.option(
        "--fps", callback=parsed(parse_fps), metavar="N", help="[default: 30; 60 in a window]"
    ),
    branding_options,
    view_option,
    click.option("--calm", is_flag=True, help="Still the head and body, and hold eye contact."),
    click.option("--seed", type=int, default=0, help="Vary the blinks, glances and sway."),
    click.option(
        "--lipsync",
        type=click.Choice(["visemes", "envelope"]),
        help="Lip shapes, or a jaw that follows loudness.  [default: visemes]",
    ),
    click.option(
        "--decider",
        callback=parsed(_parse_decider),
        metavar=f"[{'|'.join(get_args(DeciderName))}|MODULE:FUNCTION]",
        help="What chooses reactions.  [default: live; local for a --transcript alone]",
    ),
    click.option(
        "--expressiveness",
        type=click.FloatRange(0, 1),
        metavar="0..1",
        help="How much feeling shows. Try 0.4 for a bank or a clinic.  [default: 1]",
    ),
    vocabulary_option,
)

file_option = click.option(
    "-o",
    "--output",
    "files",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="Write .mp4, .webm, .gif, .jsonl (curves) or .csv (ARKit). May be repeated.",
)

# For commands that run in real time.
output_options = together(
    file_option,
    click.option(
        "--vmc",
        callback=parsed(_parse_address),
        metavar="HOST:PORT",
        help="Drive a model in VSeeFace, Warudo, Unity or Unreal.",
    ),
    click.option(
        "--vmc-shapes",
        type=click.Choice(["both", "arkit", "vrm"]),
        default="both",
        show_default=True,
        help="The blend shapes to send. Use arkit for a Perfect Sync model.",
    ),
    click.option("--camera", is_flag=True, help="Appear as a webcam, for calls and OBS."),
    click.option("--window", is_flag=True, help="Open the window as well as the other outputs."),
    click.option("--borderless", is_flag=True, help="No window frame. Drag the face to move it."),
    click.option("--on-top", is_flag=True, help="Keep the window above the others."),
    click.option(
        "--key-colour",
        "--key-color",
        callback=parsed(parse_colour),
        metavar="COLOUR",
        help="A window background with hard edges, to key out in OBS.",
    ),
    click.option("--no-captions", is_flag=True, help="Start the window with captions off."),
)

# Named as the arguments of avatar.devices.card.open_card.
_DEVICE = "NUMBER_OR_NAME"
speaker_options = together(
    click.option("--speaker", metavar=_DEVICE, help="See `avatar devices`."),
    click.option(
        "--audio-offset",
        "offset_s",
        type=click.FloatRange(-1000, 1000),
        default=0,
        callback=lambda ctx, parameter, ms: ms / 1000,
        metavar="MS",
        help="Delay the face, for speakers that lag. Bluetooth needs about 150.",
    ),
)
microphone_option = click.option("--microphone", metavar=_DEVICE, help="See `avatar devices`.")
echo_option = click.option(
    "--no-echo-cancellation",
    "cancel_echo",
    flag_value=False,
    default=True,
    help="Leave the microphone's sound as it is, as with headphones.",
)
