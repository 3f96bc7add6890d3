"""The sound of an audio or video file."""

import logging
import math
import struct
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from avatar.base.audio import audio_frame, check_rate
from avatar.base.pcm import PcmDecoder
from avatar.errors import AvatarError
from avatar.events import Direction, Samples, Sound

log = logging.getLogger(__name__)

_MISSING_S = 0.5  # how far a file may fall short of its stated length, as padding explains
# Time stamps that jump by less are jitter. By more, a clock was set.
_SHORTEST_GAP_S, _LONGEST_GAP_S = 0.1, 600.0
_MOST_GAPS_S = 2 * 3600
_SURROUND_CHANNELS = 8  # more than this are separate tracks, which FFmpeg cannot always mix
_OPPOSED = 0.5  # a correlation below minus this is a fault, not a wide recording
_ESTIMATED_LENGTH = ("mp3", "aac", "ac3", "eac3", "mpeg", "mpegts", "wav", "avi", "amr")
_STREAMED_WAV = 0x7FFF0000  # a writer that cannot seek back states this length or more
_OGG_PAGE = 65_307  # the longest


class Media:
    """Read once, a second at a time. Opening it finds most faults, and reading it the rest."""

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
        self._reached = 0.0  # the latest time stamp in any stream, if the sound states no length
        self.duration: float | None = None
        if stream.duration and stream.time_base:
            start = float((stream.start_time or 0) * stream.time_base) - self._origin
            self.duration = max(start, 0) + float(stream.duration * stream.time_base)
        elif self._file.duration:
            self.duration = self._file.duration / av.time_base

    def __iter__(self) -> Iterator[Sound]:
        at, mixdown = 0.0, _Mixdown()
        stated = None if self._file.format.name in _ESTIMATED_LENGTH else self.duration
        try:
            with self._file:
                for block in self._blocks():
                    yield Sound(self._direction, mixdown.mono(block), block.sample_rate, at)
                    at += block.samples / block.sample_rate
        except av.FFmpegError as error:
            raise self._fault(f"is truncated or damaged at {at:.1f} s") from error
        if not at:
            raise self._fault("holds no sound")
        if stated and max(at, self._reached) < stated - _MISSING_S:
            raise self._fault(f"is truncated: it ends at {at:.1f} s of {stated:.1f} s")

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
                    raise self._fault(f"has over {_MOST_GAPS_S // 3600} hours of gaps in its sound")
                for missing in range(round(gap * rate), 0, -rate):
                    yield audio_frame(np.zeros(min(missing, rate), np.float32), rate)
                end += gap
            elif abs(gap) >= _LONGEST_GAP_S:
                end += gap
            end += frame.samples / rate
            yield frame

    def _decoded(self) -> Iterator[av.AudioFrame]:
        stream, skipped = self._stream, False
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

    def _fault(self, fault: str) -> AvatarError:
        return AvatarError(f"{self.path} {fault}. Copy or export it again.")


class _Mixdown:
    def __init__(self) -> None:
        self._decoder = PcmDecoder()
        self._converters: dict[tuple[str, str, int], av.AudioResampler] = {}
        self._product = self._energy = 0.0

    def mono(self, block: av.AudioFrame) -> Samples:
        channels = block.layout.nb_channels
        if not 2 <= channels <= _SURROUND_CHANNELS:
            packed = block if block.format.name == "s16" else self._convert(block, "flt")
            return self._decoder.decode(packed.to_ndarray().ravel(), channels)
        left, right = self._convert(block, "fltp", "stereo").to_ndarray()
        with np.errstate(all="ignore"):  # the decoder clears what is not finite
            energy = float(left @ left + right @ right) / 2
            if math.isfinite(energy):
                self._product += float(left @ right)
                self._energy += energy
            # A channel that was wired backwards would cancel the other.
            mix = left - right if self._product < -_OPPOSED * self._energy else left + right
            mix *= 0.5
        return self._decoder.decode(mix)

    def _convert(self, block: av.AudioFrame, form: str, layout: str | None = None) -> av.AudioFrame:
        kind = block.format.name, block.layout.name, block.sample_rate
        if kind not in self._converters:
            self._converters[kind] = av.AudioResampler(form, layout, threads=1)
        return self._converters[kind].resample(block)[0]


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
