"""One visitor: a face, a WebRTC connection and a conversation, for as long as they stay."""

import asyncio
import logging
import re
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from aiortc import RTCRtpReceiver, RTCSessionDescription

from avatar.agents.gpt_live.call import Call
from avatar.agents.gpt_live.settings import Settings
from avatar.deciders import DeciderName
from avatar.engine.reactions.reconciler import Words
from avatar.errors import AvatarError
from avatar.events import LOOKAHEAD_S
from avatar.face import Face
from avatar.integrations.tracks import FaceTracks
from avatar.outputs import Frame
from avatar.rtc.peer import Peer
from avatar.rtc.voice import OPUS_RATE, receive_voice
from avatar.sources import Source
from avatar.sources.demo import demo

if TYPE_CHECKING:
    from openai import AsyncOpenAI

log = logging.getLogger(__name__)

CONNECT_S = 15.0
_CLOSING_S = 1.0  # after the demo's last sound, for it to reach the visitor
_FAILED = "The call could not go on. The server's log says why."

# The browser's checks tell us its address. So we never send to one that a visitor merely names.
_CANDIDATES = re.compile(r"^a=(candidate:|end-of-candidates).*\n?", re.MULTILINE)


@dataclass(frozen=True)
class Agent:
    """Who visitors talk to. `client` holds the key, and is shared by all calls."""

    client: "AsyncOpenAI"
    settings: Settings = field(default_factory=lambda: Settings(transport="websocket"))


class WebCall:
    """With no `agent`, it plays the demo. `tell` takes messages for the page, and never waits."""

    def __init__(
        self,
        face: Face,
        agent: Agent | None,
        decider: DeciderName,
        tell: Callable[[dict[str, Any]], None],
    ) -> None:
        self._face, self._agent, self._decider, self._tell = face, agent, decider, tell
        self._tracks = FaceTracks(face, self._step)
        self._talk: Call | Source | None = None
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

        self._tracks.video.on("ended", lambda: self.end(_FAILED, failed=True))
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
                self._talk = await self._open(stack)
                stack.callback(asyncio.create_task(self._listen(microphone)).cancel)
            stack.callback(self._tracks.stop)
            self._tell(await self._farewell)

    async def _open(self, stack: AsyncExitStack) -> Call | Source:
        if self._agent is None:
            return stack.enter_context(demo())
        call = Call(
            self._agent.settings,
            client=self._agent.client,
            decider=self._decider,
            vocabulary=self._face.vocabulary,
            clock=self._tracks.now,
            lead_s=float(1 / self._face.fps),
        )
        stack.callback(lambda: log.info("A call ended after %s.", call.usage))
        return await stack.enter_async_context(call)

    async def _listen(self, microphone: RTCRtpReceiver) -> None:
        if microphone.track:
            async for samples, _ in receive_voice(microphone):
                if isinstance(self._talk, Call):
                    self._talk.hear(samples, OPUS_RATE)
                    self._face.hear(samples, OPUS_RATE)

    def _step(self, now: float) -> Frame:
        if self._talk:
            self._follow(self._talk, now)
        frame = self._face.frame(now)
        for note in frame.notes:
            if isinstance(note, Words):
                self._tell({"type": "words", "direction": note.direction, "text": note.text})
        if self._agent is None:  # the demo's user is heard too
            return replace(frame, audio=(frame.audio + frame.user_audio).clip(-1, 1))
        return frame

    def _follow(self, talk: Call | Source, now: float) -> None:
        try:
            for happening in talk.take(now + float(1 / self._face.fps) + LOOKAHEAD_S):
                self._face.feed(happening)
        except AvatarError as error:
            # What Live says about the owner's key or bill is not for visitors.
            if not self._farewell.done():
                log.warning("%s", error)
            self.end(_FAILED, failed=True)
        if isinstance(talk, Call):
            status, over = talk.status, talk.ended and not talk.error
        else:
            status, over = "", talk.ended_at is not None and now > talk.ended_at + _CLOSING_S
        if over:
            self.end()
        elif status != self._status:
            self._status = status
            self._tell({"type": "status", "text": status})


async def _answer(peer: Peer, offer: str) -> str:
    if sorted(re.findall(r"^m=(\w*)", offer, re.MULTILINE)) != ["audio", "video"]:
        raise AvatarError("An offer needs one audio section and one video section.")
    try:
        await peer.setRemoteDescription(RTCSessionDescription(_CANDIDATES.sub("", offer), "offer"))
        await peer.setLocalDescription(await peer.createAnswer())
    except Exception as error:  # aiortc's parser raises whatever it trips on
        raise AvatarError("This browser's WebRTC offer cannot be used. Try another.") from error
    return peer.localDescription.sdp
