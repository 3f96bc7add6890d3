"""A visitor to `avatar serve` that is not a browser. It stays on loopback."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress
from urllib.parse import quote

import httpx2
from aiortc import RTCSessionDescription
from websockets import ConnectionClosed
from websockets.asyncio.client import connect as open_socket

from avatar.rtc.peer import Peer
from avatar.rtc.voice import OPUS_RATE, VoiceTrack


class Refused(Exception):
    pass


class Viewer:
    """`voice` and `picture` are its receivers. It answers pings until `reading` is cancelled."""

    def __init__(self, microphone=None):
        self.peer = Peer(loopback=True)
        self.microphone = microphone or VoiceTrack(OPUS_RATE)
        self.voice = self.peer.add_voice(self.microphone).receiver
        self.picture = self.peer.addTransceiver("video", "recvonly").receiver
        self._messages = asyncio.Queue()

    @asynccontextmanager
    async def dial(self, url, *, connect=True, headers=None, **hello):
        token = {"Avatar-Token": quote(hello.get("token", ""))}
        async with httpx2.AsyncClient(trust_env=False, verify=False, headers=headers) as http:
            about = await http.get(f"{url}about", headers=token)
        hello = {"revision": about.json()["revision"] if about.is_success else ""} | hello
        address = f"ws{url.removeprefix('http')}call"
        try:
            await self.peer.setLocalDescription(await self.peer.createOffer())
            async with open_socket(address, proxy=None, additional_headers=headers) as self.socket:
                await self.socket.send(json.dumps({"sdp": self.peer.localDescription.sdp} | hello))
                self.reading = asyncio.create_task(self._read())
                self.answer = await self.told("answer", "ended")
                if self.answer["type"] == "ended":
                    raise Refused(self.answer["reason"])
                if connect:
                    answer = RTCSessionDescription(self.answer["sdp"], "answer")
                    await self.peer.setRemoteDescription(answer)
                yield self
        finally:
            await self.peer.close()

    async def told(self, *kinds):
        """The next message of one of these types."""
        while (message := await self._messages.get())["type"] not in kinds:
            pass
        return message

    async def _read(self):
        with suppress(ConnectionClosed):
            async for text in self.socket:
                if (message := json.loads(text))["type"] == "ping":
                    with suppress(ConnectionClosed):
                        await self.socket.send("pong")
                else:
                    self._messages.put_nowait(message)
