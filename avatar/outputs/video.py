"""Video files."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import ClassVar, cast

import av
import av.filter
import numpy as np
from av.packet import PacketSideData, packet_sidedata_type_from_literal
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from avatar.base.audio import audio_frame
from avatar.errors import AvatarError
from avatar.outputs import Frame
from avatar.rigs import Pixels

_BT709 = 1  # in ITU-T H.273's tables of matrices and primaries
_SRGB_TRANSFER = 13
ENCODER_THREADS = 2  # they keep up with the drawing, and each holds frames of its own
_AUDIO_RATE = 48_000
_GIF_MAX_FPS = Fraction(50)  # browsers slow a faster GIF down
_UNBUFFERED = {"flush_packets": "1"}
_VP9 = {"deadline": "realtime", "cpu-used": "8", "lag-in-frames": "0"}
# Matroska carries a frame's alpha as its block addition number 1.
_BLOCK_ADDITIONAL = packet_sidedata_type_from_literal("matroska_block_additional")
_ALPHA_ID = (1).to_bytes(8, "big")


class ColourConverter:
    """RGBA pixels to the BT.709 YUV that encoders take."""

    def __init__(self, pixel_format: str = "yuv420p", interpolation: str | None = None) -> None:
        self._format, self._interpolation = pixel_format, interpolation
        self._reformatter = VideoReformatter()

    def convert(self, pixels: Pixels) -> av.VideoFrame:
        return self._reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(pixels, format="rgba"),
            format=self._format,
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            interpolation=self._interpolation,
            threads=1,
        )


def tag_colours(encoder: av.VideoCodecContext) -> None:
    """Tell players what `ColourConverter` made."""
    encoder.colorspace = encoder.color_primaries = _BT709
    encoder.color_trc, encoder.color_range = _SRGB_TRANSFER, ColorRange.MPEG


class _Movie:
    container: ClassVar[str]
    muxing: ClassVar[dict[str, str]] = {}
    streaming: ClassVar[dict[str, str]]  # muxing that leaves the file playable at every moment
    video: ClassVar[tuple[str, dict[str, str]]]
    audio: ClassVar[tuple[str, dict[str, str]]]

    def __init__(self, path: Path, fps: Fraction, real_time: bool) -> None:
        muxing = self.streaming | _UNBUFFERED if real_time else self.muxing
        self._file = av.open(str(path), "w", self.container, container_options=muxing)
        codec, encoding = self.video
        self._video = cast(av.VideoStream, self._file.add_stream(codec, fps, encoding))
        self._video.pix_fmt = "yuv420p"
        context = self._video.codec_context
        tag_colours(context)
        context.thread_type, context.thread_count = "FRAME", ENCODER_THREADS
        codec, encoding = self.audio
        self._audio = cast(av.AudioStream, self._file.add_stream(codec, _AUDIO_RATE, encoding))
        self._audio.layout = "mono"
        self._audio.bit_rate = 96_000
        self._colours = ColourConverter()
        self._fps = fps
        self._first: int | None = None
        self._samples = 0

    def write(self, frame: Frame) -> None:
        pixels = frame.borrow_pixels()
        if self._first is None:
            self._first = frame.index
            self._begin(pixels)
            self._file.start_encoding()  # this opens the file, which may be renamed from now on
        self._file.mux(self._encode(pixels, frame.index - self._first))
        if len(frame.audio):
            sound = audio_frame((frame.audio + frame.user_audio).clip(-1, 1), frame.rate)
            sound.pts, sound.time_base = self._samples, Fraction(1, frame.rate)
            self._samples += sound.samples
            self._file.mux(self._audio.encode(sound))

    def finish(self) -> None:
        for stream in (self._video, self._audio):
            self._file.mux(stream.encode(None))

    def close(self) -> None:
        self._file.close()

    def _begin(self, pixels: Pixels) -> None:
        self._video.height, self._video.width, _ = pixels.shape

    def _encode(self, pixels: Pixels, index: int) -> list["av.Packet[av.VideoStream]"]:
        picture = self._colours.convert(pixels)
        picture.pts = index
        return self._video.encode(picture)


class Mp4(_Movie):
    container = "mp4"
    muxing: ClassVar = {"movflags": "+faststart"}
    streaming: ClassVar = {"movflags": "+delay_moov+default_base_moof", "frag_duration": "500000"}
    # A face against a still background gains little from the frames that a long look-ahead holds.
    video = (
        "libx264",
        {"preset": "veryfast", "crf": "19", "x264-params": "rc-lookahead=4:sync-lookahead=0"},
    )
    audio = ("aac", {"aac_coder": "fast"})

    def _begin(self, pixels: Pixels) -> None:
        height, width, _ = pixels.shape
        if width % 2 or height % 2:
            even = f"{width + width % 2}x{height + height % 2}"
            raise AvatarError(f"MP4 needs an even width and height. Use the size {even}.")
        if pixels[0, 0, 3] < 255:
            raise AvatarError("MP4 cannot be transparent. Write .webm, or use a solid background.")
        super()._begin(pixels)


def defragment(source: Path, target: Path) -> None:
    """Copy a streamed MP4 into an ordinary one, which every editor opens."""
    with (
        av.open(str(source)) as fragments,
        av.open(str(target), "w", Mp4.container, container_options=Mp4.muxing) as whole,
    ):
        streams = [whole.add_stream_from_template(stream) for stream in fragments.streams]
        for packet in fragments.demux():
            if packet.size:
                packet.stream = streams[packet.stream.index]
                whole.mux(packet)


class WebM(_Movie):
    """Alpha is a second, lossless VP9 stream. FFmpeg's own is lossy, and tints empty pixels."""

    container = "webm"
    streaming: ClassVar = {"cluster_time_limit": "500"}
    video = ("libvpx-vp9", _VP9 | {"crf": "26", "b": "0"})
    audio = ("libopus", {"compression_level": "5"})

    def _begin(self, pixels: Pixels) -> None:
        super()._begin(pixels)
        self._is_opaque = pixels[..., 3].min() == 255
        if self._is_opaque:
            return
        self._video.metadata["alpha_mode"] = "1"
        self._alpha = alpha = av.CodecContext.create("libvpx-vp9", "w")
        alpha.options, alpha.thread_count = _VP9 | {"lossless": "1"}, ENCODER_THREADS
        alpha.height, alpha.width, _ = pixels.shape
        alpha.pix_fmt, alpha.time_base = "yuv420p", 1 / self._fps
        self._mask = av.VideoFrame(alpha.width, alpha.height, "yuv420p")
        for plane in self._mask.planes:
            plane.update(b"\x80" * plane.buffer_size)

    def _encode(self, pixels: Pixels, index: int) -> list["av.Packet[av.VideoStream]"]:
        if self._is_opaque:
            return super()._encode(pixels, index)
        (packet,), mask = super()._encode(pixels, index), self._mask
        luma = np.frombuffer(cast(bytes, mask.planes[0]), np.uint8).reshape(mask.height, -1)
        luma[:, : mask.width] = pixels[..., 3]
        mask.pts, mask.pict_type = index, PictureType.I if packet.is_keyframe else PictureType.NONE
        addition = _ALPHA_ID + bytes(self._alpha.encode(mask)[0])
        side_data = PacketSideData(_BLOCK_ADDITIONAL, len(addition))  # type: ignore[call-arg]
        side_data.update(addition)
        packet.set_sidedata(side_data)
        return [packet]


