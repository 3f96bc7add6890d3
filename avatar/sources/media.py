"""The sound of an audio or video file."""

import struct
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from avatar.audio import PcmDecoder, audio_frame, check_rate
from avatar.errors import AvatarError
from avatar.timeline import Direction, Samples, Sound

_BLOCK_S = 0.25
_MISSING_S = 0.5  # how far a file may fall short of its stated length, as padding explains
# Time stamps that jump by less are jitter. By more, a clock was set.
_SHORTEST_GAP_S, _LONGEST_GAP_S = 0.1, 600.0
_MOST_GAPS_S = 2 * 3600
_OPPOSED = 0.5  # a correlation below minus this is a fault, not a wide recording
_ESTIMATED_LENGTH = ("mp3", "aac", "ac3", "eac3", "mpeg", "mpegts", "wav", "avi", "amr")
_STREAMED_WAV = 0x7FFF0000  # a writer that cannot seek back states this length or more
_OGG_PAGE = 65_307  # the longest


class Media:
    """Read once, in blocks. Opening it finds most faults; the rest come out as it is read."""

    def __init__(self, path: Path, direction: Direction = "output") -> None:
        self.path, self._direction = path, direction
        try:
            self._file = av.open(str(path.absolute()), metadata_errors="replace")
        except OSError as error:
            raise AvatarError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        except av.FFmpegError as error:
            empty = path.is_file() and not path.stat().st_size
            raise self._fault(
                "is empty" if empty else "is damaged, or not audio or video"
            ) from error
        stream = self._file.streams.best("audio")
        if not isinstance(stream, av.AudioStream):
            raise AvatarError(f"{path} has no sound track. Give a file with speech in it.")
        if path.is_file() and _is_cut_short(path):
            raise self._fault("is truncated")
        self._stream = stream
        self._origin = (self._file.start_time or 0) / av.time_base
        self._reached = 0.0  # the latest time stamp read, in any stream
        self.duration: float | None = None
        if stream.duration and stream.time_base:
            start = float((stream.start_time or 0) * stream.time_base) - self._origin
            self.duration = max(start, 0) + float(stream.duration * stream.time_base)
        elif self._file.duration:
            self.duration = self._file.duration / av.time_base

    def __iter__(self) -> Iterator[Sound]:
        at, mixdown = 0.0, _Mixdown()
        stated = None if self._file.format.name in _ESTIMATED_LENGTH else self.duration
        of_sound_alone = bool(self._stream.duration)
        try:
            with self._file:
                for block in self._blocks():
                    yield Sound(self._direction, mixdown.mono(block), block.sample_rate, at)
                    at += block.samples / block.sample_rate
        except av.FFmpegError as error:
            raise self._fault(f"is truncated or damaged at {at:.1f} s") from error
        if not at:
            raise self._fault("holds no sound")
        if stated and (at if of_sound_alone else max(at, self._reached)) < stated - _MISSING_S:
            raise self._fault(f"is truncated: it ends at {at:.1f} s of {stated:.1f} s")

    def _blocks(self) -> Iterator[av.AudioFrame]:
        converter, converting = av.AudioResampler(), None
        for frame in self._without_gaps():
            # Joined files can change rate or channels on the way.
            kind = frame.format.name, frame.layout.name, frame.sample_rate
            if kind != converting:
                if converting:
                    yield from converter.resample(None)
                layout = "stereo" if frame.layout.nb_channels > 2 else None
                block = round(frame.sample_rate * _BLOCK_S)
                converter = av.AudioResampler("flt", layout, frame_size=block, threads=1)
                converting = kind
            frame.pts = None
            yield from converter.resample(frame)
        if converting:
            yield from converter.resample(None)

    def _without_gaps(self) -> Iterator[av.AudioFrame]:
        """Silence where the sound starts after the picture or pauses, so that they stay in step."""
        end, filled = self._origin, 0.0
        for frame in self._decoded():
            rate = frame.sample_rate
            check_rate(rate)
            gap = 0.0 if frame.time is None else frame.time - end
            if _SHORTEST_GAP_S < gap < _LONGEST_GAP_S:
                filled += gap
                if filled > _MOST_GAPS_S:
                    raise self._fault(f"has over {_MOST_GAPS_S // 3600} hours of gaps in its sound")
                for missing in range(round(gap * rate), 0, -rate):
                    yield audio_frame(np.zeros(min(missing, rate), np.float32), rate)
                end += gap
            end += frame.samples / rate
            yield frame

    def _decoded(self) -> Iterator[av.AudioFrame]:
        # Matroska states only the length of its longest stream, so the others must be followed.
        for packet in self._file.demux([self._stream] if self._stream.duration else []):
            if packet.pts is not None and packet.time_base:
                end = (packet.pts + (packet.duration or 0)) * float(packet.time_base)
                self._reached = max(self._reached, end)
            if packet.stream.index == self._stream.index:
                yield from self._stream.decode(packet)

    def _fault(self, fault: str) -> AvatarError:
        return AvatarError(f"{self.path} {fault}. Copy or export it again.")


class _Mixdown:
    """Stereo to mono. A channel that was wired backwards would otherwise cancel the other."""

    def __init__(self) -> None:
        self._decoder = PcmDecoder()
        self._products = np.zeros((2, 2))

    def mono(self, block: av.AudioFrame) -> Samples:
        samples = self._decoder.decode(block.to_ndarray().ravel())
        if block.layout.nb_channels == 1:
            return samples
        pairs = samples.reshape(-1, 2)
        self._products += pairs.T @ pairs
        opposed = self._products[0, 1] < -_OPPOSED * self._products.trace() / 2
        return pairs @ np.array([0.5, -0.5 if opposed else 0.5], np.float32)


def _is_cut_short(path: Path) -> bool:
    """FFmpeg plays a cut WAV or Ogg file to where it stops, and reports nothing."""
    size = path.stat().st_size
    with path.open("rb") as file:
        magic, stated, stated_long = struct.unpack("<4sI12xQ", file.read(28).ljust(28))
        if magic == b"RF64":
            return bool(size < stated_long < 2**62)
        if magic == b"RIFF":
            return bool(size < stated < _STREAMED_WAV)
        if magic != b"OggS":
            return False
        file.seek(max(0, size - _OGG_PAGE))
        _, found, page = file.read().rpartition(b"OggS\0")
    segments = page[21] if len(page) > 21 else 0
    return bool(found) and len(page) < 22 + segments + sum(page[22 : 22 + segments])
