"""What one 3D model costs. `benchmarks.models` runs it in a process of its own."""

import json
import logging
import math
import sys
import time
from pathlib import Path

from avatar.pose import Body, Head, Pose
from avatar.rigs import Framing, load_rig

FRAMES, WARM_UP = 60, 15


def _speaking(frame):
    t, wave = frame / 30, 0.5 + 0.5 * math.sin(frame)
    shapes = {"mouthSmileLeft": 0.4, "mouthSmileRight": 0.4, "eyeBlinkLeft": 0.2 * wave}
    head = Head(6 * math.sin(t), 3 * math.sin(2 * t), 2 * math.sin(3 * t))
    visemes = {"aa": 0.6 * wave, "E": 0.4, "PP": 0.6 * (1 - wave)}
    return Pose(t, visemes, shapes, head, body=Body(breath=t % 1), expressions={"happy": 0.4})


def _play(rig, first, count):
    for frame in range(first, first + count):
        rig.draw(_speaking(frame))


def measure(path, size, picture):
    """Prints an empty line at the first frame."""
    rig = load_rig(path, Framing(tuple(size)))
    rig.draw(Pose()).tofile(picture)
    print(flush=True)
    _play(rig, 0, WARM_UP)
    began = time.process_time()
    _play(rig, WARM_UP, FRAMES)
    cpu_ms = 1000 * (time.process_time() - began) / FRAMES
    peak_kb = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return cpu_ms, int(peak_kb) * 1024 / 1e6


if __name__ == "__main__":
    logging.disable()
    print(json.dumps(measure(*json.loads(sys.argv[1]))))
