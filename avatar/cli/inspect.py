"""`avatar inspect`."""

from pathlib import Path

import click

from avatar.rigs import MODEL_SUFFIXES


@click.command()
@click.argument("character")
@click.option("--names", is_flag=True, help="List a 3D model's morph targets and nodes too.")
def inspect(character: str, names: bool) -> None:
    """Say what CHARACTER has, and what it lacks.

    It is a .vrm, .glb or .gltf file, a folder of drawings, or the name of a built-in character.
    """
    if Path(character).suffix.lower() in MODEL_SUFFIXES:
        from avatar.rigs.model.describe import describe as describe_model

        click.echo(describe_model(Path(character), names=names))
    else:
        from avatar.rigs.vector import describe

        click.echo(describe(character))
