"""The sound of an audio or video file."""

import struct
from collections.abc import Iterator
from pathlib import Path

import av

from avatar.audio import PcmDecoder, check_rate
from avatar.errors import AvatarError
from avatar.timeline import Direction, Sound

_BLOCK_S = 0.25
_MISSING_S = 0.5  # how far a file may fall short of its stated length, as padding explains
_ESTIMATED_LENGTH = ("mp3", "aac", "ac3", "eac3", "mpeg", "mpegts", "wav", "amr")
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
        self.duration: float | None = None
        if stream.duration and stream.time_base:
            self.duration = float(stream.duration * stream.time_base)
        elif self._file.duration and len(self._file.streams) == 1:
            self.duration = self._file.duration / av.time_base

    def __iter__(self) -> Iterator[Sound]:
        at, decoder = 0.0, PcmDecoder()
        exact_length = self._file.format.name not in _ESTIMATED_LENGTH
        try:
            with self._file:
                for block in self._blocks():
                    samples = decoder.decode(block.to_ndarray(), block.layout.nb_channels)
                    yield Sound(self._direction, samples, block.sample_rate, at)
                    at += block.samples / block.sample_rate
        except av.FFmpegError as error:
            raise self._fault(f"is truncated or damaged at {at:.1f} s") from error
        if not at:
            raise self._fault("holds no sound")
        if exact_length and self.duration and at < self.duration - _MISSING_S:
            raise self._fault(f"is truncated: it ends at {at:.1f} s of {self.duration:.1f} s")

    def _blocks(self) -> Iterator[av.AudioFrame]:
        converter, converting = av.AudioResampler(), None
        for frame in self._file.decode(self._stream):
            # Joined files can change rate or channels on the way.
            kind = frame.format.name, frame.layout.name, frame.sample_rate
            if kind != converting:
                check_rate(frame.sample_rate)
                if converting:
                    yield from converter.resample(None)
                block = round(frame.sample_rate * _BLOCK_S)
                converter, converting = av.AudioResampler("flt", frame_size=block), kind
            frame.pts = None
            yield from converter.resample(frame)
        if converting:
            yield from converter.resample(None)

    def _fault(self, fault: str) -> AvatarError:
        return AvatarError(f"{self.path} {fault}. Copy or export it again.")


def _is_cut_short(path: Path) -> bool:
    """FFmpeg plays a cut WAV or Ogg file to where it stops, and reports nothing."""
    size = path.stat().st_size
    with path.open("rb") as file:
        magic, stated = struct.unpack("<4sI", file.read(8).ljust(8))
        if magic == b"RIFF":
            return bool(size < stated < _STREAMED_WAV)
        if magic != b"OggS":
            return False
        file.seek(max(0, size - _OGG_PAGE))
        _, found, page = file.read().rpartition(b"OggS\0")
    segments = page[21] if len(page) > 21 else 0
    return bool(found) and len(page) < 22 + segments + sum(page[22 : 22 + segments])
