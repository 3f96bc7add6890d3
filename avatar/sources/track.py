"""One sound track of an audio or video file, decoded."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from avatar.base.audio import audio_frame, check_rate
from avatar.errors import AvatarError
from avatar.events import Samples
from avatar.sources.headers import fault, misstates_length

log = logging.getLogger(__name__)

_MISSING_S = 0.5  # how far a file may fall short of its stated length, as padding explains
# Time stamps that jump by less are jitter. By more, a clock was set.
_SHORTEST_GAP_S, _LONGEST_GAP_S = 0.1, 600.0
_MOST_GAPS_S = 2 * 3600
_ESTIMATED_LENGTH = ("mp3", "aac", "ac3", "eac3", "mpeg", "mpegts", "wav", "avi", "amr")
_OVERLOAD = 4  # floats that are often this large hold an integer format's values


class Track:
    """Read once, a second at a time. Opening it finds most faults, and reading it the rest."""

    def __init__(self, path: Path, index: int = 0) -> None:
        self.path = path
        try:
            options = {"ignore_length": "1"} if (misstated := misstates_length(path)) else {}
            self._file = av.open(
                str(path.absolute()), container_options=options, metadata_errors="replace"
            )
        except OSError as error:
            raise AvatarError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        except av.FFmpegError as error:
            empty = path.is_file() and not path.stat().st_size
            cause = "is empty" if empty else "is damaged, or not audio or video"
            raise fault(path, cause) from error
        # An iPhone's video has a second, spatial track, for which there is no decoder.
        self.streams = [stream for stream in self._file.streams.audio if stream.codec_context]
        if not self.streams:
            raise AvatarError(
                f"{path} has no sound track that can be read. Give a file with speech in it."
            )
        self.stream = stream = self.streams[index]
        self._origin = (self._file.start_time or 0) / av.time_base
        self._reached = 0.0  # the latest time stamp in any stream, if the sound states no length
        self.duration: float | None = None
        if misstated:
            self.duration = 8 * path.stat().st_size / stream.bit_rate if stream.bit_rate else None
        elif stream.duration and stream.time_base:
            start = float((stream.start_time or 0) * stream.time_base) - self._origin
            self.duration = max(start, 0) + float(stream.duration * stream.time_base)
        elif self._file.duration:
            self.duration = self._file.duration / av.time_base

    def __iter__(self) -> Iterator[tuple[Samples, int]]:
        """Blocks of shape (samples, channels), each with its sample rate."""
        at = 0.0
        stated = None if self._file.format.name in _ESTIMATED_LENGTH else self.duration
        converters: dict[tuple[str, str, int], av.AudioResampler] = {}
        try:
            with self._file:
                for block in self._blocks():
                    kind = block.format.name, block.layout.name, block.sample_rate
                    if kind not in converters:
                        converters[kind] = av.AudioResampler("flt", threads=1)
                    samples = converters[kind].resample(block)[0].to_ndarray()
                    yield self._in_range(samples.reshape(block.samples, -1)), block.sample_rate
                    at += block.samples / block.sample_rate
        except av.FFmpegError as error:
            raise fault(self.path, f"is truncated or damaged at {at:.1f} s") from error
        if stated and max(at, self._reached) < stated - _MISSING_S:
            raise fault(self.path, f"is truncated: it ends at {at:.1f} s of {stated:.1f} s")

    def _in_range(self, samples: NDArray[Any]) -> Samples:
        if np.abs(samples).max() <= 1:
            return samples
        samples = np.nan_to_num(samples, posinf=0, neginf=0)
        if np.mean(np.abs(samples).max(1) > _OVERLOAD) > 0.25:
            raise AvatarError(
                f"The samples of {self.path} are floats far outside -1 to 1. "
                "Scale them before saving: divide 16-bit values by 32768."
            )
        return np.asarray(samples.clip(-1, 1))

    def _blocks(self) -> Iterator[av.AudioFrame]:
        fifo = av.AudioFifo()
        for frame in self._without_gaps():
            frame.pts = None
            try:
                fifo.write(frame)
            except ValueError:  # joined files can change rate or channels on the way
                yield from fifo.read_many(0)
                fifo = av.AudioFifo()
                fifo.write(frame)
            if fifo.samples >= frame.sample_rate:
                yield from fifo.read_many(frame.sample_rate)
        yield from fifo.read_many(0)

    def _without_gaps(self) -> Iterator[av.AudioFrame]:
        """Silence where the sound starts after the picture or pauses, so that they stay in step."""
        end, filled, rate = self._origin, 0.0, None
        for frame in self._decoded():
            if frame.sample_rate != rate:
                check_rate(rate := frame.sample_rate)
            gap = 0.0 if (time := frame.time) is None else time - end
            if _SHORTEST_GAP_S < gap < _LONGEST_GAP_S:
                filled += gap
                if filled > _MOST_GAPS_S:
                    raise fault(
                        self.path, f"has over {_MOST_GAPS_S // 3600} hours of gaps in its sound"
                    )
                for missing in range(round(gap * rate), 0, -rate):
                    yield audio_frame(np.zeros(min(missing, rate), np.float32), rate)
                end += gap
            elif abs(gap) >= _LONGEST_GAP_S:
                end += gap
            end += frame.samples / rate
            yield frame

    def _decoded(self) -> Iterator[av.AudioFrame]:
        stream, skipped = self.stream, False
        # Matroska states only the length of its longest stream, so the others must be followed.
        follows_all = not stream.duration
        for packet in self._file.demux([] if follows_all else [stream]):
            if follows_all:
                if packet.pts is not None and (unit := packet.time_base):
                    ticks = packet.pts + (packet.duration or 0)
                    self._reached = max(self._reached, ticks * unit.numerator / unit.denominator)
                if packet.stream.index != stream.index:
                    continue
            try:
                yield from stream.decode(packet)
            except av.InvalidDataError:
                # Joined MP3 files have tags between their frames, and many end in tags or padding.
                if self._file.format.name != "mp3":
                    raise
                if not skipped:
                    log.info("Skipped bytes in %s that are not sound.", self.path)
                skipped = True
