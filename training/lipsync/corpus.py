"""Speech with a viseme and a phone for every 10 ms."""

import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from avatar.engine.speech.envelope import HOP, RATE
from avatar.pose import VISEMES

Sound = NDArray[np.float32]
Span = tuple[float, float, str]

_PHONES_OF = {
    "sil": "SIL", "PP": "P B M", "FF": "F V", "TH": "TH DH", "DD": "T D", "kk": "K G NG",
    "CH": "CH JH SH ZH", "SS": "S Z", "nn": "N L", "RR": "R ER", "aa": "AA AE AH AY AW HH",
    "E": "EH EY", "ih": "IH IY Y", "oh": "AO OW OY", "ou": "UW UH W",
}  # fmt: skip
_VISEME_OF = {p: VISEMES.index(v) for v, phones in _PHONES_OF.items() for p in phones.split()}
_GLIDES = {"AY": "IH", "OY": "IH", "AW": "UH"}
PHONES = tuple(_VISEME_OF)


@dataclass(frozen=True)
class Clip:
    kind: str
    speaker: str
    sound: Sound
    labels: NDArray[np.int8]  # (hops, 2): viseme and phone

    @classmethod
    def labelled(cls, kind: str, speaker: str, sound: Sound, phones: Sequence[Span]) -> "Clip":
        labels = np.zeros((len(sound) // HOP, 2), np.int8)
        viseme = _VISEME_OF["HH"]
        for start_s, end_s, phone in reversed(phones):
            start, end = round(start_s * 100), round(end_s * 100)
            if phone != "HH":  # breathed through the shape of whatever follows
                viseme = _VISEME_OF[phone]
            labels[start:end] = viseme, PHONES.index(phone)
            if phone in _GLIDES:
                labels[end - (end - start) // 3 : end, 0] = _VISEME_OF[_GLIDES[phone]]
        return cls(kind, speaker, sound[: len(labels) * HOP].astype(np.float32), labels)


def decode(path: Path) -> Sound:
    resampler = av.AudioResampler("flt", "mono", RATE)
    with av.open(path) as file:
        frames = [part for frame in file.decode(audio=0) for part in resampler.resample(frame)]
    return np.concatenate([f.to_ndarray()[0] for f in frames + resampler.resample(None)])


def _rows(folder: Path) -> list[dict]:
    return [json.loads(line) for line in (folder / "labels.jsonl").read_text("utf-8").splitlines()]


def recordings(folder: Path) -> Iterator[Clip]:
    for row in _rows(folder):
        sound = decode(folder / row["audio"])
        yield Clip.labelled(_kind(row["speaker"]), row["speaker"], sound, row["phones"])


def sentences(folder: Path) -> list[str]:
    return [row["text"] for row in _rows(folder) if row["speaker"].startswith("arctic")]


def _kind(speaker: str) -> str:
    """Kinds are sampled apart, or the five speakers with half of the hours would drown the rest."""
    if speaker.startswith("arctic") or speaker in ("ls19", "ls26", "ls27"):
        return "few_readers"
    kind = "learners" if speaker.startswith("so") else "readers"
    return f"held_out_{kind}" if zlib.crc32(speaker.encode()) % 11 == 0 else kind