class Gif:
    """One palette serves throughout, so that each frame stores only what changed."""

    def __init__(self, path: Path, fps: Fraction, real_time: bool) -> None:
        self._file = av.open(str(path), "w", "gif", container_options=_UNBUFFERED)
        rate = min(fps, _GIF_MAX_FPS)
        self._stream = self._file.add_stream("gif", rate)
        self._stream.pix_fmt = "pal8"
        self._tick, self._slots_per_frame = 1 / rate, rate / fps
        self._graph: av.filter.Graph | None = None
        self._slot = -1

    def write(self, frame: Frame) -> None:
        slot = int(frame.index * self._slots_per_frame)
        if slot == self._slot:
            return
        self._slot = slot
        if self._graph is None:
            self._graph = self._begin(frame)
            self._file.start_encoding()
        picture = self._picture(frame.borrow_pixels(), slot - self._first)
        self._encode(picture.reformat(self._stream.width, self._stream.height))

    def finish(self) -> None:
        self._encode(None)
        self._file.mux(self._stream.encode(None))

    def close(self) -> None:
        self._file.close()

    def _begin(self, frame: Frame) -> av.filter.Graph:
        # The palette must hold the colours of teeth, tongue and blush, which rest does not show.
        smile = {
            f"{n}{side}": 1.0 for n in ("mouthSmile", "cheekSquint") for side in ("Left", "Right")
        }
        poses = [replace(frame.pose, visemes={v: 1.0}, blendshapes=smile) for v in ("aa", "E")]
        sample = np.vstack([frame.draw(pose).copy() for pose in (*poses, frame.pose)])
        height, width = len(sample) // 3, sample.shape[1]
        self._first, self._stream.height, self._stream.width = self._slot, height, width

        graph = av.filter.Graph()
        graph.threads = 1
        self._pictures, samples = (
            graph.add_buffer(
                width=width, height=rows, format=av.VideoFormat("rgba"), time_base=self._tick
            )
            for rows in (height, len(sample))
        )
        palette, indexer = graph.add("palettegen"), graph.add("paletteuse", "dither=none")
        samples.link_to(palette)
        self._pictures.link_to(indexer, 0, 0)
        palette.link_to(indexer, 0, 1)
        indexer.link_to(graph.add("buffersink"))
        graph.configure()
        samples.push(self._picture(sample, 0))
        samples.push(None)
        return graph

    def _picture(self, pixels: Pixels, index: int) -> av.VideoFrame:
        picture = av.VideoFrame.from_numpy_buffer(pixels.copy(), format="rgba")
        picture.pts, picture.time_base = index, self._tick
        return picture

    def _encode(self, picture: av.VideoFrame | None) -> None:
        assert self._graph is not None
        self._pictures.push(picture)
        with suppress(av.BlockingIOError, av.EOFError):  # the graph has no more for now
            while True:
                indexed = cast(av.VideoFrame, self._graph.pull())
                self._file.mux(self._stream.encode(indexed))
