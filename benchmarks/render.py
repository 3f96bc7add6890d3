"""Whole renders through the command line, against the codec alone. Unix only."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import wave
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pysubs2

from avatar import Face
from avatar.audio import to_pcm16
from avatar.outputs.video import ENCODER_THREADS, ColourConverter, Mp4
from avatar.reactions.wire import choice_answers, decision_event, delta_event
from avatar.resources import asset
from avatar.sources.media import Media
from benchmarks.report import publish, table

RATE, FPS = 48_000, 30
# A child's peak memory starts from its parent's, so a small process stands between them.
_WATCHER = """
import json, resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([used.ru_utime + used.ru_stime, used.ru_maxrss]))
"""


def run(*arguments):
    """Wall seconds, CPU seconds and peak MB of one `avatar` command."""
    command = [sys.executable, "-c", _WATCHER, sys.executable, "-m", "avatar", *map(str, arguments)]
    start = time.perf_counter()
    cpu, peak = json.loads(subprocess.check_output(command))
    return time.perf_counter() - start, cpu, peak / (1e6 if sys.platform == "darwin" else 1e3)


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
    subtitles = pysubs2.SSAFile()
    for start in range(0, seconds * 1000, 3000):
        text = f"That is wonderful news about order number {start}."
        subtitles.append(pysubs2.SSAEvent(start, start + 2800, text=text))
    subtitles.save(str(folder / "talk.srt"))
    return folder / "talk.srt"


def codec_alone(audio, size, threads):
    """CPU seconds to convert the colours of the same frames and encode them."""
    codec, options = Mp4.video
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height = size
    encoder.pix_fmt, encoder.options = "yuv420p", dict(options)
    encoder.thread_type, encoder.thread_count = "FRAME", threads
    encoder.time_base, encoder.framerate = Fraction(1, FPS), Fraction(FPS)
    colours, spent = ColourConverter(), 0.0
    with Face(size=size, fps=FPS) as face:
        elsewhere = time.process_time() - time.thread_time()
        for frame in face.animate((sound.samples for sound in Media(audio)), RATE):
            pixels = frame.borrow_pixels()
            start = time.thread_time()
            picture = colours.convert(pixels)
            picture.pts = frame.index
            encoder.encode(picture)
            spent += time.thread_time() - start
    start = time.thread_time()
    encoder.encode(None)
    # The only other threads at work are the encoder's.
    return spent + time.process_time() - start - elsewhere


def against_codec(folder, voice):
    for size, seconds in [((256, 256), 120), ((1280, 720), 60), ((3840, 2160), 5)]:
        audio, name = speech_file(folder, voice, seconds), "{}x{}".format(*size)
        wall, cpu, peak = run("render", audio, "--size", name, "-o", folder / "out.mp4")
        floors = [codec_alone(audio, size, threads) for threads in (ENCODER_THREADS, 1)]
        ratios = [f"{cpu / floor:.2f}x of {floor:.1f} s" for floor in floors]
        yield f"{name}, {seconds} s", f"{cpu:.1f}", *ratios, f"{seconds / wall:.1f}x", f"{peak:.0f}"


def commands(folder, voice):
    second, ten, minute, hour = (speech_file(folder, voice, s) for s in (1, 10, 60, 3600))
    curves, tiny = ("-o", folder / "out.jsonl"), ("--size", 128, "--fps", 10)
    jobs = {
        "`--help`": ["--help"],
        "1 s to MP4": ["render", second, "-o", folder / "out.mp4"],
        **{
            f"10 s to {kind}": ["render", ten, "-o", folder / f"out.{kind.lower()}"]
            for kind in ("MP4", "WebM", "GIF", "CSV")
        },
        "1 minute to curves": ["render", minute, *curves],
        "1 hour to curves": ["render", hour, *curves],
        "1 minute to MP4, 128x128, 10 fps": ["render", minute, *tiny, "-o", folder / "out.mp4"],
        "1 hour to MP4, 128x128, 10 fps": ["render", hour, *tiny, "-o", folder / "out.mp4"],
        **{
            f"1 minute to curves, {count:,} events": [
                *("render", minute, "--events", events_file(folder, count, 60), *curves)
            ]
            for count in (10, 100_000)
        },
        "1 minute to curves, with subtitles": [
            *("render", minute, "--transcript", subtitles_file(folder, 60), *curves)
        ],
        "`decide`, one line": ["decide", "I got the job!"],
        "`sheet`": ["sheet", "-o", folder / "sheet.png"],
        "`inspect maya`": ["inspect", "maya"],
    }
    for name, arguments in jobs.items():
        wall, cpu, peak = run(*arguments)
        yield name, f"{wall:.2f}", f"{cpu:.2f}", f"{peak:.0f}"


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    # Both of the demo's voices, so that there is speech most of the time.
    tracks = [Media(asset(f"demo/{name}.opus")) for name in ("agent", "user")]
    voice = sum(np.concatenate([sound.samples for sound in track]) for track in tracks)
    against = "against the codec alone", "against it on one thread"
    with tempfile.TemporaryDirectory() as name:
        header = "MP4", "CPU s", *against, "speed over real time", "peak MB"
        videos = table(header, against_codec(Path(name), voice))
        others = table(("command", "wall s", "CPU s", "peak MB"), commands(Path(name), voice))
    publish("render", f"{videos}\n\n{others}")


if __name__ == "__main__":
    main()
