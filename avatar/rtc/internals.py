"""All that reaches inside aiortc and aioice. It is why their versions are pinned."""

import asyncio
import errno
import itertools
import random
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

import av
from aioice import Candidate, ice, stun, turn
from aioice.candidate import candidate_foundation, candidate_priority

Send = Callable[[bytes], Awaitable[None]]

_GATHERING_S = 2  # the longest wait for a STUN or TURN server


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


def control_gathering(dtls: Any, loopback: bool, ports: range | None, public: str | None) -> None:
    """Choose the addresses and ports to bind. aioice takes any port, on all but loopback."""
    connection = dtls.transport._connection
    gather_relayed = partial(type(connection).get_component_candidates, connection)

    async def gather(component: int, addresses: list[str]) -> list[Candidate]:
        hosts = ["127.0.0.1"] if loopback else addresses
        bound = [p for host in hosts if (p := await _bind(connection, component, host, ports))]
        ipv4 = [p for p in bound if ":" not in p.local_candidate.host]
        asking = [_reflexive(p, connection.stun_server, public) for p in ipv4]
        found = await asyncio.gather(gather_relayed(component, [], _GATHERING_S), *asking)
        return [p.local_candidate for p in bound] + [c for some in found for c in some]

    async def get_event() -> object:
        """With no socket to close, it can close before aiortc listens, which then spins on None."""
        return await type(connection).get_event(connection) or ice.ConnectionClosed()

    connection.get_component_candidates, connection.get_event = gather, get_event


async def _bind(connection: Any, component: int, host: str, ports: range | None) -> Any:
    if (bound := _udp_socket(host, ports or range(1))) is None:
        return None
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, turn.UDP_SOCKET_BUFFER_SIZE)
    protocol = ice.StunProtocol(connection)
    protocol.local_candidate = _candidate("host", component, host, bound.getsockname()[1])
    await asyncio.get_running_loop().create_datagram_endpoint(lambda: protocol, sock=bound)
    connection._protocols.append(protocol)
    return protocol


def _udp_socket(host: str, ports: range) -> socket.socket | None:
    """Bound here, since uvloop hides why a bind failed."""
    udp = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
    first = random.randrange(len(ports))  # so that a call's late packets seldom reach the next
    for port in itertools.chain(ports[first:], ports[:first]):
        try:
            udp.bind((host, port))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                break
        else:
            return udp
    udp.close()
    return None


async def _reflexive(protocol: Any, stun_server: Any, public: str | None) -> list[Candidate]:
    own = protocol.local_candidate
    if public:
        related = {"related_address": own.host, "related_port": own.port}
        return [_candidate("srflx", own.component, public, own.port, **related)]
    if stun_server:
        with suppress(OSError, KeyError, stun.TransactionError):
            async with asyncio.timeout(_GATHERING_S):
                return [(await ice.server_reflexive_candidate(protocol, stun_server))[0]]
    return []


def _candidate(kind: str, component: int, host: str, port: int, **related: Any) -> Candidate:
    return Candidate(
        foundation=candidate_foundation(kind, "udp", host),
        priority=candidate_priority(component, kind),
        component=component,
        transport="udp",
        host=host,
        port=port,
        type=kind,
        **related,
    )


def packets_received(dtls: Any) -> int:
    pairs = dtls.transport._connection.get_statistics()
    return sum(p.packets_received + p.responses_received for p in pairs if p.selected)


def intercept_rtp(dtls: Any, handler: Callable[[Send, bytes], Awaitable[None]]) -> None:
    dtls._send_rtp = partial(handler, dtls._send_rtp)
