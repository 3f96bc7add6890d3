"""Sound as mono float samples: resampling, and laying it on the timeline."""

import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from numbers import Real
from typing import cast

import av
import av.filter
import numpy as np
from numpy.typing import NDArray

from avatar.errors import AvatarError
from avatar.events import Samples

MIN_RATE, MAX_RATE = 4_000, 384_000

# Sound that starts this near the end of the sound before it follows on without a seam.
SEAM_S = 0.005
_RESAMPLED_AT_ONCE = 8192  # FFmpeg keeps several buffers of the largest size that it has met
_NOTHING: Samples = np.zeros(0, np.float32)


def check_rate(rate: int) -> None:
    if not isinstance(cast(object, rate), Real) or not MIN_RATE <= rate <= MAX_RATE or rate % 1:
        raise AvatarError(
            f"A sample rate of {rate} Hz cannot be used. "
            f"Give a whole number from {MIN_RATE} to {MAX_RATE}."
        )


def to_pcm16(samples: Samples) -> NDArray[np.int16]:
    return np.minimum(np.maximum(np.rint(samples * 32768), -32768), 32767).astype(np.int16)


def audio_frame(samples: Samples, rate: int) -> av.AudioFrame:
    frame = av.AudioFrame(format="flt", layout="mono", samples=len(samples))
    frame.planes[0].update(samples.tobytes())
    frame.sample_rate = rate
    return frame


def frame_samples(frame: av.AudioFrame) -> Samples:
    """The samples of a mono float frame."""
    return np.frombuffer(cast(bytes, frame.planes[0]), np.float32, frame.samples)


class Resampler:
    """A stream brought to one rate from any. It holds back about a millisecond until `flush`.

    Keep one for as long as its rates serve: only a full garbage collection frees its memory.
    """

    def __init__(self, to_rate: int) -> None:
        self._to_rate = int(to_rate)
        self._begin(to_rate)

    def _begin(self, from_rate: int) -> None:
        self.from_rate, self._taken = int(from_rate), 0
        self._made = 0  # below zero while the padding of the last flush is still coming out
        if self.from_rate != self._to_rate:
            # av.AudioResampler would pull until it met an exception, which doubles the cost.
            self._graph = graph = av.filter.Graph()
            graph.threads = 1
            self._source = graph.add_abuffer(
                sample_rate=self.from_rate, format="flt", layout="mono"
            )
            self._sink = graph.add("abuffersink")
            graph.link_nodes(self._source, graph.add("aresample", str(self._to_rate)), self._sink)
            graph.configure()

    def convert(self, samples: Samples, rate: int) -> Samples:
        if rate != self.from_rate:
            end = self.flush()
            self._begin(rate)
            return np.concatenate([end, self.convert(samples, rate)])
        if self.from_rate == self._to_rate:
            return samples
        pieces = [_NOTHING]
        for start in range(0, len(samples), _RESAMPLED_AT_ONCE):
            piece = samples[start : start + _RESAMPLED_AT_ONCE]
            self._source.push(audio_frame(piece, self.from_rate))
            with suppress(av.BlockingIOError):  # too little has come to make a sample
                pieces.append(frame_samples(cast(av.AudioFrame, self._sink.pull())))
        made, padding = np.concatenate(pieces), max(0, -self._made)
        self._taken += len(samples)
        self._made += len(made)
        return made[padding:]

    def flush(self) -> Samples:
        """The end of this stream. What is converted next starts another."""
        if not self._taken:
            return _NOTHING
        owed = round(self._taken * self._to_rate / self.from_rate) - max(0, self._made)
        # Silence empties the filter, and lasts until a sample of each rate fall together again.
        padding = 128 * math.ceil(self.from_rate / self._to_rate)
        cycle = self.from_rate // math.gcd(self.from_rate, self._to_rate)
        padding += -(self._taken + padding) % cycle
        end = self.convert(np.zeros(padding, np.float32), self.from_rate)[:owed]
        self._made -= self._taken * self._to_rate // self.from_rate
        self._taken = 0
        return end


class Blocks:
    """A stream at one rate, as PCM16 blocks of one length. Past `kept`, the oldest are dropped."""

    def __init__(self, rate: int, block_s: float, kept: int, on_add: Callable[[], object]) -> None:
        check_rate(rate)
        self._rate, self._size, self._on_add = rate, 2 * round(rate * block_s), on_add
        self._resampler = Resampler(rate)
        self._whole: deque[bytes] = deque(maxlen=kept)
        self._partial = b""

    def add(self, samples: Samples, rate: int) -> None:
        self._append(to_pcm16(self._resampler.convert(samples, rate)).tobytes())

    def add_silence(self, seconds: float) -> None:
        self._append(bytes(2 * round(seconds * self._rate)))

    def pop(self) -> bytes | None:
        return self._whole.popleft() if self._whole else None

    def _append(self, pcm: bytes) -> None:
        pcm, size = self._partial + pcm, self._size
        whole = len(pcm) - len(pcm) % size
        self._whole.extend(pcm[start : start + size] for start in range(0, whole, size))
        self._partial = pcm[whole:]
        self._on_add()


class SoundQueue:
    """Sound laid on the timeline at one rate and read in order, with silence in its gaps.

    What overlaps earlier sound, or comes after its place was read, is left out.
    """

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self.position = 0  # samples read
        self.written = 0  # the sample at which readable sound ends
        self.end = 0.0  # the time at which the sound that was added ends
        self._pieces: deque[tuple[int, Samples]] = deque()
        self._resampler = Resampler(rate)
        self._flowing = False

    def add(self, samples: Samples, rate: int, at: float) -> None:
        same_rate = rate == self._resampler.from_rate
        if not (self._flowing and same_rate and abs(at - self.end) <= SEAM_S):
            self._end_run()
            self.written, self.end, self._flowing = round(at * self.rate), at, True
        self._append(self._resampler.convert(samples, rate))
        self.end += len(samples) / rate

    def read(self, count: int) -> Samples:
        start, stop = self.position, self.position + count
        if stop > self.written:
            self._end_run()
        block = np.zeros(count, np.float32)
        while self._pieces and self._pieces[0][0] < stop:
            first, piece = self._pieces[0]
            low, high = max(first, start), min(first + len(piece), stop)
            if low < high:
                block[low - self.position : high - self.position] = piece[
                    low - first : high - first
                ]
                start = high
            if first + len(piece) > stop:
                break
            self._pieces.popleft()
        self.position = stop
        return block

    def clear(self) -> None:
        """Drop all that has not been read."""
        self._end_run()
        self._pieces.clear()
        self.written = min(self.written, self.position)
        self.end = self.written / self.rate

    def _end_run(self) -> None:
        self._append(self._resampler.flush())
        self._flowing = False

    def _append(self, samples: Samples) -> None:
        if len(samples):
            self._pieces.append((self.written, samples))
            self.written += len(samples)
