"""WebRTC, on aiortc."""

from avatar.rtc.peer import Peer

__all__ = ["Peer"]
