"""HeadAudio and wawa-lipsync, installed from npm and run under Node."""

import json
import shutil
import subprocess
from pathlib import Path

import click
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from avatar.events import Samples

RATE, FPS = 48_000, 60
_PACKAGES = ("@met4citizen/headaudio@0.1.0", "wawa-lipsync@0.0.2")
_ANALYSER_FFT = 2048

Curves = list[dict]


def install(folder: Path) -> None:
    if (npm := shutil.which("npm")) is None:
        raise click.ClickException("The peers run under Node.js. Install it, with npm.")
    command = [npm, "install", "--silent", "--ignore-scripts", "--prefix", str(folder), *_PACKAGES]
    subprocess.run(command, check=True)


def run(peer: str, clips: list[Samples], folder: Path) -> tuple[dict[str, list[Curves]], float]:
    """The curves of each clip, for each output that the peer has; and its CPU seconds."""
    paths = [folder / f"{index}.bin" for index in range(len(clips))]
    for path, clip in zip(paths, clips, strict=True):
        (_analyser_bytes(clip) if peer == "wawa" else clip).tofile(path)
    command = ["node", Path(__file__).with_suffix(".mjs"), peer, folder / "node_modules", *paths]
    result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    outputs = {
        name: [
            [{"t": index / FPS, "visemes": visemes} for index, visemes in enumerate(clip[name])]
            for clip in result["clips"]
        ]
        for name in result["clips"][0]
    }
    return outputs, result["cpu"]


def _analyser_bytes(clip: Samples) -> np.ndarray:
    """`getByteFrequencyData` on each frame, as the Web Audio specification defines it."""
    windows = sliding_window_view(np.pad(clip, (_ANALYSER_FFT, 0)), _ANALYSER_FFT)[:: RATE // FPS]
    spectra = np.abs(np.fft.rfft(windows * np.blackman(_ANALYSER_FFT + 1)[:-1]))[:, :-1]
    smoothed = 0.2 * spectra / _ANALYSER_FFT
    for frame in range(1, len(smoothed)):
        smoothed[frame] += 0.8 * smoothed[frame - 1]
    decibels = 20 * np.log10(smoothed + 1e-20)
    return np.interp(decibels, (-100, -30), (0, 255)).astype(np.uint8)
