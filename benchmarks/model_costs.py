"""What one 3D model costs. `benchmarks.models` runs each job here in a process of its own."""

import json
import logging
import math
import sys
import time
from pathlib import Path

from avatar.pose import Body, Head, Pose
from avatar.rigs import Framing, load_rig
from benchmarks.timing import timing

FRAMES, WARM_UP = 60, 15


def _speaking(frame):
    t, wave = frame / 30, 0.5 + 0.5 * math.sin(frame)
    shapes = {"mouthSmileLeft": 0.4, "mouthSmileRight": 0.4, "eyeBlinkLeft": 0.2 * wave}
    head = Head(6 * math.sin(t), 3 * math.sin(2 * t), 2 * math.sin(3 * t))
    visemes = {"aa": 0.6 * wave, "E": 0.4, "PP": 0.6 * (1 - wave)}
    return Pose(t, visemes, shapes, head, body=Body(breath=t % 1), expressions={"happy": 0.4})


def _cpu_s(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def _play(rig, first, count):
    for frame in range(first, first + count):
        rig.draw(_speaking(frame))


def _rasteriser():
    from moderngl import Context, Framebuffer, VertexArray

    from avatar.rigs.gl.context import GLContext

    return [
        (Framebuffer, "clear"),
        (VertexArray, "render"),
        (GLContext, "finish"),
        (Context, "copy_framebuffer"),
        (Framebuffer, "read_into"),
    ]


def rasteriser_s(rig, pose):
    """The CPU time that OpenGL alone takes to draw this pose and read it back."""
    with timing(_rasteriser(), time.process_time) as durations:
        rig.draw(pose)
    return sum(durations)


def alone(path, size, picture):
    """Prints an empty line at the first frame."""
    rig = load_rig(path, Framing(tuple(size)))
    rig.draw(Pose()).tofile(picture)
    print(flush=True)
    _play(rig, 0, WARM_UP)
    cpu_ms = 1000 * _cpu_s(_play, rig, WARM_UP, FRAMES) / FRAMES
    peak_kb = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return cpu_ms, int(peak_kb) * 1024 / 1e6


def floors(path, size):
    import av  # noqa: F401 - imports are no part of the codec's time
    import DracoPy
    import meshopt
    import moderngl
    from PIL.ImageFile import ImageFile

    from avatar.rigs.model.render import images

    codecs = [
        (ImageFile, "load"),
        (images, "_webp_bands"),
        (DracoPy, "decode"),
        (meshopt, "decode_gltf_buffer"),
    ]
    driver = [(moderngl, "create_context"), (moderngl.Context, "program"), *_rasteriser()]
    rigs = []

    def open_one():
        rigs.append(load_rig(path, Framing(tuple(size))))
        rigs[-1].draw(Pose())

    def resize():
        rigs[0].resize((size[0] - 8, size[1] - 8))
        rigs[0].draw(Pose())

    with timing(codecs + driver, time.thread_time) as loading:
        load = _cpu_s(open_one)
    _play(rigs[0], 0, WARM_UP)
    with timing(_rasteriser(), time.process_time) as drawing:
        frame = _cpu_s(_play, rigs[0], WARM_UP, FRAMES) / FRAMES
    return load, sum(loading), frame, sum(drawing) / FRAMES, _cpu_s(open_one), _cpu_s(resize)


if __name__ == "__main__":
    logging.disable()
    job = {"alone": alone, "floors": floors}[sys.argv[1]]
    print(json.dumps(job(*json.loads(sys.argv[2]))))
