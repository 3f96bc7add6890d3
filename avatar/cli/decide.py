"""`avatar decide`: the local decider's reaction to lines of text."""

import json
from collections.abc import Iterable

import click

from avatar.deciders.smoother import Reaction, react
from avatar.deciders.transcript import MAX_WORDS, last_words
from avatar.errors import AvatarError
from avatar.events import DIRECTIONS, Direction
from avatar.vocabulary import NEUTRAL

MAX_LINE_WORDS = 256  # read, from the end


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
        reaction = _reaction(direction, text)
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


def _reaction(direction: Direction, text: str) -> Reaction:
    """The latest that is not neutral, since a line may be longer than the model reads at once."""
    from avatar.deciders.model import shared_model

    model, words = shared_model(), text.split()[-MAX_LINE_WORDS:]
    while True:
        passage = last_words(" ".join(words))
        reaction = react(model.opinion(direction, passage))
        is_whole = len(words) <= MAX_WORDS and model.reads_all(direction, passage)
        if reaction.expression != NEUTRAL or is_whole:
            return reaction
        del words[-min(MAX_WORDS // 2, 1 + len(words) // 4) :]


def _standard_input() -> Iterable[str]:
    try:
        yield from filter(str.strip, click.open_file("-", encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise AvatarError("Standard input is not UTF-8 text. Save it again as UTF-8.") from error
