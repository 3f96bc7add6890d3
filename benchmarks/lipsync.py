"""Lip-sync accuracy and cost, beside HeadAudio, wawa-lipsync and the plain envelope."""

import json
import runpy
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np

from avatar.base.audio import Resampler
from avatar.engine.engine import Engine
from avatar.engine.speech.track import DEFAULT_LIPSYNC, LIPSYNCS, Track
from avatar.events import Samples, Sound
from avatar.sources.media import Media
from avatar.vocabulary import Vocabulary
from benchmarks.peers import lipsync as peers
from benchmarks.peers.lipsync import RATE, Curves
from benchmarks.report import publish, table

_CHUNK_S = 0.02
_COLUMNS = {
    "accuracy": "viseme accuracy",
    "closure_f1": "p/b/m closure F1",
    "opening_r": "opening r",
    "rest": "at rest in silence",
}
_RAW = ["-f", "f32le", "-ar", str(RATE), "-ac", "1"]


class _Judge:
    """The scorer that comes with the speech, and its clips."""

    def __init__(self, speech: Path, scratch: Path) -> None:
        self._scorer = runpy.run_path(str(speech / "score.py"))
        self._curves = scratch / "curves.jsonl"
        lines = (speech / "dev" / "labels.jsonl").read_text("utf-8").splitlines()
        self._rows = [json.loads(line) for line in lines]
        self.clips = [_decode(speech / "dev" / row["audio"]) for row in self._rows]
        self.seconds = sum(map(len, self.clips)) / RATE

    def cells(self, curves: list[Curves]) -> list[str]:
        loaded = []
        for row, frames in zip(self._rows, curves, strict=True):
            self._curves.write_text("\n".join(map(json.dumps, frames)))
            loaded.append(self._scorer["load"](row, self._curves))
        score = self._scorer["best_score"](loaded)
        return [*(f"{score[name]:.3f}" for name in _COLUMNS), f"{score['lag_ms']:+.0f}"]


def _decode(path: Path) -> Samples:
    resampler = Resampler(RATE)
    pieces = [resampler.convert(sound.samples, sound.rate) for sound in Media(path)]
    return np.concatenate([*pieces, resampler.flush()])


def _through(encoding: list[str], decoding: list[str]) -> Callable[[Samples], Samples]:
    def ffmpeg(data: bytes, source: list[str], target: list[str]) -> bytes:
        command = ["ffmpeg", "-v", "error", *source, "-i", "-", *target, "-"]
        return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout

    return lambda clip: np.frombuffer(
        ffmpeg(ffmpeg(clip.tobytes(), _RAW, encoding), decoding, _RAW), np.float32
    )


def _noisy(clip: Samples) -> Samples:
    """White noise 15 dB below the clip, all of it in the 8 kHz that the speech covers."""
    hertz = np.fft.rfftfreq(len(clip), 1 / RATE)
    white = np.fft.rfft(np.random.default_rng(len(clip)).normal(size=len(clip)))
    noise = np.fft.irfft(white * (hertz < 8000), len(clip))
    return (clip + noise * clip.std() / noise.std() * 10 ** (-15 / 20)).astype(np.float32)


_G711 = ["-f", "mulaw", "-ar", "8000"]
_CONDITIONS: dict[str, Callable[[Samples], Samples]] = {
    "through 8 kHz G.711": _through(_G711, _G711),
    "through Opus at 12 kbit/s": _through(["-c:a", "libopus", "-b:a", "12k", "-f", "ogg"], []),
    "in white noise at 15 dB SNR": _noisy,
}


def _curves(clip: Samples, lipsync: str, vocabulary: Vocabulary) -> Curves:
    """What `avatar render CLIP --fps 100` writes."""
    engine = Engine(vocabulary, lipsync=lipsync)
    engine.feed(Sound("output", clip, RATE))
    engine.tracks["output"].flush()
    poses = (engine.pose(index / 100) for index in range(len(clip) * 100 // RATE))
    return [{"t": pose.t, "visemes": pose.visemes} for pose in poses]


def _cpu_seconds(clips: list[Samples], lipsync: str) -> float:
    """From 48 kHz chunks to viseme weights: queue, resampler, envelope and mouth."""
    size = round(_CHUNK_S * RATE)
    LIPSYNCS[lipsync]()
    began = time.process_time()
    for clip in clips:
        track = Track(LIPSYNCS[lipsync]())
        for start in range(0, len(clip), size):
            track.add(Sound("output", clip[start : start + size], RATE))
            track.advance(max(0, start / RATE - 3 * _CHUNK_S))
            track.visemes()
    return time.process_time() - began


@click.command()
@click.option("--speech", type=Path, required=True, help="The folder with score.py and dev/.")
def main(speech: Path) -> None:
    vocabulary = Vocabulary.load(None)
    with tempfile.TemporaryDirectory() as scratch:
        judge = _Judge(speech, Path(scratch))

        def ours(clips: list[Samples], lipsync: str = DEFAULT_LIPSYNC) -> list[str]:
            return judge.cells([_curves(clip, lipsync, vocabulary) for clip in clips])

        def share(cpu_seconds: float) -> str:
            return f"{cpu_seconds / judge.seconds:.2%}"

        systems = [
            [name, *ours(judge.clips, lipsync), share(_cpu_seconds(judge.clips, lipsync))]
            for name, lipsync in (("**avatar**", DEFAULT_LIPSYNC), ("envelope", "envelope"))
        ]
        peers.install(Path(scratch))
        for name, peer in ("HeadAudio 0.1.0", "headaudio"), ("wawa-lipsync 0.0.2", "wawa"):
            outputs, cpu = peers.run(peer, judge.clips, Path(scratch))
            systems += [[f"{name}, {k}", *judge.cells(v), share(cpu)] for k, v in outputs.items()]
        for name, degrade in _CONDITIONS.items():
            systems.append([f"avatar, {name}", *ours(list(map(degrade, judge.clips))), ""])
    header = "system", *_COLUMNS.values(), "best lag, ms", "CPU, of one core"
    publish("README", table(header, systems), "lipsync")


if __name__ == "__main__":
    main()
