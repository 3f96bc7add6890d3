"""The offset between sound and picture, seen from outside `avatar play`.

It needs Linux with pulseaudio, parec and Xvfb. It starts a private daemon and display of its own.
"""

import os
import struct
import subprocess
import sys
import tempfile
import threading
import time
import wave
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from avatar import Pose
from avatar.base.audio import to_pcm16
from avatar.bench.plan import make_plan
from avatar.bench.sync import Signal, lead_s, loudness
from avatar.rigs import Framing, load_rig
from benchmarks.report import publish

RATE, SIDE = 48_000, 720
SECONDS, PART_S = 60, 20
POLL_S = 0.002
GREEN = 1  # in the same place in RGBA and in the display's BGRX


@contextmanager
def running(*command, **settings) -> Iterator[subprocess.Popen]:
    with subprocess.Popen([str(part) for part in command], **settings) as process:
        try:
            yield process
        finally:
            process.terminate()


def start_servers(stack: ExitStack, folder: Path) -> dict[str, str]:
    """The environment in which a program finds them."""
    socket, quiet = folder / "pulse", {"stderr": subprocess.DEVNULL}
    private = {name: str(folder) for name in ("HOME", "PULSE_RUNTIME_PATH", "PULSE_STATE_PATH")}
    daemon = ["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"]
    modules = [
        *("-L", f"module-null-sink sink_name=room rate={RATE}"),
        *("-L", f"module-native-protocol-unix socket={socket} auth-anonymous=1"),
    ]
    stack.enter_context(running(*daemon, *modules, env=os.environ | private, **quiet))
    screen = ["-screen", 0, f"{SIDE}x{SIDE}x24", "-fbdir", folder, "-nolisten", "tcp", "-nocursor"]
    xvfb = running("Xvfb", "-displayfd", 1, *screen, stdout=subprocess.PIPE, text=True, **quiet)
    display = stack.enter_context(xvfb).stdout.readline().strip()
    for _ in range(200):
        if socket.exists():
            return os.environ | {"PULSE_SERVER": f"unix:{socket}", "DISPLAY": f":{display}"}
        time.sleep(0.05)
    raise SystemExit("PulseAudio did not start.")


def display_pixels(folder: Path) -> np.ndarray:
    """Xvfb keeps its screen in an XWD file."""
    path = folder / "Xvfb_screen0"
    header = struct.unpack(">25I", path.read_bytes()[:100])
    return np.memmap(path, np.uint8, "r", header[0] + 12 * header[19], (SIDE, SIDE, 4))


class Mouth:
    """How open the mouth is in a picture: its likeness to the change from shut to open."""

    def __init__(self) -> None:
        rig = load_rig("maya", Framing((SIDE, SIDE)))
        shut = rig.draw(Pose())[..., GREEN].astype(np.float32)
        change = rig.draw(replace(Pose(), visemes={"aa": 1.0}))[..., GREEN] - shut
        rows, columns = np.nonzero(np.abs(change) > 40)
        self._box = np.s_[rows.min() : rows.max() : 2, columns.min() : columns.max() : 2]
        self._change = change[self._box]

    def opening(self, pixels: np.ndarray) -> float:
        return float((pixels[..., GREEN][self._box] * self._change).sum())


def record(monitor: subprocess.Popen, blocks: list[tuple[float, bytes]]) -> None:
    while block := monitor.stdout.read1():
        blocks.append((time.perf_counter(), block))


def observe(folder: Path, speech: Path, mouth: Mouth) -> tuple[Signal, list[tuple[float, bytes]]]:
    """The mouth on the display, and the sound leaving the sink, both on the wall clock."""
    seen, blocks = [], []
    with ExitStack() as stack:
        environment = start_servers(stack, folder)
        pixels = display_pixels(folder)
        form = ["--format=s16le", f"--rate={RATE}", "--channels=1", "--latency-msec=5"]
        parec = running("parec", "-d", "room.monitor", *form, env=environment, stdout=-1)
        monitor = stack.enter_context(parec)
        recorder = threading.Thread(target=record, args=(monitor, blocks))
        recorder.start()
        play = [sys.executable, "-m", "avatar", "play", speech, "--calm", "--borderless"]
        player = stack.enter_context(running(*play, env=environment))
        while player.poll() is None:
            seen.append((time.perf_counter(), mouth.opening(pixels)))
            time.sleep(POLL_S)
        monitor.terminate()
        recorder.join()
    if player.returncode:
        raise SystemExit("avatar play failed.")
    return Signal(*np.array(seen).T), blocks


def audible(blocks: list[tuple[float, bytes]], start: float, end: float) -> Signal:
    """The loudness of a stretch. A block is never early, so the promptest one sets the time."""
    samples = np.frombuffer(b"".join(block for _, block in blocks), "<i2") / 32768
    arrivals = np.array([arrival for arrival, _ in blocks])
    began = np.cumsum([0] + [len(block) / 2 / RATE for _, block in blocks[:-1]])
    within = (start < arrivals) & (arrivals < end)
    # A null sink hands over each block as it starts to play it.
    return loudness(samples, RATE, float(np.percentile((arrivals - began)[within], 5)))


def main() -> None:
    samples = np.resize(make_plan(0, 100).speech.samples, SECONDS * RATE)
    mouth = Mouth()
    with tempfile.TemporaryDirectory() as name:
        speech = Path(name) / "speech.wav"
        with wave.open(str(speech), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes(to_pcm16(samples).tobytes())
        seen, blocks = observe(Path(name), speech, mouth)
    first = next(at for at, block in blocks if any(block))
    leads = []
    for start in range(0, SECONDS, PART_S):
        low, high = first + start + 1, first + start + PART_S - 1
        part = (low < seen.times) & (seen.times < high)
        lead = lead_s(Signal(seen.times[part], seen.values[part]), audible(blocks, low, high))
        leads.append(f"{1000 * lead:.0f}")
    figures = f"{', '.join(leads[:-1])} and {leads[-1]}"
    publish("speed", f"In each {PART_S} s in turn, the mouth was ahead by {figures} ms.", "sync")


if __name__ == "__main__":
    main()
