"""All that reaches inside aiortc and aioice. It is why their versions are pinned."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

import av

Send = Callable[[bytes], Awaitable[None]]


def replace_audio_decoding(receiver: Any, jitter_buffer: object, rate: int) -> None:
    """Straight to mono floats. Passing each packet to aiortc's thread costs more than decoding."""
    codec = av.CodecContext.create("libopus", "r")
    codec.layout, codec.sample_rate, codec.options = "mono", rate, {"request_sample_fmt": "flt"}

    async def decode(_: object, ssrc: int, frames: list[Any], pli_flag: bool) -> None:
        for frame in frames:
            packet = av.Packet(frame.data)
            packet.pts = receiver._RTCRtpReceiver__timestamp_mapper.map(frame.timestamp)
            with suppress(av.FFmpegError):
                for sound in codec.decode(packet):
                    receiver.track._queue.put_nowait(sound)

    receiver._RTCRtpReceiver__jitter_buffer, receiver._handle_encoded_frames = jitter_buffer, decode


def take_h264_feedback(sender: Any) -> dict[str, Any] | None:
    """Keyframe requests and bitrate estimates, which aiortc gives only to its own encoder."""
    if sender._RTCRtpSender__codec.name != "H264":
        return None
    keyframe, sender._RTCRtpSender__force_keyframe = sender._RTCRtpSender__force_keyframe, False
    return {"keyframe": keyframe, "bitrate": sender._RTCRtpSender__target_bitrate}


def bind_loopback(dtls: Any) -> None:
    gather = (ice := dtls.transport._connection).get_component_candidates
    ice.get_component_candidates = lambda component, addresses: gather(component, ["127.0.0.1"])


def packets_received(dtls: Any) -> int:
    pairs = dtls.transport._connection.get_statistics()
    return sum(p.packets_received + p.responses_received for p in pairs if p.selected)


def intercept_rtp(dtls: Any, handler: Callable[[Send, bytes], Awaitable[None]]) -> None:
    dtls._send_rtp = partial(handler, dtls._send_rtp)
