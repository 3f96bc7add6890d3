"""`avatar inspect`."""

import click

from avatar.rigs import describe_character


@click.command()
@click.argument("character")
@click.option("--names", is_flag=True, help="List a 3D model's morph targets and nodes too.")
def inspect(character: str, names: bool) -> None:
    """Say what CHARACTER has, and what it lacks.

    It is a picture of a face, a .vrm, .glb or .gltf file, a character's folder, or the name of a
    built-in character.
    """
    click.echo(describe_character(character, names=names))
