"""Step one: turn speech and other sounds into a bank of spectra, each clip in several versions."""

import pickle
from collections.abc import Callable, Iterable
from pathlib import Path

import click
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from avatar.engine.speech.envelope import HOP
from avatar.engine.speech.features import WINDOW, band_power
from training.lipsync import channels, corpus, music, sounds, voices
from training.lipsync.corpus import Clip, Sound

_VERSIONS = {"readers": 14, "few_readers": 3, "learners": 3, "piper": 5, "espeak": 3, "sung": 3}


def _spectrum(sound: Sound) -> np.ndarray:
    """Log band power at unit loudness, in half precision to save memory."""
    windows = sliding_window_view(np.pad(sounds.unit(sound), (WINDOW - HOP, 0)), WINDOW)[::HOP]
    return np.log(band_power(windows) + 1e-12).astype(np.float16)


def _cached(path: Path, make: Callable[[], Iterable[Clip]]) -> list[Clip]:
    if not path.exists():
        path.write_bytes(pickle.dumps(list(make())))
    return pickle.loads(path.read_bytes())


@click.command()
@click.option("--speech", type=Path, required=True, help="Training clips, with labels.jsonl.")
@click.option("--soundfont", type=Path, required=True, help="FluidR3_GM.sf2")
@click.option("--cache", type=Path, required=True, help="A folder with 4 GB to spare.")
def main(speech: Path, soundfont: Path, cache: Path) -> None:
    cache.mkdir(parents=True, exist_ok=True)
    tts, other, rng = map(np.random.default_rng, range(3))
    clips = _cached(cache / "recordings.pickle", lambda: corpus.recordings(speech))
    readers = [clip for clip in clips if clip.kind == "readers"]
    for name, make in {
        "synthetic": lambda: voices.synthetic(corpus.sentences(speech), cache, tts),
        "vocal": lambda: sounds.vocal(readers, 500, other),
        "noise": lambda: sounds.noises(400, other),
        "hiss": lambda: sounds.hisses(30, other),
        "beep": lambda: sounds.beeps(300, other),
        "music": lambda: music.tunes(400, soundfont, cache, other),
        "sung": lambda: music.songs(60, soundfont, cache, other),
    }.items():
        clips += _cached(cache / f"{name}.pickle", make)

    bank: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}
    for clip in clips:
        rough = (channels.roughened(clip, rng) for _ in range(_VERSIONS.get(clip.kind, 1)))
        for version in [clip] if clip.kind.startswith("held_out") else [clip, *rough]:
            bank.setdefault(clip.kind, []).append((_spectrum(version.sound), version.labels))
    (cache / "bank.pickle").write_bytes(pickle.dumps(bank))
    for kind, versions in bank.items():
        click.echo(f"{kind}: {sum(len(labels) for _, labels in versions) / 6000:.1f} minutes")


if __name__ == "__main__":
    main()
