"""The cost of a frame of a drawn character, against Skia alone on the same paths."""

import time
from statistics import mean

from avatar.engine.engine import Engine
from avatar.events import LOOKAHEAD_S
from avatar.rigs import Framing
from avatar.rigs.vector import VectorRig, character_names
from avatar.sources.demo import demo
from avatar.vocabulary import Vocabulary
from benchmarks.report import publish, table

FPS = 30
TRANSPARENT = (0, 0, 0, 0)
FRAMINGS = {
    "512x512": Framing((512, 512)),
    "512x512, transparent": Framing((512, 512), TRANSPARENT),
    "1280x720": Framing((1280, 720)),
    "1920x1080": Framing((1920, 1080)),
}


def frame_costs(rig: VectorRig) -> list[float]:
    """Mean CPU milliseconds over the demo: the pose, the rig's draw, and Skia alone."""
    engine, costs = Engine(Vocabulary.load()), []
    with demo() as source:
        assert source.duration
        for index in range(int(source.duration * FPS)):
            for event in source.take(index / FPS + LOOKAHEAD_S):
                engine.feed(event)
            start = time.thread_time()
            pose = engine.pose(index / FPS)
            posed = time.thread_time()
            rig.draw(pose)
            drawn = time.thread_time()
            rig.painter.paint()
            costs.append((posed - start, drawn - posed, time.thread_time() - drawn))
    return [1000 * mean(column) for column in zip(*costs, strict=True)]


def load_ms(character: str) -> str:
    start = time.thread_time()
    VectorRig(character, Framing())
    return f"{1000 * (time.thread_time() - start):.0f} ms"


def main() -> None:
    loads = [(name, load_ms(name), load_ms(name)) for name in character_names()]
    rows = []
    for character in character_names():
        for label, framing in FRAMINGS.items():
            pose, draw, bare = frame_costs(VectorRig(character, framing))
            times = (f"{ms:.2f} ms" for ms in (pose, draw, bare))
            rows.append((character, label, *times, f"{(pose + draw) / bare:.2f}x"))
    header = ("character", "frame", "pose", "draw", "Skia alone", "(pose + draw) / Skia alone")
    publish(
        "draw", table(header, rows) + "\n\n" + table(("character", "first rig", "next rig"), loads)
    )


if __name__ == "__main__":
    main()
