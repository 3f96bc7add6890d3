"""One visitor: a face, a WebRTC connection and a conversation, for as long as they stay."""

import asyncio
import logging
import re
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from aiortc import RTCRtpReceiver, RTCSessionDescription

from avatar.agents.channel import Agent as AnyAgent
from avatar.agents.channel import Channel
from avatar.agents.gpt_live.call import Call
from avatar.agents.gpt_live.settings import Settings
from avatar.engine.reactions.reconciler import Words
from avatar.errors import AvatarError
from avatar.face import Face
from avatar.integrations.tracks import FaceTracks
from avatar.outputs import Frame
from avatar.rtc.peer import Peer
from avatar.rtc.voice import OPUS_RATE, receive_voice
from avatar.sources.demo import demo

if TYPE_CHECKING:
    from openai import AsyncOpenAI

log = logging.getLogger(__name__)

CONNECT_S = 15.0
_IN_TRANSIT_S = 1.0  # after the last sound, for it to reach the visitor
_FAILED = "The call could not go on. The server's log says why."

# The browser's checks tell us its address. So we never send to one that a visitor merely names.
_CANDIDATES = re.compile(r"^a=(candidate:|end-of-candidates).*\n?", re.MULTILINE)


@dataclass(frozen=True)
class Agent:
    """GPT-Live as the agent. `client` holds the key, and is shared by all calls."""

    client: "AsyncOpenAI"
    settings: Settings = field(default_factory=lambda: Settings(transport="websocket"))

    async def __call__(self, channel: Channel) -> None:
        call = Call(self.settings, client=self.client, channel=channel)
        try:
            await call.run()
        finally:
            log.info("A call ended after %s.", call.usage)


class WebCall:
    """With no `agent`, it plays the demo. `tell` takes messages for the page, and never waits."""

    def __init__(
        self,
        face: Face,
        agent: AnyAgent | None,
        tell: Callable[[dict[str, Any]], None],
    ) -> None:
        self._face, self._agent, self._tell = face, agent, tell
        self._tracks = FaceTracks(face, on_frame=self._on_frame)
        self._channel = Channel(self._tracks.now, None, face.vocabulary, face.decider)
        self._status: str | None = None
        self._farewell: asyncio.Future[dict[str, Any]] = asyncio.Future()

    def end(self, reason: str = "", *, failed: bool = False) -> None:
        if not self._farewell.done():
            self._farewell.set_result({"type": "error" if failed else "ended", "text": reason})

    async def run(self, offer: str, *, loopback: bool) -> None:
        """Until it is ended. The paid call opens only once sound and picture can flow."""
        peer, connected = Peer(loopback=loopback), asyncio.Event()
        loop = asyncio.get_running_loop()

        @peer.on("connectionstatechange")
        def follow() -> None:
            if peer.connectionState == "connected":
                connected.set()
            elif peer.connectionState in ("failed", "closed"):
                self.end("The connection was lost.", failed=True)

        self._tracks.video.on("ended", self._on_ended)
        async with AsyncExitStack() as stack:
            stack.push_async_callback(peer.close)
            microphone = peer.add_voice(self._tracks.audio).receiver
            self._tracks.add_to(peer)
            peer.getTransceivers()[-1].direction = "sendonly"
            self._tell({"type": "answer", "sdp": await _answer(peer, offer)})
            patience = loop.call_later(
                CONNECT_S, lambda: self.end("The video could not connect.", failed=True)
            )
            stack.callback(patience.cancel)
            waiting: asyncio.Future[Any] = asyncio.ensure_future(connected.wait())
            stack.callback(waiting.cancel)
            await asyncio.wait([waiting, self._farewell], return_when=asyncio.FIRST_COMPLETED)
            if not self._farewell.done():
                patience.cancel()
                if self._agent:
                    await stack.enter_async_context(self._channel.running(self._agent))
                self._tracks.stage.source = self._channel if self._agent else demo()
                stack.callback(asyncio.create_task(self._listen(microphone)).cancel)
            stack.callback(self._tracks.stop)
            self._tell(await self._farewell)

    async def _listen(self, microphone: RTCRtpReceiver) -> None:
        if microphone.track:
            async for samples, _ in receive_voice(microphone):
                if self._agent:
                    self._channel.hear(samples, OPUS_RATE)

    def _on_frame(self, frame: Frame) -> Frame:
        if self._tracks.stage.source and self._channel.status != self._status:
            self._status = self._channel.status
            self._tell({"type": "status", "text": self._status})
        for note in frame.notes:
            if isinstance(note, Words):
                self._tell({"type": "words", "direction": note.direction, "text": note.text})
        if self._agent is None:  # the demo's user is heard too
            return replace(frame, audio=(frame.audio + frame.user_audio).clip(-1, 1))
        return frame

    def _on_ended(self) -> None:
        if self._tracks.stage.ended:
            asyncio.get_running_loop().call_later(_IN_TRANSIT_S, self.end)
        else:  # what an agent says about its owner's key or bill is not for visitors
            self.end(_FAILED, failed=True)


async def _answer(peer: Peer, offer: str) -> str:
    if sorted(re.findall(r"^m=(\w*)", offer, re.MULTILINE)) != ["audio", "video"]:
        raise AvatarError("An offer needs one audio section and one video section.")
    try:
        await peer.setRemoteDescription(RTCSessionDescription(_CANDIDATES.sub("", offer), "offer"))
        await peer.setLocalDescription(await peer.createAnswer())
    except Exception as error:  # aiortc's parser raises whatever it trips on
        raise AvatarError("This browser's WebRTC offer cannot be used. Try another.") from error
    return peer.localDescription.sdp
