"""A LiveKit Agents `VideoGenerator`, and the wiring that runs it inside an agent's own job."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Coroutine
from pathlib import Path
from typing import Any

from livekit import rtc
from livekit.agents import AgentSession, AgentStateChangedEvent, UserInputTranscribedEvent
from livekit.agents.voice.avatar import (
    AudioSegmentEnd,
    AvatarOptions,
    AvatarRunner,
    QueueAudioOutput,
    VideoGenerator,
)
from livekit.agents.voice.io import AudioInput, TextOutput

from avatar.base.audio import Resampler, to_pcm16
from avatar.base.pcm import PcmDecoder
from avatar.events import Samples
from avatar.face import Face
from avatar.integrations.common import check_opaque, queue_speech
from avatar.integrations.interim import InterimTranscripts
from avatar.outputs import Frame
from avatar.outputs.latest import LatestFrame
from avatar.rigs import DEFAULT_CHARACTER
from avatar.stage import AsyncStage

_PIECE_S = 0.01
# Sound under way is handed over a frame early and this much more, so that a late frame leaves no
# gap in it. Much more would overfill the runner's 100 ms queue, and hold the video up.
_SPARE_S = 0.04


class AvatarGenerator(VideoGenerator):
    """Video for the agent's voice. `options` are those of `Face`, which is `self.face`."""

    def __init__(self, character: str | Path = DEFAULT_CHARACTER, **options: Any) -> None:
        defaults: dict[str, Any] = {"size": (512, 512), "rate": 24_000, "real_time": True}
        self.face = Face(character, **defaults | options)
        check_opaque(self.face)
        self.options = AvatarOptions(*self.face.size, float(self.face.fps), self.face.rate, 1)
        self.words: TextOutput = _Words(self.face)
        self._interim = InterimTranscripts(self.face)
        self._held: deque[tuple[float, rtc.AudioFrame | AudioSegmentEnd]] = deque()
        self._handing_over = asyncio.Lock()
        self._decoder, self._resampler = PcmDecoder(), Resampler(self.face.rate)
        self._runner: AvatarRunner | None = None

    async def start(self, session: AgentSession[Any], room: rtc.Room) -> None:
        """Publish the session's voice with this face, as the agent. Call before `session.start`."""
        voice = self.voice = QueueAudioOutput(sample_rate=self.face.rate, wait_playback_start=True)
        self._runner = AvatarRunner(room, audio_recv=voice, video_gen=self, options=self.options)
        await self._runner.start()
        session.output.replace_audio_tail(voice)

        @session.on("user_input_transcribed")
        def read(event: UserInputTranscribedEvent) -> None:
            self._interim.read(event.transcript, final=event.is_final)

        @session.on("agent_state_changed")
        def follow(event: AgentStateChangedEvent) -> None:
            self.face.think(event.new_state == "thinking")
            # The session has no microphone until it has started.
            if event.old_state == "initializing" and session.input.audio:
                session.input.audio = _Microphone(session.input.audio, self.face)

    async def aclose(self) -> None:
        runner, self._runner = self._runner, None
        if runner:
            await runner.aclose()
        self.face.close()

    async def push_audio(self, frame: rtc.AudioFrame | AudioSegmentEnd) -> None:
        if isinstance(frame, AudioSegmentEnd):
            self._speak(self._resampler.flush())
            self.face.flush()
            self._held.append((self.face.speaks_until, frame))
            return
        samples = self._decoder.decode(frame.data, frame.num_channels)
        self._speak(self._resampler.convert(samples, frame.sample_rate))

    def clear_buffer(self) -> Coroutine[None, None, None] | None:
        self.face.interrupt()
        self._held.clear()
        self._resampler.flush()
        # The runner would count a piece that it is still taking as the start of the next reply,
        # and then never report the real one.
        return self._handed_over() if self._handing_over.locked() else None

    async def __aiter__(self) -> AsyncIterator[rtc.VideoFrame | rtc.AudioFrame | AudioSegmentEnd]:
        """Sound comes only within segments, since the runner counts it as the agent's speech."""
        latest = LatestFrame()
        try:
            # The runner keeps the first picture until it has a viewer, and times the rest from it.
            latest.write(self.face.frame())
            if picture := await latest.render(_picture):
                yield picture
            await asyncio.sleep(float(1 / self.face.fps))
            stage = AsyncStage(self.face, longest_skip_s=_SPARE_S)
            drawing = asyncio.create_task(latest.render(_picture))
            async for frame in stage:
                latest.write(frame)
                async with self._handing_over:
                    while self._held and self._held[0][0] <= max(frame.t, stage.clock.now()):
                        yield self._held.popleft()[1]
                await asyncio.wait([drawing], timeout=stage.wait_s(stage.clock.now()))
                if drawing.done() and (picture := drawing.result()):
                    drawing = asyncio.create_task(latest.render(_picture))
                    yield picture
        finally:
            latest.close()

    async def _handed_over(self) -> None:
        async with self._handing_over:
            pass

    def _speak(self, samples: Samples) -> None:
        rate, period = self.face.rate, float(1 / self.face.fps)
        start, follows_on = queue_speech(self.face, samples, rate)
        step = round(_PIECE_S * rate)
        for first in range(0, len(samples), step):
            piece = to_pcm16(samples[first : first + step])
            # A run of sound starts with the picture that is nearest to it.
            due = start + first / rate - (period + _SPARE_S if first or follows_on else period / 2)
            self._held.append((due, rtc.AudioFrame(piece.tobytes(), rate, 1, len(piece))))


def _picture(frame: Frame) -> rtc.VideoFrame:
    height, width, _ = (pixels := frame.borrow_pixels()).shape
    return rtc.VideoFrame(width, height, rtc.VideoBufferType.RGBA, pixels.tobytes())


class _Words(TextOutput):
    """Takes the agent's words as they are spoken, from the end of the room's transcription."""

    def __init__(self, face: Face) -> None:
        super().__init__(label="avatar", next_in_chain=None)
        self._face = face

    async def capture_text(self, text: str) -> None:
        self._face.transcript(text, "output", at=self._face.next_time)

    def flush(self) -> None:
        self._face.transcript(" ", "output", at=self._face.next_time)


class _Microphone(AudioInput):
    def __init__(self, source: AudioInput, face: Face) -> None:
        super().__init__(label="avatar", source=source)
        self._face = face

    async def __anext__(self) -> rtc.AudioFrame:
        frame = await super().__anext__()
        self._face.hear(frame.data, frame.sample_rate, frame.num_channels)
        return frame
