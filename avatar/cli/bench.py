"""`avatar bench`."""

import json
import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from avatar.cli.options import PATH, character_option, parse_fps, parse_size, parsed
from avatar.errors import AvatarError

log = logging.getLogger(__name__)


@click.command(context_settings={"show_default": True})
@click.option(
    "--scenario",
    "scenarios",
    multiple=True,
    default=["local"],
    metavar="NAME",
    help="How decisions arrive: local, a transport's name, or all. May be repeated.",
)
@click.option("--decisions", type=click.IntRange(1, 10_000), default=40, help="For each scenario.")
@character_option
@click.option("--size", callback=parsed(parse_size), default="1280x720", metavar="WxH")
@click.option("--fps", callback=parsed(parse_fps), default="60", metavar="N")
@click.option("--window", is_flag=True, help="Measure to the pixels of a real window.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
@click.option(
    "-o",
    "--output",
    "files",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="Write .json, or a plot as .png. May be repeated.",
)
def bench(scenarios: list[str], as_json: bool, files: list[Path], **options: Any) -> None:
    """Measure latency, sync, CPU and memory on this machine. It takes about half a minute."""
    from avatar.bench import SCENARIOS, run
    from avatar.bench.plot import plot
    from avatar.bench.results import as_text
    from avatar.bench.rounds import Setup
    from avatar.outputs.atomic import replacing, writing

    chosen = list(SCENARIOS if "all" in scenarios else dict.fromkeys(scenarios))
    for name in set(chosen) - set(SCENARIOS):
        raise AvatarError(f"There is no scenario {name!r}. Use {', '.join(SCENARIOS)} or all.")
    for path in files:
        if path.suffix.lower() not in (".json", ".png"):
            raise AvatarError(f"Cannot tell how to write {path}. End it in .json or .png.")
    setup = Setup(**options)
    with ExitStack() as stack:
        scratches = {path: stack.enter_context(replacing(path)) for path in files}
        log.info("Measuring %s, in real time. Other work on this machine will show.", setup)
        measures = list(run(setup, chosen))
        report = {"version": 1, "setup": options, "measures": [m.as_json() for m in measures]}
        text = json.dumps(report, default=float)
        click.echo(text if as_json else as_text(measures))
        for path, scratch in scratches.items():
            is_json = path.suffix.lower() == ".json"
            with writing(path):
                scratch.write_bytes(text.encode() if is_json else plot(measures, str(setup)))
