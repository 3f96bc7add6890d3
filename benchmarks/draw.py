"""The CPU time of a frame of the demo, for the built-in characters and any others."""

import time
from pathlib import Path

import click

from avatar import Face
from avatar.rigs.vector import character_names
from avatar.sources.demo import demo
from avatar.stage import frames
from benchmarks.report import publish, table

SIZES = {"512x512": (512, 512), "1280x720": (1280, 720), "1920x1080": (1920, 1080)}


def frame_ms(character, size):
    with Face(character, size=size) as face, demo() as source:
        face.frame().borrow_pixels()
        began = time.process_time()
        for frame in frames(source, face):
            frame.borrow_pixels()
        return 1000 * (time.process_time() - began) / frame.index


@click.command(help=__doc__)
@click.option("--avatar", "others", multiple=True, help="Another character. May be repeated.")
def main(others):
    rows = [
        [Path(character).stem, *(f"{frame_ms(character, size):.1f} ms" for size in SIZES.values())]
        for character in (*character_names(), *others)
    ]
    publish("speed", table(["character", *SIZES], rows), "draw")


if __name__ == "__main__":
    main()
