"""How many WebRTC calls `avatar serve` carries on one core. Linux only, with two cores or more.

The server is the real command, held to one core. The viewers, and the stand-in for GPT-Live, run
on the others. Viewers note when each packet arrives, and decode nothing.
"""

import argparse
import asyncio
import gc
import math
import os
import subprocess
import sys
import time
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
import psutil
from aiortc import MediaStreamTrack

from avatar.live.standin import KEY
from avatar.resources import asset
from avatar.rtc.voice import OPUS_RATE
from benchmarks.report import publish, table
from benchmarks.viewer import Viewer

SIZE, FPS = 512, 30
WINDOW_S, SETTLE_S = 10.0, 2.0
MAX_LATE, MAX_SKEW_S = 0.01, 0.04
MAX_TRIALS = 5  # of each conversation
HEADROOM = 0.75  # of the measured calls, that the sizing table plans for

_STAND_IN = """
import signal
from avatar.live.standin import Behaviour, StandIn
with StandIn(Behaviour(chat=True)) as server:
    print(server.base_url, flush=True)
    signal.pause()
"""


@dataclass
class Trial:
    calls: int
    cpu: float  # of one core
    frame_ms: float  # of CPU time, for each frame that was sent
    late: float  # in the worst call
    skew_s: float  # 99th percentile, in the worst call
    memory_mb: float
    kbit_s: float  # for each call

    @property
    def passed(self):
        return self.late < MAX_LATE and self.skew_s < MAX_SKEW_S


class Recording(MediaStreamTrack):
    """A microphone that sends the demo's user, as the Opus packets that are in its file."""

    kind = "audio"

    def __init__(self):
        super().__init__()
        with av.open(str(asset("demo/user.opus"))) as file:
            self._packets = [(bytes(p), p.duration) for p in file.demux() if p.size][:-1]
        self._count = self._samples = 0

    async def recv(self):
        if not self._count:
            self._began = time.monotonic()
        await asyncio.sleep(self._began + self._samples / OPUS_RATE - time.monotonic())
        data, samples = self._packets[self._count % len(self._packets)]
        packet = av.Packet(data)
        packet.pts, packet.time_base = self._samples, Fraction(1, OPUS_RATE)
        self._count, self._samples = self._count + 1, self._samples + samples
        return packet


class Arrivals:
    """For each whole frame: its time in the stream, when it came, and its bytes."""

    def __init__(self, receiver, clock_rate):
        self._rows, self._first, self._bytes, self._clock_rate = [], None, 0, clock_rate
        receiver._handle_rtp_packet = self._note

    async def _note(self, packet, arrival_time_ms):
        self._first = packet.timestamp if self._first is None else self._first
        self._bytes += len(packet.payload)
        if packet.marker or self._clock_rate == OPUS_RATE:
            t = (packet.timestamp - self._first) % 2**32 / self._clock_rate
            self._rows.append((t, time.monotonic(), self._bytes))
            self._bytes = 0

    def between(self, start, end):
        rows = np.array(self._rows).reshape(-1, 3)
        return rows[(rows[:, 1] >= start) & (rows[:, 1] < end)].T

    @property
    def origin(self):
        """When the stream's time was zero, going by its most punctual frame."""
        return min(came - t for t, came, _ in self._rows)


def judge(video, audio, start, end):
    """A call's share of late frames, its skew and its bitrate."""
    (shown, seen, picture), (said, heard, sound) = (a.between(start, end) for a in (video, audio))
    if not len(shown) or not len(said):
        return 1.0, math.inf, 0.0
    first, last = (math.ceil((edge - video.origin) * FPS) for edge in (start, end - 1 / FPS))
    index = np.rint(shown * FPS)
    on_time = (seen - shown - video.origin < 1 / FPS) & (index >= first) & (index < last)
    skew = (seen - shown) - np.interp(shown, said, heard - said)
    bits = 8 * (picture.sum() + sound.sum())
    return 1 - on_time.sum() / (last - first), np.percentile(abs(skew), 99), bits / (end - start)


async def watch(url, server, calls, talking, freezing):
    async with AsyncExitStack() as stack:
        streams = []
        for _ in range(calls):
            viewer = Viewer(Recording() if talking else None)
            streams.append((Arrivals(viewer.picture, 90_000), Arrivals(viewer.voice, OPUS_RATE)))
            await stack.enter_async_context(viewer.dial(url))
            await asyncio.sleep(0.11)
        gc.freeze()
        await asyncio.sleep(SETTLE_S)
        if freezing:  # the last viewer stops reading anything, and is not judged
            viewer.reading.cancel()
            for protocol in viewer.picture.transport.transport._connection._protocols:
                protocol.transport.pause_reading()
            streams.pop()
        start, cpu = time.monotonic(), sum(server.cpu_times()[:2])
        await asyncio.sleep(WINDOW_S)
        end, cpu = time.monotonic(), sum(server.cpu_times()[:2]) - cpu
        memory_mb = server.memory_info().rss / 1e6
    late, skew, bits = zip(*(judge(*pair, start, end) for pair in streams), strict=True)
    frames = np.mean([len(video.between(start, end)[0]) for video, _ in streams]) * calls
    load = cpu / (end - start), 1e3 * cpu / max(1, frames)
    return Trial(calls, *load, max(late), max(skew), memory_mb, np.mean(bits) / 1e3)


