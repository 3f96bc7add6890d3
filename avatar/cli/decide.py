"""`avatar decide`: the local decider's reaction to lines of text."""

import json
from collections.abc import Iterable

import click

from avatar.errors import AvatarError
from avatar.events import DIRECTIONS, Answer, Direction
from avatar.vocabulary import NEUTRAL, NO_GESTURE

_AT_REST = {
    "expression": Answer(NEUTRAL),
    "intensity": Answer("low"),
    "gesture": Answer(NO_GESTURE),
}


@click.command()
@click.argument("lines", nargs=-1)
@click.option(
    "--direction",
    type=click.Choice(DIRECTIONS),
    default="input",
    show_default=True,
    help="Whose words they are: input is the user, output the agent.",
)
@click.option("--after", default="", metavar="TEXT", help="What the other side has just said.")
def decide(lines: tuple[str, ...], direction: Direction, after: str) -> None:
    """Print the reaction to each of LINES, or to each line of standard input, as JSON.

    \b
    avatar decide "I got the job!" "I didn't get the job."
    """
    from avatar.deciders.reader import read_line

    for line in lines or _standard_input():
        text = line.strip()
        reading = read_line(direction, text, after)
        answers = _AT_REST | reading.answers()
        chances = reading.reaction.opinion.expression if reading.reaction else {}
        row = {
            "text": text,
            **{question: answer.choice for question, answer in answers.items()},
            "probabilities": {name: round(p, 2) for name, p in chances.items() if p >= 0.05},
        }
        click.echo(json.dumps(row))


def _standard_input() -> Iterable[str]:
    try:
        yield from filter(str.strip, click.open_file("-", encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise AvatarError("Standard input is not UTF-8 text. Save it again as UTF-8.") from error
