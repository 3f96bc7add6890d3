"""The stand-in's ends of the three connections, with the network's faults."""

import asyncio
import base64
import json
import random
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from aiortc import RTCDataChannel, RTCSessionDescription
from starlette.websockets import WebSocket, WebSocketDisconnect

from avatar.agents.gpt_live.settings import RATE, Json
from avatar.base.audio import to_pcm16
from avatar.events import Samples
from avatar.live.standin.behaviour import Behaviour
from avatar.rtc.internals import Send, intercept_rtp
from avatar.rtc.peer import Peer
from avatar.rtc.voice import OPUS_RATE, VoiceTrack, receive_voice

_CHUNK = RATE // 10  # on a WebSocket


class Connection:
    """Events keep their order, however late they are."""

    kind = ""

    def __init__(self, behaviour: Behaviour) -> None:
        self.stalled_until = 0.0
        self._behaviour, self._random = behaviour, random.Random(behaviour.seed)
        self._outbox: asyncio.Queue[tuple[float, str | None]] = asyncio.Queue()
        self.done = asyncio.create_task(self._deliver())

    def send(self, message: str | None) -> None:
        """None closes the connection, once all before it has gone."""
        self._outbox.put_nowait((time.monotonic() + self._delay(), message))

    def send_sound(self, samples: Samples, start: float) -> None:
        raise NotImplementedError

    async def cut(self) -> None:
        raise NotImplementedError

    async def _write(self, message: str) -> None:
        raise NotImplementedError

    async def _finish(self) -> None:
        raise NotImplementedError

    def _delay(self) -> float:
        stall = self.stalled_until - time.monotonic()
        # Just short of the whole stall, so that packets leave in order, as from a router's queue.
        return max(0.95 * stall, self._random.uniform(0, self._behaviour.jitter_s))

    async def _deliver(self) -> None:
        with suppress(ConnectionError):
            while True:
                due, message = await self._outbox.get()
                if due > time.monotonic():
                    await asyncio.sleep(due - time.monotonic())
                if message is None:
                    break
                await self._write(message)
        await self._finish()


class SocketConnection(Connection):
    def __init__(self, behaviour: Behaviour, socket: WebSocket, kind: str) -> None:
        super().__init__(behaviour)
        self.kind, self._socket, self._cut = kind, socket, asyncio.Future[Any]()
        self._chunk: list[Samples] = []

    def send_sound(self, samples: Samples, start: float) -> None:
        self._chunk.append(samples)
        if (count := sum(map(len, self._chunk))) >= _CHUNK:
            event: Json = {"type": "session.output_audio.delta"}
            event["delta"], self._chunk = encoded(np.concatenate(self._chunk)), []
            if self.kind == "sideband":
                end_ms = round((start + len(samples) / RATE) * 1000)
                event |= {"start_ms": end_ms - count * 1000 // RATE, "end_ms": end_ms}
            self.send(json.dumps(event))

    async def cut(self) -> None:
        """`receive` then ends its endpoint, and the server drops it with no closing handshake."""
        self._cut.cancel()
        self.done.cancel()

    async def receive(self) -> str | bytes | None:
        """None once the connection is closed or cut."""
        receiving = asyncio.ensure_future(self._socket.receive())
        await asyncio.wait([receiving, self._cut], return_when=asyncio.FIRST_COMPLETED)
        if receiving.cancel():
            return None
        message: Json = dict(receiving.result())
        return message.get("text", message.get("bytes"))

    async def _write(self, message: str) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):  # the second, once it has closed
            await self._socket.send_text(message)

    async def _finish(self) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):
            await self._socket.close()


class RtcConnection(Connection):
    kind = "webrtc"

    def __init__(self, behaviour: Behaviour) -> None:
        super().__init__(behaviour)
        self.peer, self._track = Peer(loopback=True), VoiceTrack(RATE)
        self._voice = self.peer.add_voice(self._track)
        self._channel: RTCDataChannel | None = None
        self._late: set[asyncio.Task[None]] = set()

    async def answer(self, offer: str, on_open: Callable[[RTCDataChannel], None]) -> str:
        def opened(channel: RTCDataChannel) -> None:
            if channel.label == "oai-events":
                self._channel = channel
                on_open(channel)

        self.peer.on("datachannel", opened)
        await self.peer.setRemoteDescription(RTCSessionDescription(offer, "offer"))
        await self.peer.setLocalDescription()
        intercept_rtp(self._voice.sender.transport, self._send_badly)
        answer = self.peer.localDescription.sdp
        if not self._behaviour.udp:  # nothing is left listening at the answer's address
            await self.peer.close()
        return answer

    async def listen(self, hear: Callable[[Samples, int], None]) -> None:
        async for samples, _ in receive_voice(self._voice.receiver):
            hear(samples, OPUS_RATE)

    def send_sound(self, samples: Samples, start: float) -> None:
        self._track.push(samples)

    async def cut(self) -> None:
        await self.peer.close()

    async def _write(self, message: str) -> None:
        if self._channel and self._channel.readyState == "open":
            with suppress(ValueError):  # too large for a data channel
                self._channel.send(message)

    async def _finish(self) -> None:
        for _ in range(50):  # the last events need time to cross
            if not self._channel or self._channel.readyState != "open":
                break
            await asyncio.sleep(0.02)
        await self.peer.close()

    async def _send_badly(self, send: Send, packet: bytes) -> None:
        """Lose and delay packets on their way out, as a network would."""
        if self._random.random() >= self._behaviour.packet_loss:
            self._late.add(task := asyncio.create_task(_send_late(send, packet, self._delay())))
            task.add_done_callback(self._late.discard)


async def _send_late(send: Send, packet: bytes, delay: float) -> None:
    await asyncio.sleep(delay)
    with suppress(ConnectionError):
        await send(packet)


def encoded(samples: Samples) -> str:
    return base64.b64encode(to_pcm16(samples).tobytes()).decode()