@contextmanager
def running(arguments, **settings):
    """A Python process, and the URL that ends its first line."""
    command = [sys.executable, *arguments]
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, **quiet, **settings) as process:
        try:
            yield psutil.Process(process.pid), process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def trial(calls, core, live_url=None, *, freezing=False):
    """On a fresh server, which has a key only if `live_url` is the stand-in's."""
    keys = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": live_url} if live_url else {}
    options = f"--port 0 --size {SIZE} --fps {FPS} --max-calls {calls} --max-load 100"
    options += " --demo" * (not keys)
    with running(
        ["-m", "avatar", "serve", *options.split()],
        env={name: value for name, value in os.environ.items() if name != "AVATAR_TOKEN"} | keys,
        preexec_fn=lambda: os.sched_setaffinity(0, {core}),
    ) as (server, url):
        result = asyncio.run(watch(url, server, calls, bool(keys), freezing))
    print(result, file=sys.stderr)
    return result


def search(core, live_url):
    """Up to what a passing trial's CPU time predicts, and down by one from a failing trial."""
    trials, calls = {}, 1
    while calls not in trials and len(trials) < MAX_TRIALS:
        result = trials[calls] = trial(calls, core, live_url)
        if result.passed or calls == 1:
            calls = max(calls + 1, math.floor(920 / FPS / result.frame_ms))
        else:
            calls -= 1
    return [trials[calls] for calls in sorted(trials)]


def report(results, frozen):
    rows = [
        [
            name,
            t.calls,
            f"{t.cpu:.0%}",
            f"{t.frame_ms:.2f}",
            f"{t.late:.1%}",
            f"{1e3 * t.skew_s:.0f}",
            f"{t.memory_mb:.0f}",
            "yes" if t.passed else "no",
        ]
        for name, trials in [*results.items(), ("Demo, one viewer frozen", [frozen])]
        for t in trials
    ]
    header = ["conversation", "calls", "CPU", "CPU ms a frame", "late frames", "skew, ms"]
    parts = [table([*header, "memory, MB", "keeps up"], rows)]
    for name, trials in results.items():
        passed = [t for t in trials if t.passed and t.calls > 1]
        if not passed:
            parts.append(f"**{name}:** no trial of several calls kept up. Is the machine busy?")
            continue
        one, best = trials[0], passed[-1]
        added_mb = (best.memory_mb - one.memory_mb) / (best.calls - 1)
        parts.append(
            f"**{name}: {best.calls} calls on a core**, with {added_mb:.1f} MB for each added call "
            f"and {best.kbit_s:.0f} kbit/s to each viewer."
        )
        if name == "Live stand-in":
            parts += sizing(best, one.memory_mb, added_mb)
    return "\n\n".join(parts)


def sizing(best, first_mb, added_mb):
    each = max(1, math.floor(best.calls * HEADROOM))
    rows = []
    for calls in (10, 100, 1_000, 10_000):
        cores = math.ceil(calls / each)
        memory_gb = (cores * first_mb + (calls - cores) * added_mb) / 1e3
        figures = calls, cores, math.ceil(cores / 32), calls * best.kbit_s / 1e3
        rows.append([*(f"{figure:,.0f}" for figure in figures), f"{memory_gb:,.1f}"])
    return [
        "### Sizing",
        f"A calculation, not a measurement: one process to a core, with {each} calls on each "
        f"({HEADROOM:.0%} of the stand-in's figure, rounded down).",
        table(
            ["calls at once", "cores", "32-core machines", "video out, Mbit/s", "memory, GB"], rows
        ),
    ]


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    core, *others = sorted(os.sched_getaffinity(0))
    if not others:
        sys.exit("This benchmark needs two cores: one for the server, and one for its viewers.")
    os.sched_setaffinity(0, others)
    results = {"Demo": search(core, None)}
    most = max([2, *(t.calls for t in results["Demo"] if t.passed)])
    frozen = trial(most, core, freezing=True)
    with running(["-c", _STAND_IN]) as (_, live_url):
        results["Live stand-in"] = search(core, live_url)
    publish("streams", report(results, frozen))


if __name__ == "__main__":
    main()
