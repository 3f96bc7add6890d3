"""`avatar new`."""

import shlex
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from avatar.cli.options import PATH
from avatar.errors import AvatarError
from avatar.outputs.atomic import writing
from avatar.rigs import DEFAULT_CHARACTER


@click.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option(
    "--avatar",
    "character",
    default=DEFAULT_CHARACTER,
    show_default=True,
    metavar="NAME_OR_PATH",
    help="The drawn character to copy.",
)
def new(folder: Path, character: str) -> None:
    """Copy a drawn character into DIR, to recolour or redraw."""
    from avatar.rigs.vector.files import KEYS, checked_files, find_folder

    source = find_folder(character)
    files = checked_files(source)
    with writing(folder):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise AvatarError(f"{folder} already exists and is not empty. Choose another name.")
        folder.mkdir(parents=True, exist_ok=True)
        # Copied aside first, so that a full disk leaves no half of a character.
        with TemporaryDirectory(dir=folder) as scratch:
            Path(scratch, KEYS).mkdir()
            for file in files:
                shutil.copyfile(file, scratch / file.relative_to(source))
            for copied in list(Path(scratch).iterdir()):
                copied.rename(folder / copied.name)
    click.echo(
        f"Copied {character} to {folder}.\n"
        "Change its colours in character.toml, or open rest.svg in Inkscape. Then look at it:\n"
        f"  avatar sheet --avatar {shlex.quote(str(folder.absolute()))}"
    )
