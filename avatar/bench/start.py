"""Start-up time and memory, each taken from a new process that plays the demo."""

import subprocess
import sys
import time
from collections.abc import Iterator

from avatar.bench.results import Measure
from avatar.bench.rounds import Setup
from avatar.errors import AvatarError

_RUNS = 3
_FIRST_FRAME_MS, _MEMORY_MB = 1000, 200
# It imports what `avatar demo` does, and no more.
_PROGRAM = """
import sys
import avatar.cli.files, avatar.cli.show
from avatar.devices.card import SoundCard
from avatar.sources.card import Playback
from avatar.face import Face
from avatar.sources.demo import demo
from avatar.stage import frames

character, width, height, window = sys.argv[1:]
face = Face(character, size=(int(width), int(height)), fps=60, real_time=True)
source, show = Playback(demo(), SoundCard()), lambda frame: frame.borrow_pixels()
if window:
    from avatar.desktop.window import WindowOutput
    show = WindowOutput(face, source).__enter__().write
with source:
    show(next(frames(source, face)))
    print(flush=True)
    for second in range(1, 30):
        for event in source.take(second + 0.1):
            face.feed(event)
        show(face.frame(second))
import psutil
print(psutil.Process().memory_info().rss / 1e6)
"""


def measure_start(setup: Setup) -> Iterator[Measure]:
    arguments = [setup.character, *map(str, setup.size), "window" * setup.window]
    starts, memories = [], []
    for _ in range(_RUNS):
        began = time.perf_counter()
        command = [sys.executable, "-P", "-c", _PROGRAM, *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
            assert child.stdout is not None
            child.stdout.readline()
            starts.append(1000 * (time.perf_counter() - began))
            memory = child.stdout.read()
        if child.returncode:
            raise AvatarError("The demo failed, for the reason above. Try `avatar demo`.")
        memories.append(float(memory))
    yield Measure("start", "start to first frame", "ms", starts, (0, _FIRST_FRAME_MS), 50)
    yield Measure("start", "memory after the demo", "MB", memories, (0, _MEMORY_MB), 50)
