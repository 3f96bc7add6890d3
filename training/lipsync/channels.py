"""What happens to a voice on its way to us: rooms, telephones, codecs and clipping."""

from dataclasses import replace

import av
import numpy as np
from numpy.random import Generator
from scipy.signal import butter, fftconvolve, lfilter, resample_poly, sosfilt

from avatar.engine.speech.envelope import HOP, RATE
from training.lipsync.corpus import Clip, Sound
from training.lipsync.sounds import unit

_OPUS_FRAME = RATE // 50
_OPUS_DELAY = 104  # 6.5 ms


def roughened(clip: Clip, rng: Generator) -> Clip:
    """The clip as if from a larger or smaller speaker, through a random channel."""
    stretch = int(rng.integers(34, 47))
    sound = resample_poly(clip.sound, stretch, 40)
    hops = len(sound) // HOP
    labels = clip.labels[((np.arange(hops) + 0.5) * 40 / stretch).astype(int)]
    for channel, chance in (
        (room, 0.28),
        (_hiss, 0.15),
        (_clipped, 0.06),
        (phone, 0.14),
        (opus, 0.1),
    ):
        if rng.random() < chance:
            sound = channel(sound, rng)
    return replace(clip, sound=sound[: hops * HOP].astype(np.float32), labels=labels)


def room(sound: Sound, rng: Generator) -> Sound:
    t = np.arange(int(rng.uniform(0.12, 0.8) * RATE)) / RATE
    density = (t / 0.08).clip(0.01, 1)  # single reflections first, then a wash
    tail = rng.normal(size=len(t)) * (rng.random(len(t)) < density) / density**0.5
    tail = lfilter([1], [1, -rng.uniform(0, 0.7)], tail * 1e-3 ** (t / t[-1]) * (t > 0.002))
    response = tail / np.linalg.norm(tail) * 10 ** (-rng.uniform(-2, 14) / 20)
    response[0] = 1
    return fftconvolve(sound, response.astype(np.float32))[: len(sound)]


def phone(sound: Sound, rng: Generator) -> Sound:
    """8 kHz with G.711's mu-law steps, and half of the time a line's 300-3400 Hz band."""
    narrow = resample_poly(sound, 1, 2)
    if rng.random() < 0.5:
        narrow = sosfilt(butter(4, (300, 3400), "bandpass", fs=RATE / 2, output="sos"), narrow)
    narrow = (unit(narrow) * 10 ** rng.uniform(-2.3, -1)).clip(-1, 1)
    steps = np.round(np.log1p(255 * np.abs(narrow)) / np.log(256) * 127) / 127
    return resample_poly(np.sign(narrow) * (256**steps - 1) / 255, 2, 1)[: len(sound)]


def opus(sound: Sound, rng: Generator) -> Sound:
    encoder, decoder = av.CodecContext.create("libopus", "w"), av.CodecContext.create("opus", "r")
    encoder.sample_rate, encoder.layout, encoder.format = RATE, "mono", "flt"
    encoder.bit_rate = int(rng.integers(8_000, 20_000))
    encoder.options = {"application": "voip", "compression_level": "2"}
    decoder.layout = "mono"
    padded = np.pad(unit(sound) * np.float32(0.05), (0, 2 * _OPUS_FRAME))
    frame = av.AudioFrame.from_ndarray(padded[None], format="flt", layout="mono")
    frame.sample_rate, frame.pts = RATE, 0
    heard = [f.to_ndarray()[0] for p in encoder.encode(frame) for f in decoder.decode(p)]
    return resample_poly(np.concatenate(heard), 1, 3)[_OPUS_DELAY:][: len(sound)]


def _hiss(sound: Sound, rng: Generator) -> Sound:
    hiss = lfilter([1], [1, -rng.choice([0, 0.6, 0.95])], rng.normal(size=len(sound)))
    return unit(sound) + unit(hiss) * 10 ** (-rng.uniform(8, 30) / 20)


def _clipped(sound: Sound, rng: Generator) -> Sound:
    return np.tanh(unit(sound) / rng.uniform(1, 4))
