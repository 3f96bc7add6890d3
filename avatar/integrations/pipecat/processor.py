"""A Pipecat processor. It goes between the voice and `transport.output()`.

The agent's audio frames pass through untouched. Each run of them is held, along with whatever
follows it, until the picture that it starts on. From there the transport sets the pace.
"""

import asyncio
from collections import deque
from pathlib import Path
from typing import Any

from pipecat.frames.frames import (
    CancelFrame,
    EndFrame,
    Frame,
    HeartbeatFrame,
    InputAudioRawFrame,
    InterruptionFrame,
    OutputImageRawFrame,
    StartFrame,
    StopFrame,
    SystemFrame,
)
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor

from avatar.events import CLOSING_S
from avatar.face import Face
from avatar.integrations.common import check_opaque
from avatar.integrations.pipecat.observer import PipelineObserver
from avatar.integrations.pipecat.voice import Voice
from avatar.outputs import Frame as FaceFrame
from avatar.outputs.latest import LatestFrame
from avatar.outputs.video import ColourConverter
from avatar.rigs import DEFAULT_CHARACTER
from avatar.stage import AsyncStage

_SLACK_S = 0.02  # a transport may be this late before the face waits for it
_LONGEST_SKIP_S = 0.1  # a stall of the loop holds up the transport too, and it skips nothing


class AvatarProcessor(FrameProcessor):
    """Adds video to the agent's voice. `options` are those of `Face`, which is `self.face`."""

    def __init__(self, character: str | Path = DEFAULT_CHARACTER, **options: Any) -> None:
        super().__init__()
        defaults: dict[str, Any] = {"size": (512, 512), "real_time": True}
        self.face = Face(character, **defaults | options)
        check_opaque(self.face)
        self._voice = Voice(self.face, lambda: self.get_clock().get_time())
        self._held: deque[tuple[float, Frame]] = deque()
        self._releasing = asyncio.Lock()
        self._stage = AsyncStage(self.face)
        self._colours = ColourConverter("rgb24")
        self._played = 0.0  # the time up to which the transport has played the voice
        self._showing: asyncio.Task[None] | None = None
        self._face_observer = PipelineObserver(self.face, self._follow_transport)

    @property
    def transport_params(self) -> dict[str, Any]:
        """The video settings for the transport's params, which must match the face."""
        return {
            "video_out_enabled": True,
            "video_out_is_live": True,
            "video_out_width": self.face.size[0],
            "video_out_height": self.face.size[1],
            "video_out_framerate": round(self.face.fps),
        }

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, InterruptionFrame):  # the transport obeys one from either side
            self._voice.interrupt()
            self._held = deque((0.0, kept) for _, kept in self._held if not kept.interruptible)
        if direction == FrameDirection.UPSTREAM:
            await self.push_frame(frame, direction)
            return
        if isinstance(frame, InputAudioRawFrame):
            self.face.hear(frame.audio, frame.sample_rate, frame.num_channels)
        at = self._voice.place(frame)
        if isinstance(frame, EndFrame | StopFrame):
            await self._finish_speaking()
        if isinstance(frame, EndFrame | StopFrame | CancelFrame):
            await self._stop_showing()
        if isinstance(frame, SystemFrame | EndFrame | StopFrame | HeartbeatFrame):
            await self.push_frame(frame)
        elif at is not None:
            self._held.append((at, frame))
            await self._release()
        if isinstance(frame, StartFrame) and self._showing is None:
            self._stage = AsyncStage(self.face, longest_skip_s=_LONGEST_SKIP_S)
            self.pipeline_worker.add_observer(self._face_observer)
            self._showing = self.create_task(self._show())

    async def cleanup(self) -> None:
        await super().cleanup()  # type: ignore[no-untyped-call]
        await self._stop_showing()
        self.face.close()

    def _follow_transport(self, seconds: float, played_ns: int) -> None:
        self._played += seconds
        since = (self.get_clock().get_time() - played_ns) / 1e9
        self._stage.clock.hold(self._played + since + _SLACK_S)

    async def _show(self) -> None:
        latest = LatestFrame()
        drawing = self.create_task(self._draw(latest))
        try:
            async for frame in self._stage:
                self._voice.advance(frame.t)
                latest.write(frame)
                await self._release()
        finally:
            latest.close()
            await self.cancel_task(drawing)

    async def _draw(self, latest: LatestFrame) -> None:
        while picture := await latest.render(self._picture):
            await self.push_frame(picture)

    def _picture(self, frame: FaceFrame) -> OutputImageRawFrame:
        rgb = self._colours.convert(frame.borrow_pixels())
        return OutputImageRawFrame(rgb.to_ndarray().tobytes(), (rgb.width, rgb.height), "RGB")

    async def _release(self) -> None:
        async with self._releasing:
            while self._held and self._held[0][0] <= self._voice.shown + 1e-6:
                starts_run, frame = self._held.popleft()
                self._played = starts_run or self._played
                await self.push_frame(frame)

    async def _finish_speaking(self) -> None:
        self.face.flush()
        while self._showing and not self._showing.done():
            if not self._held and self._voice.shown >= self.face.speaks_until + CLOSING_S:
                return
            await asyncio.sleep(float(1 / self.face.fps))

    async def _stop_showing(self) -> None:
        showing, self._showing = self._showing, None
        if showing:
            await self.cancel_task(showing)
            await self.pipeline_worker.remove_observer(self._face_observer)
