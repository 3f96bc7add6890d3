"""Every source, through every kind of rig, to every output, against its floor.

It needs Linux with pulseaudio and Xvfb. It starts a private daemon and display of its own.
"""

import logging
import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from avatar.agents.gpt_live.settings import RATE as LIVE_RATE
from avatar.base.audio import Resampler
from avatar.live import LiveSource, Settings
from avatar.live.standin import KEY, StandIn
from benchmarks import floors
from benchmarks.probe import measure
from benchmarks.render import demo_voices, speech_file
from benchmarks.report import publish, table
from benchmarks.sync import running, start_servers

SECONDS, SIDE = 9, 512
MODELS = ("cryptovoxels.vrm", "th_vroid.glb")  # the lightest character, and the heaviest
PICTURES, NUMBERS = ("mp4", "webm", "gif", "window"), ("jsonl", "csv", "vmc")
FROM_FILES = ("render", "render, a recording", "Python API")
CALLS = ("attach", "live, WebSocket", "live, WebRTC")
SOURCES = (*FROM_FILES, "play", "mic", *CALLS)


class Rehearsal:
    """All that the commands need around them: speech, a display, sound devices and a stand-in."""

    def __init__(self, stack, folder):
        self.folder, self.voice = folder, demo_voices()[: SECONDS * floors.RATE]
        self._speech = speech_file(folder, self.voice, SECONDS)
        self._long_speech = speech_file(folder, self.voice, 3 * SECONDS)
        self._server = stack.enter_context(StandIn())
        keys = {"OPENAI_BASE_URL": self._server.base_url, "OPENAI_API_KEY": KEY}
        self._env = start_servers(stack, folder) | keys
        # Unless something listens to it, a null sink takes 2 s to wake.
        listener = "parec", "--latency-msec=50"
        stack.enter_context(running(*listener, env=self._env, stdout=subprocess.DEVNULL))
        self._receiver = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self._receiver.bind(("127.0.0.1", 0))
        with self._source("live, WebSocket") as call:
            measure(*call, "--record", folder / "call", *self._output("csv"), env=self._env)

    def cost(self, source, character, output):
        options = ["--size", SIDE, *self._output(output)]
        options += ["--avatar", character] if character else []
        options += ["--fps", floors.FPS] if output == "window" else []
        with self._source(source) as command:
            return measure(*command, *options, env=self._env)

    def _output(self, output):
        if output == "vmc":
            return ["--vmc", "{}:{}".format(*self._receiver.getsockname())]
        return ["--window"] if output == "window" else ["-o", self.folder / f"out.{output}"]

    @contextmanager
    def _source(self, source):
        briefly = "--duration", SECONDS
        with ExitStack() as stack:
            if source in CALLS:
                stack.enter_context(self._agent_talking())
            match source.lower().split(", "):
                case ["render" | "play" as command]:
                    yield command, self._speech
                case ["render", _]:
                    yield "render", self.folder / "call"
                case ["python api"]:
                    yield "api", self._speech
                case ["mic"]:  # the one microphone hears the one speaker
                    stack.enter_context(running("paplay", self._long_speech, env=self._env))
                    yield "mic", *briefly
                case ["live", transport]:
                    yield "live", "--transport", transport, "--input", self._speech, *briefly
                case ["attach"]:
                    host = stack.enter_context(LiveSource(Settings(), client=self._server.client()))
                    host.submit(host.call.connected()).result()
                    yield "attach", host.call.session_id, *briefly

    @contextmanager
    def _agent_talking(self):
        """The next session's agent talks from its start, with words and decisions."""
        over, before = threading.Event(), len(self._server.sessions)
        sound = Resampler(floors.RATE, LIVE_RATE).convert(self.voice)

        def talk():
            while not over.wait(0.05):
                if len(self._server.sessions) > before and self._server.session.heard_s:
                    for _ in range(2):
                        words = "word " * 3 * SECONDS
                        self._server.session.agent_says(words, {"expression": "happy"}, sound)
                    return

        talker = threading.Thread(target=talk)
        talker.start()
        try:
            yield
        finally:
            over.set()
            talker.join()


def rows(rehearsal, character, outputs):
    voice, size = rehearsal.voice, (SIDE, SIDE)
    pictures = [
        floors.picture(voice, kind, character, size) if character else 0 for kind in outputs
    ]
    # The best of three, since a run this short is easily disturbed.
    at_once, paced = (
        min(floors.inference(voice, pace) for _ in range(3)) for pace in (False, True)
    )
    floor_from = {
        "render": ("floor", at_once),
        "play": ("floor in real time", paced),
        "live, WebRTC": ("floor with Opus", paced + floors.opus_both_ways(voice)),
    }
    for source in SOURCES:
        if source in floor_from:
            name, sound = floor_from[source]
            least = [sound + picture for picture in pictures]
            yield f"*{name}*", *(f"*{ms:.2f}*" for ms in least), "", ""
        cells, costs = [], []
        for output, floor in zip(outputs, least, strict=True):
            if source in FROM_FILES and output in ("window", "vmc"):
                cells.append("")
                continue
            costs.append(cost := rehearsal.cost(source, character, output))
            slow = f", {cost.fps:.0f} fps" if cost.fps < floors.FPS - 1 else ""
            cells.append(f"{cost.frame_ms:.2f} ({cost.frame_ms / floor:.1f}x{slow})")
        first, peak = max(c.first_frame_s for c in costs), max(c.peak_mb for c in costs)
        yield source, *cells, f"{first:.1f}", f"{peak:.0f}"


@click.command(help=__doc__)
@click.option("--models", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(models):
    logging.disable()  # what the models lack
    characters = ["maya", *(models / name for name in MODELS if models)]
    tables = []
    with ExitStack() as stack:
        rehearsal = Rehearsal(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        for character in (*characters, None):
            outputs = PICTURES if character else NUMBERS
            name = Path(character).name if character else "no picture"
            header = name, *outputs, "first frame, s", "peak MB"
            tables.append(table(header, rows(rehearsal, character, outputs)))
    publish("paths", "\n\n".join(tables))


if __name__ == "__main__":
    main()
