"""Whole renders through the command line, against their floors. Linux only."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import wave
from datetime import timedelta
from itertools import chain
from pathlib import Path

import numpy as np

from avatar.agents.gpt_live.wire import choice_answers, decision_event, delta_event
from avatar.base.audio import to_pcm16
from avatar.resources import asset
from avatar.sources.media import Media
from benchmarks import floors
from benchmarks.floors import FPS, RATE
from benchmarks.probe import measure
from benchmarks.report import publish, table


def demo_voices():
    """Both at once, so that there is speech most of the time."""
    tracks = [Media(asset(f"demo/{name}.opus")) for name in ("agent", "user")]
    return sum(np.concatenate([sound.samples for sound in track]) for track in tracks)


def speech_file(folder, voice, seconds):
    path = folder / f"{seconds}.wav"
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        for start in range(0, seconds * RATE, len(voice)):
            file.writeframes(to_pcm16(voice[: seconds * RATE - start]).tobytes())
    return path


def events_file(folder, count, seconds):
    path = folder / f"{count}.events"
    with path.open("w") as file:
        for n in range(count // 2):
            answers = choice_answers(expression=("happy", "sad")[n % 2], gesture="nod")
            for event in (
                delta_event("input", f"{n}", "a"),
                decision_event("input", f"{n}", answers),
            ):
                print(json.dumps({"at_ms": 2000 * seconds * n / count} | event), file=file)
    return path


def subtitles_file(folder, seconds):
    with (folder / "talk.srt").open("w") as file:
        for start in range(0, seconds, 3):
            times = (f"{timedelta(seconds=at)},000" for at in (start, start + 3))
            print(" --> ".join(times), file=file)
            print(f"That is wonderful news about order number {start}.\n", file=file)
    return folder / "talk.srt"


def imports_s(*libraries):
    """CPU seconds for Python to start and import them."""
    command = [sys.executable, "-c", f"import {', '.join(libraries)}"]
    before = os.times()
    subprocess.run(command, check=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    return sum(os.times()[2:4]) - sum(before[2:4])


def parsing_s(events):
    start = time.thread_time()
    for line in events.read_text().splitlines():
        json.loads(line)
    return time.thread_time() - start


def against_codec(folder, voice):
    for size, seconds in [((256, 256), 120), ((1280, 720), 60), ((3840, 2160), 5)]:
        audio, name = speech_file(folder, voice, seconds), "{}x{}".format(*size)
        cost = measure("render", audio, "--size", name, "-o", folder / "out.mp4")
        sample, frames = voice[: seconds * RATE], seconds * FPS
        codec = floors.video_codec(sample, "mp4", "maya", size)
        one_thread = floors.video_codec(sample, "mp4", "maya", size, threads=1)
        whole = codec + floors.audio_codec(sample, "mp4") + floors.inference(sample)
        whole += floors.rasteriser(sample, "maya", size)
        ratios = [f"{1000 * cost.cpu_s / frames / ms:.2f}x" for ms in (whole, codec, one_thread)]
        speed = f"{seconds / cost.wall_s:.1f}x"
        yield f"{name}, {seconds} s", f"{cost.cpu_s:.1f}", *ratios, speed, f"{cost.peak_mb:.0f}"


def renders(folder, voice):
    """Each one's name, arguments, and floor in CPU seconds."""
    inference = floors.inference(voice)

    def render(seconds, kind, side=720, fps=FPS):
        drawn = kind in ("mp4", "webm", "gif")
        least = imports_s("numpy", "av", *["skia"] * drawn) + seconds * FPS * inference / 1000
        if drawn:
            sample = voice[: seconds * RATE]
            picture = floors.picture(sample, kind, "maya", (side, side))
            sound = floors.audio_codec(sample, kind)  # which fewer frames make no cheaper
            least += seconds * (fps * (picture - sound) + FPS * sound) / 1000
        options = "--size", side, "--fps", fps, "-o", folder / f"out.{kind}"
        return ["render", speech_file(folder, voice, seconds), *options], least

    yield "1 s to MP4", *render(1, "mp4")
    for kind in ("MP4", "WebM", "GIF"):
        yield f"10 s to {kind}", *render(10, kind.lower())
    for length, seconds in ("1 minute", 60), ("1 hour", 3600):
        yield f"{length} to MP4, 128x128, 10 fps", *render(seconds, "mp4", 128, 10)
    for length, seconds in ("1 s", 1), ("1 minute", 60), ("1 hour", 3600):
        yield f"{length} to curves", *render(seconds, "jsonl")
    for kind, name in ("jsonl", "curves"), ("mp4", "MP4"):
        arguments, least = render(60, kind)
        for count in (10, 100_000):
            events = events_file(folder, count, 60)
            label = f"1 minute to {name}, {count:,} events"
            yield label, [*arguments, "--events", events], least + parsing_s(events)


def commands(folder, voice):
    minute, curves = speech_file(folder, voice, 60), ("-o", folder / "out.jsonl")
    others = {
        "1 minute to curves, with subtitles": [
            *("render", minute, "--transcript", subtitles_file(folder, 60), *curves)
        ],
        "`--help`": ["--help"],
        "`decide`, one line": ["decide", "I got the job!"],
        "`sheet`": ["sheet", "-o", folder / "sheet.png"],
        "`new`": ["new", folder / "mine"],
        "`inspect maya`": ["inspect", "maya"],
        "`devices`": ["devices"],
    }
    unfloored = ((name, arguments, None) for name, arguments in others.items())
    for name, arguments, least in chain(renders(folder, voice), unfloored):
        cost = measure(*arguments)
        ratio = f"{cost.cpu_s / least:.1f}x" if least else ""
        yield name, f"{cost.wall_s:.2f}", f"{cost.cpu_s:.2f}", ratio, f"{cost.peak_mb:.0f}"


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    voice, floor = demo_voices(), "against its floor"
    against = floor, "against the codec alone", "against it on one thread"
    with tempfile.TemporaryDirectory() as name:
        header = "MP4", "CPU s", *against, "speed over real time", "peak MB"
        videos = table(header, against_codec(Path(name), voice))
        header = "command", "wall s", "CPU s", floor, "peak MB"
        others = table(header, commands(Path(name), voice))
    publish("render", f"{videos}\n\n{others}")


if __name__ == "__main__":
    main()
