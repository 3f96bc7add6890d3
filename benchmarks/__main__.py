"""Runs every benchmark in turn, each of which rewrites its results in docs/benchmarks."""

import subprocess
import sys

import click

_FOLDER = click.Path(exists=True, file_okay=False)


@click.command(help=__doc__)
@click.option("--speech", type=_FOLDER, help="Labelled speech. Without it, lip-sync is skipped.")
@click.option("--models", type=_FOLDER, help="3D models. Without it, they are skipped.")
@click.option("--reactions", type=_FOLDER, help="Labelled text. Without it, decider is skipped.")
def main(speech, models, reactions):
    runs = [[topic] for topic in ("draw", "render", "latency", "sync", "streams")]
    runs += [["lipsync", "--speech", speech]] if speech else []
    runs += [["decider", reactions]] if reactions else []
    runs += [["models", "--models", models]] if models else []
    failed = [
        topic
        for topic, *options in runs
        if subprocess.run([sys.executable, "-m", f"benchmarks.{topic}", *options]).returncode
    ]
    if failed:
        raise click.ClickException(f"These did not finish: {', '.join(failed)}.")


main()
