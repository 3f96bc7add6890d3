"""The face as a LiveKit avatar plugin."""

import asyncio
from pathlib import Path
from typing import Any

from livekit import rtc
from livekit.agents import AgentSession
from livekit.agents.voice import avatar
from livekit.agents.voice.io import TextOutput
from livekit.agents.voice.transcription import TranscriptSynchronizer

from avatar.integrations.livekit.generator import AvatarGenerator
from avatar.rigs import DEFAULT_CHARACTER


class AvatarSession(avatar.AvatarSession[Any]):
    """The agent itself publishes the video. `options` are those of `Face`, which is `self.face`."""

    def __init__(self, character: str | Path = DEFAULT_CHARACTER, **options: Any) -> None:
        super().__init__()
        self._generator = AvatarGenerator(character, **options)
        self.face = self._generator.face
        self._synchronizer: TranscriptSynchronizer | None = None
        self._closing: asyncio.Task[None] | None = None

    @property
    def avatar_identity(self) -> str:
        return self._room.local_participant.identity if self._room else ""

    @property
    def provider(self) -> str:
        return "avatar"

    async def start(self, agent_session: AgentSession[Any], room: rtc.Room) -> None:
        """It closes with the session or the job."""
        await super().start(agent_session, room)
        await self._generator.start(agent_session, room)
        # The room's own synchronizer takes no further listener once it is made, and may be off.
        synchronizer = self._synchronizer = TranscriptSynchronizer(
            next_in_chain_audio=self._generator.voice, next_in_chain_text=self._generator.words
        )
        agent_session.output.replace_audio_tail(synchronizer.audio_output)

        # A transcription output that is set before the session starts would replace the room's.
        @agent_session.on("speech_created")
        def copy_words(_: object) -> None:
            if not isinstance(room_text := agent_session.output.transcription, _Tee):
                agent_session.output.transcription = _Tee(synchronizer.text_output, room_text)

        agent_session.on("close", lambda _: self._begin_closing())

    async def aclose(self) -> None:
        await asyncio.shield(self._begin_closing())

    def _begin_closing(self) -> asyncio.Task[None]:
        self._closing = self._closing or asyncio.create_task(self._close())
        return self._closing

    async def _close(self) -> None:
        # The base class would remove the avatar's participant from the room, which is the agent.
        if room := self._room:
            room.off("connection_state_changed", self._on_connection_state_changed)
            self._room = None
        await super().aclose()
        if self._synchronizer:
            await self._synchronizer.aclose()
        await self._generator.aclose()


class _Tee(TextOutput):
    def __init__(self, copy: TextOutput, next_in_chain: TextOutput | None) -> None:
        super().__init__(label="avatar", next_in_chain=next_in_chain)
        self._outputs = [copy, next_in_chain] if next_in_chain else [copy]

    async def capture_text(self, text: str) -> None:
        for output in self._outputs:
            await output.capture_text(text)

    def flush(self) -> None:
        for output in self._outputs:
            output.flush()
