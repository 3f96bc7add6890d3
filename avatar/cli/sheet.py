"""`avatar sheet`."""

from contextlib import closing
from pathlib import Path

import click

from avatar.cli import options
from avatar.rigs import Colour, Framing, Size, View, load_rig
from avatar.rigs.branding.pictures import Picture


@click.command()
@options.character_option
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="FILE",
    help="Write .png or .jpg.  [default: sheet.png, or sheet-2.png if that exists]",
)
@click.option(
    "--size",
    callback=options.parsed(options.parse_size),
    default="256x256",
    show_default=True,
    metavar="WxH",
    help="The size of each picture.",
)
@options.branding_options
@options.view_option
@options.vocabulary_option
def sheet(
    character: str,
    output: Path | None,
    size: Size,
    background: Colour | Picture | None,
    logo: Picture | None,
    name: str | None,
    view: View,
    vocabulary: Path | None,
) -> None:
    """Draw every expression, intensity, viseme and gesture of a character."""
    from avatar.outputs.atomic import unused_name
    from avatar.outputs.sheet import write_sheet
    from avatar.rigs.clips import load_clips
    from avatar.vocabulary import Vocabulary

    output = output or unused_name(Path("sheet.png"))
    options.refuse_overwriting([background, logo], [output])
    words = load_clips(Vocabulary.load(vocabulary))
    with closing(load_rig(character, Framing(size, background, view, None, logo, name))) as rig:
        write_sheet(rig, words, output)
    click.echo(f"Wrote {output}", err=True)
