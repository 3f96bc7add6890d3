"""Video for one viewer, as H.264 tuned for a drawn face: a sixth of the cost of aiortc's own."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import av
from aiortc import MediaStreamError, MediaStreamTrack, RTCRtpSender
from av.video.frame import PictureType

from avatar.outputs import Frame
from avatar.outputs.latest import LatestFrame
from avatar.outputs.video import ColourConverter, tag_colours
from avatar.rigs import Pixels
from avatar.rtc.internals import take_h264_feedback

# The quickest preset, plus the two tools that pay on a drawn face. Its slow drift needs motion
# finer than a pixel, which halves the bits; its flat colours need deblocking.
_OPTIONS = {
    "preset": "ultrafast",
    "tune": "zerolatency",
    "profile": "baseline",
    "crf": "28",
    "forced-idr": "1",
    "x264-params": "subme=1:deblock=1",
}
_KEYFRAME_S = 30  # viewers send a keyframe request when they need one
_BITS_PER_PIXEL = 0.15  # the most that the picture can use
_MIN_BITRATE = 200_000
_BUFFER_S = 0.4
# Changing the ceiling restarts the encoder, so the bitrate estimate may wander this far first.
_LEEWAY = (0.7, 1.3)
_QUICK_S = 0.01  # half a packet of sound, which no viewer's jitter buffer notices


class H264:
    def __init__(self, fps: Fraction) -> None:
        self._fps, self._ceiling = fps, 0.0
        self._colours = ColourConverter(interpolation="POINT")  # a third quicker, for 0.2 dB
        self._codec: av.VideoCodecContext | None = None

    def encode(
        self, pixels: Pixels, index: int, *, keyframe: bool, bitrate: int | None
    ) -> "av.Packet[Any]":
        """`bitrate` is the viewer's latest estimate, if it has sent one."""
        picture = self._colours.convert(pixels)
        size = picture.width, picture.height
        most = max(_MIN_BITRATE, float(size[0] * size[1] * self._fps) * _BITS_PER_PIXEL)
        ceiling = min(most, max(_MIN_BITRATE, bitrate or most))
        if (
            self._codec is None
            or (self._codec.width, self._codec.height) != size
            or not _LEEWAY[0] < ceiling / self._ceiling < _LEEWAY[1]
        ):
            self._codec, self._ceiling = self._open(size, ceiling), ceiling
        picture.pts = index
        picture.pict_type = PictureType.I if keyframe else PictureType.NONE
        [packet] = self._codec.encode(picture)
        return packet

    def _open(self, size: tuple[int, int], ceiling: float) -> av.VideoCodecContext:
        codec = av.CodecContext.create("libx264", "w")
        (codec.width, codec.height), codec.pix_fmt = size, "yuv420p"
        codec.framerate, codec.time_base = self._fps, 1 / self._fps
        codec.gop_size, codec.thread_count = round(_KEYFRAME_S * self._fps), 1
        limits = {"maxrate": ceiling, "bufsize": ceiling * _BUFFER_S}
        codec.options = _OPTIONS | {name: str(round(bits)) for name, bits in limits.items()}
        tag_colours(codec)
        return codec


class VideoTrack(MediaStreamTrack):
    """Sends the newest of the `frames` that are written."""

    kind = "video"

    def __init__(self, fps: Fraction, start: Callable[[], None]) -> None:
        super().__init__()
        self.sender: RTCRtpSender | None = None
        self._start, self._fps, self._h264 = start, fps, H264(fps)
        self.frames = LatestFrame(_QUICK_S)
        self.due = self.skipped = 0  # frames since the first that was sent
        self._last: int | None = None

    def stop(self) -> None:
        self.frames.close()
        super().stop()

    async def recv(self) -> "av.VideoFrame | av.Packet[Any]":
        if self.readyState == "live":
            self._start()
        if (picture := await self.frames.render(self._picture)) is None:
            raise MediaStreamError
        return picture

    def _picture(self, frame: Frame) -> "av.VideoFrame | av.Packet[Any]":
        step = 1 if self._last is None else frame.index - self._last
        self.due, self.skipped, self._last = self.due + step, self.skipped + step - 1, frame.index
        if self.sender and (feedback := take_h264_feedback(self.sender)):
            return self._h264.encode(frame.borrow_pixels(), frame.index, **feedback)
        picture = av.VideoFrame.from_numpy_buffer(frame.pixels, format="rgba")
        picture.pts, picture.time_base = frame.index, 1 / self._fps
        return picture
