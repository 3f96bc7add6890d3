"""Runs one `avatar` command, or the Python API, and prints what its frames cost. Linux only.

python -m benchmarks.probe render speech.wav -o face.mp4
python -m benchmarks.probe api speech.wav --avatar maya --size 512 -o face.mp4
"""

import json
import os
import re
import subprocess
import sys
import time
import wave
from pathlib import Path
from typing import NamedTuple

WARM_S = 2.0  # by when a call has connected, and its encoders are full


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    first_frame_s: float | None
    frame_ms: float | None  # of CPU, on every thread, once warm
    fps: float | None


def measure(*arguments, env=None):
    command = [sys.executable, "-m", "benchmarks.probe", *map(str, arguments)]
    started, before = time.time(), os.times()
    result = subprocess.run(command, env=env, capture_output=True, text=True)
    wall, after = time.time() - started, os.times()
    if result.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{result.stderr}")
    cpu = sum(after[2:4]) - sum(before[2:4])
    peak, first, *steady = json.loads(result.stdout.splitlines()[-1])
    return Cost(wall, cpu, peak, first and first - started, *steady)


def _api(path, *options):
    """What a user's program does: 20 ms of PCM at a time in, and frames out."""
    from avatar import Face

    given = dict(zip(options[::2], options[1::2], strict=True))
    side = int(given["--size"])
    face = Face(given.get("--avatar"), size=(side, side))
    with wave.open(path) as wav, face, face.file(given["-o"]) as file:
        chunks = iter(lambda: wav.readframes(wav.getframerate() // 50), b"")
        for frame in face.animate(chunks, wav.getframerate()):
            file.write(frame)


class _Meter:
    """Notes the clocks as each frame begins."""

    def __init__(self):
        self.first = self.warm = self.last = None
        self.count = 0

    def watch(self):
        from avatar.face import Face

        def counted(face, at=None, frame=Face.frame):
            self.count += 1
            if self.count == 2:  # the first has then been drawn and written
                self.first = time.time()
            self.last = self.count, face.next_time, time.process_time()
            if self.warm is None and face.next_time >= WARM_S:
                self.warm = self.last
            return frame(face, at)

        Face.frame = counted

    def steady(self):
        if self.warm in (None, self.last):
            return None, None
        frames, seconds, cpu = (b - a for a, b in zip(self.warm, self.last, strict=True))
        return 1000 * cpu / frames, frames / seconds


def main():
    meter, (name, *arguments) = _Meter(), sys.argv[1:]
    if name == "api":
        meter.watch()
        _api(*arguments)
    else:
        from avatar import cli

        # Once the command has set its environment, and only where it loads a face anyway.
        def run(command=cli.cli):
            if "--size" in arguments:
                meter.watch()
            command(standalone_mode=False)

        cli.cli = run
        cli.main()
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(json.dumps([int(peak[1]) / 1000, meter.first, *meter.steady()]))


if __name__ == "__main__":
    main()
