"""`avatar new`."""

import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from avatar.cli.options import PATH
from avatar.errors import AvatarError
from avatar.outputs.atomic import writing
from avatar.rigs import DEFAULT_CHARACTER, PORTRAIT_MANIFEST, kind_of


@click.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option(
    "--avatar",
    "character",
    default=DEFAULT_CHARACTER,
    show_default=True,
    metavar="NAME_OR_PATH",
    help="The drawn character to copy, or a picture of a face to fit.",
)
def new(folder: Path, character: str) -> None:
    """Copy a drawn character into DIR to recolour or redraw, or store a fitted picture there."""
    if kind_of(character) == "portrait":
        from avatar.rigs.portrait import load_character

        portrait = load_character(Path(character)).portrait
        with _filling(folder) as scratch:
            portrait.save(scratch)
        click.echo(
            f"Stored {character} in {folder}.\nCorrect its fit in {PORTRAIT_MANIFEST}.", nl=False
        )
    else:
        from avatar.rigs.vector.bitmaps import linked_files
        from avatar.rigs.vector.document import read_document
        from avatar.rigs.vector.files import KEYS, REST, checked_files, find_folder

        source = find_folder(character)
        files = [file.relative_to(source) for file in checked_files(source)]
        pictures = linked_files(read_document(source / REST))
        files += [file.relative_to(source.resolve()) for file in pictures]
        with _filling(folder) as scratch:
            (scratch / KEYS).mkdir()
            for file in files:
                (scratch / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source / file, scratch / file)
        click.echo(
            f"Copied {character} to {folder}.\n"
            "Change its colours in character.toml, or open rest.svg in Inkscape.",
            nl=False,
        )
    click.echo(f" Then look at it:\n  avatar sheet --avatar {shlex.quote(str(folder.absolute()))}")


@contextmanager
def _filling(folder: Path) -> Iterator[Path]:
    """A place to write aside, so that a full disk leaves no half of a character."""
    with writing(folder):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise AvatarError(f"{folder} already exists and is not empty. Choose another name.")
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as scratch:
            yield Path(scratch)
            for written in list(Path(scratch).iterdir()):
                written.rename(folder / written.name)
