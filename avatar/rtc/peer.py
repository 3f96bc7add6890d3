"""A peer connection that uses only the addresses, ports and ICE servers that it is given."""

import asyncio
import ipaddress
import re
from collections.abc import Sequence

import aiortc
from aiortc import RTCPeerConnection, RTCRtpSender, RTCSessionDescription

from avatar.rtc import internals
from avatar.rtc.voice import OPUS_RATE, JitterBuffer

_MDNS_CANDIDATES = re.compile(r"^a=candidate:.* \S+\.local .*\n", re.MULTILINE)
_WATCH_STEPS = 12


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def prefer_codecs(connection: RTCPeerConnection, sender: RTCRtpSender, *kinds: str) -> None:
    known = RTCRtpSender.getCapabilities(sender.kind).codecs
    transceiver = next(t for t in connection.getTransceivers() if t.sender is sender)
    transceiver.setCodecPreferences([c for kind in kinds for c in known if c.mimeType == kind])


class Peer(RTCPeerConnection):
    """With `loopback`, it binds 127.0.0.1 alone. It asks no STUN server unless given one."""

    def __init__(
        self,
        *,
        loopback: bool,
        ice_servers: Sequence[aiortc.RTCIceServer] = (),
        udp_ports: range | None = None,
        public_address: str | None = None,
    ) -> None:
        super().__init__(aiortc.RTCConfiguration(iceServers=list(ice_servers)))
        self._loopback, self._ports, self._public = loopback, udp_ports, public_address

    @property
    def local_candidates(self) -> list[aiortc.RTCIceCandidate]:
        return self.getSenders()[0].transport.transport.iceGatherer.getLocalCandidates()

    def add_voice(self, track: aiortc.MediaStreamTrack) -> aiortc.RTCRtpTransceiver:
        """Send and receive Opus. Call it before either description is set."""
        transceiver = self.addTransceiver(track, "sendrecv")
        prefer_codecs(self, transceiver.sender, "audio/opus")
        internals.replace_audio_decoding(transceiver.receiver, JitterBuffer(), OPUS_RATE)
        return transceiver

    async def until_dead(self, silence_s: float) -> None:
        """Return once nothing has come for so long. aiortc itself takes 40 s to notice.

        Even a peer with nothing to say answers the consent check that goes out every 5 s.
        """
        last, quiet_steps = 0, 0
        while quiet_steps < _WATCH_STEPS:  # counted, so that our own stall is not taken for theirs
            await asyncio.sleep(silence_s / _WATCH_STEPS)
            count = internals.packets_received(self.getSenders()[0].transport)
            last, quiet_steps = count, quiet_steps + 1 if count and count == last else 0

    async def setLocalDescription(
        self, sessionDescription: RTCSessionDescription | None = None
    ) -> None:
        for user in filter(None, (*self.getSenders(), self.sctp)):
            internals.control_gathering(user.transport, self._loopback, self._ports, self._public)
        await super().setLocalDescription(sessionDescription)

    async def setRemoteDescription(self, sessionDescription: RTCSessionDescription) -> None:
        sdp = sessionDescription.sdp
        if self._loopback:  # resolving these would send multicast to the local network
            sdp = _MDNS_CANDIDATES.sub("", sdp)
        await super().setRemoteDescription(RTCSessionDescription(sdp, sessionDescription.type))
