"""The WebRTC transport: Opus both ways, and events on a data channel."""

import asyncio
import json
import logging
from contextlib import suppress
from typing import Any

import openai
from aiortc import RTCSessionDescription
from aiortc.exceptions import OperationError

from avatar.agents.gpt_live.errors import WebRtcBlocked
from avatar.agents.gpt_live.session import Session
from avatar.agents.gpt_live.settings import RATE, Json
from avatar.agents.gpt_live.transports import Listener, Sideband
from avatar.base.pcm import PcmDecoder
from avatar.errors import AvatarError
from avatar.rtc.peer import Peer, is_loopback
from avatar.rtc.voice import OPUS_RATE, VoiceTrack, receive_voice

log = logging.getLogger(__name__)

_DEAD_S = 12.0  # of total silence: two consent checks have then gone unanswered
_CREATION_S = 15.0
_CONNECT_S = 4.0  # ICE and DTLS take about four round trips
_PREPAID_S = 15.0
_CLOSE_TIMEOUT_S = 3.0


class WebRtcTransport:
    def __init__(self, client: openai.AsyncOpenAI, config: Json) -> None:
        self.prepaid_s = 0.0
        self._client = client
        self._config: Any = config
        self._peer = Peer(loopback=is_loopback(client.base_url.host))
        self._track, self._decoder = VoiceTrack(RATE), PcmDecoder(refuses_files=False)
        self._receiver = self._peer.add_voice(self._track).receiver
        self._channel = self._peer.createDataChannel("oai-events")
        self._creation: asyncio.Task[Any] | None = None
        self._tasks: list[asyncio.Task[None]] = []

    async def open(self, listener: Listener) -> None:
        settled = asyncio.Event()

        def watch() -> None:
            if self._peer.connectionState in ("failed", "closed"):
                listener.on_lost()
            if self._peer.connectionState not in ("new", "connecting"):
                settled.set()

        self._peer.on("connectionstatechange", watch)
        self._channel.on("message", listener.on_message)
        self._channel.on("close", listener.on_lost)
        await self._peer.setLocalDescription()
        # Each creation is billed, so it is never retried, nor abandoned before its id is known.
        self._creation = asyncio.create_task(self._create())
        created = await asyncio.shield(self._creation)
        try:
            answer = RTCSessionDescription(created.transport.sdp, "answer")
            await self._peer.setRemoteDescription(answer)
        except (AttributeError, AssertionError, TypeError, ValueError, OperationError) as error:
            raise WebRtcBlocked("The server's WebRTC answer is unusable.") from error
        with suppress(TimeoutError):
            async with asyncio.timeout(_CONNECT_S):
                await settled.wait()
        if self._peer.connectionState != "connected":
            raise WebRtcBlocked("WebRTC did not connect: UDP may be blocked.")
        self._tasks = [*map(asyncio.create_task, (self._play(listener), self._watch(listener)))]

    def send(self, event: Json) -> None:
        if self._channel.readyState == "open":
            try:
                self._channel.send(json.dumps(event))
            except ValueError as error:
                raise AvatarError(
                    f"{event['type']} is too large for WebRTC. Shorten it."
                ) from error

    def send_sound(self, pcm: bytes) -> None:
        self._track.push(self._decoder.decode(pcm))

    async def close(self, *, finished: bool) -> None:
        for task in self._tasks:
            task.cancel()
        if self._creation and not finished:
            with suppress(AvatarError, openai.OpenAIError, AttributeError, ValueError):
                await self._close_orphan((await self._creation).session.id)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._peer.close(), _CLOSE_TIMEOUT_S)

    async def _create(self) -> Any:
        created = await self._client.with_options(max_retries=0, timeout=_CREATION_S).live.create(
            session=self._config,
            transport={"type": "webrtc", "sdp": self._peer.localDescription.sdp},
        )
        self.prepaid_s = _PREPAID_S
        return created

    async def _play(self, listener: Listener) -> None:
        async for samples, position in receive_voice(self._receiver):
            listener.on_sound(samples, OPUS_RATE, position)

    async def _watch(self, listener: Listener) -> None:
        await self._peer.until_dead(_DEAD_S)
        listener.on_lost()

    async def _close_orphan(self, session_id: str) -> None:
        """The server may not know that we have gone, so it is told by another way."""
        session = Session(Sideband(self._client, session_id), self._client)
        try:
            await session.open(attached=True, timeout_s=_CLOSE_TIMEOUT_S)
        finally:
            await session.close(timeout_s=_CLOSE_TIMEOUT_S)
