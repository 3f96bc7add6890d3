"""A visitor to `avatar serve` that is not a browser. It stays on loopback."""

from contextlib import asynccontextmanager

import aiohttp
from aiortc import RTCSessionDescription

from avatar.rtc.peer import Peer
from avatar.rtc.voice import OPUS_RATE, VoiceTrack


class Refused(Exception):
    pass


class Viewer:
    """`voice` and `picture` are its receivers, and `socket` brings the server's messages."""

    def __init__(self, microphone=None):
        self.peer = Peer(loopback=True)
        self.microphone = microphone or VoiceTrack(OPUS_RATE)
        self.voice = self.peer.add_voice(self.microphone).receiver
        self.picture = self.peer.addTransceiver("video", "recvonly").receiver

    @asynccontextmanager
    async def dial(self, url, *, connect=True, **hello):
        try:
            await self.peer.setLocalDescription(await self.peer.createOffer())
            async with aiohttp.ClientSession() as http, http.ws_connect(f"{url}call") as socket:
                self.socket = socket
                await socket.send_json({"sdp": self.peer.localDescription.sdp} | hello)
                self.answer = await socket.receive_json()
                if self.answer["type"] != "answer":
                    raise Refused(self.answer["text"])
                if connect:
                    await self.peer.setRemoteDescription(RTCSessionDescription(**self.answer))
                yield self
        finally:
            await self.peer.close()

    async def told(self, *kinds):
        """The next message of one of these types."""
        while (message := await self.socket.receive_json())["type"] not in kinds:
            pass
        return message
