"""Whole runs of `avatar render`, beside the video codec alone. Linux only."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import wave
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import click
import numpy as np
from av.video.reformatter import VideoReformatter

from avatar import Face, read_sound
from avatar.agents.gpt_live.wire import choice_answers, decision_event, delta_event
from avatar.base.audio import to_pcm16
from avatar.outputs.video import Mp4
from avatar.resources import asset
from benchmarks.report import publish, table

RATE, FPS = 48_000, 30
# The kernel's count for a child would start from its parent's peak, so the child gives its own.
_COMMAND = """
import atexit, avatar.cli
atexit.register(lambda: print(open("/proc/self/status").read()))
avatar.cli.main()
"""


def demo_voices():
    """Both at once, so that there is speech most of the time."""
    return sum(read_sound(asset(f"demo/{name}.opus"))[0] for name in ("agent", "user"))


def speech_file(path, voice, seconds):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        for start in range(0, seconds * RATE, len(voice)):
            file.writeframes(to_pcm16(voice[: seconds * RATE - start]).tobytes())
    return path


def events_file(path, count, seconds):
    with path.open("w") as file:
        for n in range(count // 2):
            answers = choice_answers(expression=("happy", "sad")[n % 2], gesture="nod")
            for event in (
                delta_event("input", f"{n}", "a"),
                decision_event("input", f"{n}", answers),
            ):
                print(json.dumps({"at_ms": 2000 * seconds * n / count} | event), file=file)
    return path


def render(*arguments):
    """Wall seconds, CPU seconds and peak megabytes."""
    command = [sys.executable, "-c", _COMMAND, "render", *map(str, arguments)]
    started, before = time.perf_counter(), os.times()
    status = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    wall_s, cpu_s = time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])
    return wall_s, cpu_s, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1000


def codec_s(voice, size, seconds):
    """The CPU time that FFmpeg takes, on one thread, to convert and encode the same frames."""
    codec, options = Mp4.video
    encoder, reformatter = av.CodecContext.create(codec, "w"), VideoReformatter()
    encoder.width, encoder.height = size
    encoder.pix_fmt, encoder.options, encoder.thread_count = "yuv420p", dict(options), 1
    encoder.time_base, encoder.framerate = Fraction(1, FPS), Fraction(FPS)
    spent = 0.0
    with Face(size=size, fps=FPS) as face:
        for frame in islice(face.animate(np.resize(voice, seconds * RATE), RATE), seconds * FPS):
            picture = av.VideoFrame.from_numpy_buffer(frame.borrow_pixels(), format="rgba")
            picture.pts, began = frame.index, time.thread_time()
            encoder.encode(reformatter.reformat(picture, format="yuv420p", threads=1))
            spent += time.thread_time() - began
    began = time.thread_time()
    encoder.encode(None)
    return spent + time.thread_time() - began


def rows(folder):
    voice = demo_voices()

    def row(name, seconds, suffix, size=(720, 720), *options):
        speech = speech_file(folder / "speech.wav", voice, seconds)
        output = "--size", "{}x{}".format(*size), "-o", folder / f"face.{suffix}"
        wall_s, cpu_s, peak_mb = render(speech, *output, *options)
        ratio = f"{cpu_s / codec_s(voice, size, seconds):.1f}x" if suffix == "mp4" else ""
        return name, f"{wall_s:.1f}", f"{cpu_s:.1f}", ratio, f"{peak_mb:.0f}"

    yield row("2 minutes to MP4, 256x256", 120, "mp4", (256, 256))
    yield row("1 minute to MP4, 1280x720", 60, "mp4", (1280, 720))
    yield row("10 s to WebM, 720x720", 10, "webm")
    yield row("10 s to GIF, 720x720", 10, "gif")
    yield row("1 minute to curves", 60, "jsonl")
    events = "--events", events_file(folder / "events.jsonl", 100_000, 60)
    yield row("the same with 100,000 events", 60, "jsonl", (720, 720), *events)
    yield row("1 hour to curves", 3600, "jsonl")


@click.command(help=__doc__)
def main():
    header = "`avatar render`", "wall s", "CPU s", "against the codec alone", "peak MB"
    with tempfile.TemporaryDirectory() as folder:
        publish("speed", table(header, rows(Path(folder))), "render")


if __name__ == "__main__":
    main()
