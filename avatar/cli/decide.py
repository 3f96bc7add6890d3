"""`avatar decide`: the local decider's reaction to lines of text."""

import json
from collections.abc import Iterable

import click

from avatar.deciders.model import shared_model
from avatar.deciders.steady import react
from avatar.deciders.transcript import last_words
from avatar.errors import AvatarError
from avatar.timeline import DIRECTIONS, Direction


@click.command()
@click.argument("lines", nargs=-1)
@click.option(
    "--direction",
    type=click.Choice(DIRECTIONS),
    default="input",
    show_default=True,
    help="Whose words they are: input is the user, output the agent.",
)
def decide(lines: tuple[str, ...], direction: Direction) -> None:
    """Print the reaction to each of LINES, or to each line of standard input, as JSON.

    \b
    avatar decide "I got the job!" "I didn't get the job."
    """
    for line in lines or _standard_input():
        text = line.strip()
        reaction = react(shared_model().opinion(direction, last_words(text)))
        row = {
            "text": text,
            "expression": reaction.expression,
            "intensity": reaction.intensity,
            "gesture": reaction.gesture,
            "probabilities": {
                n: round(p, 2) for n, p in reaction.opinion.expression.items() if p >= 0.05
            },
        }
        click.echo(json.dumps(row))


def _standard_input() -> Iterable[str]:
    try:
        yield from filter(str.strip, click.open_file("-", encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise AvatarError("Standard input is not UTF-8 text. Save it again as UTF-8.") from error
