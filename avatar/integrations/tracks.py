"""A face as aiortc tracks."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

import av
from aiortc import MediaStreamTrack, RTCPeerConnection, RTCRtpSender
from aiortc.mediastreams import MediaStreamError

from avatar.errors import AvatarError
from avatar.face import Face
from avatar.integrations.pacing import Pace
from avatar.outputs import Frame
from avatar.rtc.h264 import H264
from avatar.rtc.peer import VoiceTrack

log = logging.getLogger(__name__)

_OPUS_RATES = (8_000, 12_000, 16_000, 24_000, 48_000)


def check_face(face: Face) -> None:
    if face.rate not in _OPUS_RATES:
        raise AvatarError(f"WebRTC cannot carry {face.rate} Hz. Give the face rate=48000.")
    if face.size[0] % 2 or face.size[1] % 2:
        raise AvatarError("WebRTC needs an even width and height. Use a size like 512x512.")


class FaceTracks:
    """`video` and `audio`, in step. The face's time starts when the video is first read.

    `step` makes the frame that is due at a time. Give your own to feed the face just before.
    """

    def __init__(self, face: Face, step: Callable[[float], Frame] | None = None) -> None:
        check_face(face)
        self.video = _Video(face, self._start)
        self.audio = VoiceTrack(face.rate, "audio")  # a third of the CPU time of "voip"
        self.now = (pace := Pace(face)).now
        self._pace, self._step = pace, step or face.frame
        self._running: asyncio.Task[None] | None = None
        self.video.on("ended", self.stop)

    def add_to(self, connection: RTCPeerConnection) -> None:
        """Send both tracks, the video as tuned H.264 if the viewer takes it.

        Call it before either description is set. A track that is there already is left.
        """
        if not any(sender.track is self.audio for sender in connection.getSenders()):
            _prefer(connection, connection.addTrack(self.audio), "audio/opus")
        self.video.sender = connection.addTrack(self.video)
        _prefer(connection, self.video.sender, "video/H264", "video/VP8", "video/rtx")

    def stop(self) -> None:
        """End both tracks. Closing the connection does it too. The face is yours to close."""
        if self._running:
            self._running.cancel()
        self.video.stop()
        self.audio.stop()

    def _start(self) -> None:
        self._running = self._running or asyncio.create_task(self._run())

    async def _run(self) -> None:
        try:
            async for now in self._pace:
                frame = self._step(now)
                self.audio.push(frame.audio)
                self.video.offer(frame)
        except Exception:
            log.exception("The face's tracks stopped.")
            self.stop()


def _prefer(connection: RTCPeerConnection, sender: RTCRtpSender, *kinds: str) -> None:
    known = RTCRtpSender.getCapabilities(sender.kind).codecs
    transceiver = next(t for t in connection.getTransceivers() if t.sender is sender)
    transceiver.setCodecPreferences([c for kind in kinds for c in known if c.mimeType == kind])


class _Video(MediaStreamTrack):
    """It keeps only the newest frame, and draws it when asked: a slow reader costs nothing."""

    kind = "video"

    def __init__(self, face: Face, start: Callable[[], None]) -> None:
        super().__init__()
        self.sender: Any = None
        self._start, self._fps = start, face.fps
        self._h264 = H264(face.fps)
        self._newest: Frame | None = None
        self._offered = asyncio.Event()

    def offer(self, frame: Frame | None) -> None:
        self._newest = frame
        self._offered.set()

    def stop(self) -> None:
        self.offer(None)
        super().stop()

    async def recv(self) -> "av.VideoFrame | av.Packet[Any]":
        if self.readyState == "live":
            self._start()
            await self._offered.wait()
        if (frame := self._newest) is None:
            raise MediaStreamError
        self._offered.clear()
        # aiortc shows a viewer's wishes only to its own encoder, which costs six times as much.
        sender = self.sender
        if sender and sender._RTCRtpSender__codec.name == "H264":
            keyframe = sender._RTCRtpSender__force_keyframe
            sender._RTCRtpSender__force_keyframe = False
            bitrate = sender._RTCRtpSender__target_bitrate
            pixels = frame.borrow_pixels()
            return self._h264.encode(pixels, frame.index, keyframe=keyframe, bitrate=bitrate)
        picture = av.VideoFrame.from_numpy_buffer(frame.pixels, format="rgba")
        picture.pts, picture.time_base = frame.index, 1 / self._fps
        return picture
