"""Sound as callers give it, decoded to mono floats. Every entry point takes it through here."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avatar.errors import AvatarError
from avatar.events import Samples

MAX_CHANNELS = 64

_MAX_PEAK = 4.0  # a mix may overshoot full scale by this much
_DAMAGED = 2.0**31  # no integer format reaches further, so this is no matter of scale
_FILE_SIGNATURE = re.compile(
    rb"RIFF|RF64|OggS|fLaC|FORM|caff|ID3[\2-\4]\0|....ftyp"
    rb"|\x1a\x45\xdf\xa3"  # WebM
    rb"|\xff[\xe2-\xfb].{2,40}(?:Xing|Info|LAME)",  # MP3 with no tag
    re.DOTALL,
)
_BLOCK = 512  # samples between two updates of a downmix's weights
_DECAY = 0.7  # of its covariance, at each block
_CORRELATED = 0.5

Audio = bytes | bytearray | memoryview | NDArray[Any]


class PcmDecoder:
    """One stream of PCM16 bytes, cut anywhere, or of int16 or float arrays."""

    def __init__(self, *, refuses_files: bool = True) -> None:
        self._refuses_files, self._downmix = refuses_files, Downmix(1)
        self.reset()

    def reset(self) -> None:
        """The utterance is over. A stray byte of it would turn the next one into noise."""
        self._partial, self._may_be_file = b"", self._refuses_files

    def decode(self, audio: Audio, channels: int = 1) -> Samples:
        if channels not in range(1, MAX_CHANNELS + 1):
            raise AvatarError(f"Audio needs 1 to {MAX_CHANNELS} channels, not {channels}.")
        if isinstance(audio, memoryview) and audio.itemsize > 1:
            audio = np.asarray(audio)
        if isinstance(audio, bytes | bytearray | memoryview):
            audio = self._whole_samples(bytes(audio), int(channels))
        if not isinstance(audio, np.ndarray) or (audio.dtype.kind != "f" and audio.dtype != "i2"):
            raise AvatarError("Give audio as PCM16 bytes, or as an int16 or float array.")
        if audio.ndim == 2 and audio.shape[0] > 1:
            channels = audio.shape[1]
        if audio.ndim > 2 or not 0 < channels <= MAX_CHANNELS or audio.size % channels:
            raise AvatarError(f"Audio of shape {audio.shape} is not (samples, channels).")
        audio, channels = np.asarray(audio), int(channels)
        samples = _floats(audio) if audio.dtype.kind == "f" else audio * np.float32(1 / 32768)
        if channels == 1:
            return samples.ravel()
        if channels != self._downmix.channels:
            self._downmix = Downmix(channels)
        return self._downmix.mono(samples.reshape(-1, channels))

    def _whole_samples(self, data: bytes, channels: int) -> NDArray[np.int16]:
        if self._may_be_file and _FILE_SIGNATURE.match(data):
            raise AvatarError("These bytes are a sound file. Give PCM16, or use avatar.read_sound.")
        self._may_be_file &= not data
        data = self._partial + data
        whole = len(data) - len(data) % (2 * channels)
        self._partial = data[whole:]
        return np.frombuffer(data, "<i2", whole // 2)


def _floats(audio: NDArray[Any]) -> Samples:
    if not np.abs(audio).max(initial=0) <= 1:
        audio = np.where(np.abs(audio) <= np.float64(_DAMAGED), audio, 0)
        if (peak := np.abs(audio).max()) > _MAX_PEAK:
            raise AvatarError(
                f"Float audio runs from -1 to 1, but this reaches {peak:g}. "
                "Scale it: divide 16-bit values by 32768."
            )
        audio = audio.clip(-1, 1)
    return audio.astype(np.float32)


class Downmix:
    """Channels to mono, as loud as the loudest of them and with none cancelling another.

    The weights follow the sound that came before, so the result is the same however it is cut.
    """

    def __init__(self, channels: int) -> None:
        self.channels = channels
        self._covariance = np.zeros((channels, channels))
        self._weights = np.full((2, channels), 1 / channels, np.float32)  # a block fades between
        self._partial = np.zeros((0, channels), np.float32)

    def mono(self, samples: Samples) -> Samples:
        """`samples` are finite, and of shape (samples, channels)."""
        done, sound = len(self._partial), np.concatenate([self._partial, samples])
        whole = len(sound) // _BLOCK
        blocks = np.zeros((whole + 1, _BLOCK, self.channels), np.float32)
        blocks.reshape(-1, self.channels)[: len(sound)] = sound
        weights = np.concatenate([self._weights, self._weigh(blocks[:whole])])
        self._weights, self._partial = weights[-2:], sound[whole * _BLOCK :]
        start, end = (blocks @ np.stack([weights[:-1], weights[1:]], -1)).transpose(2, 0, 1)
        mix = start + (end - start) * (np.arange(_BLOCK, dtype=np.float32) / _BLOCK)
        return np.asarray(mix.ravel()[done : len(sound)].clip(-1, 1))

    def _weigh(self, blocks: Samples) -> Samples:
        covariances = (blocks.transpose(0, 2, 1) @ blocks).astype(float) + 1e-20
        for covariance in covariances:
            covariance += _DECAY * self._covariance
            self._covariance = covariance
        rows, energy = np.arange(len(blocks)), covariances.diagonal(axis1=1, axis2=2)
        loudest = energy.argmax(1)
        peak = energy[rows, loudest]
        correlation = covariances[rows, loudest] / np.sqrt(energy * peak[:, None])
        # A channel that was wired backwards is turned round to match the first of its kind.
        correlation *= np.sign(correlation[rows, (abs(correlation) > _CORRELATED).argmax(1), None])
        signs = np.where(correlation < -_CORRELATED, -1.0, 1.0)
        summed = np.einsum("bi,bij,bj->b", signs, covariances, signs)
        return np.asarray(signs * np.sqrt(peak / np.maximum(summed, peak))[:, None], np.float32)
