"""A Pipecat processor. It goes between the voice and `transport.output()`.

The agent's audio frames pass through untouched. Each run of them is held, along with whatever
follows it, until the picture that it starts on; from there the transport keeps its pace.
"""

import asyncio
from collections import deque
from pathlib import Path
from typing import Any

from pipecat.audio.utils import is_silence
from pipecat.frames.frames import (
    CancelFrame,
    EndFrame,
    Frame,
    FunctionCallCancelFrame,
    FunctionCallInProgressFrame,
    FunctionCallResultFrame,
    InputAudioRawFrame,
    InterimTranscriptionFrame,
    InterruptionFrame,
    OutputImageRawFrame,
    SpeechOutputAudioRawFrame,
    StartFrame,
    SystemFrame,
    TranscriptionFrame,
    TTSAudioRawFrame,
    TTSStoppedFrame,
    TTSTextFrame,
)
from pipecat.observers.base_observer import BaseObserver, FramePushed
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor

from avatar.face import Face
from avatar.integrations.drafts import Drafts
from avatar.integrations.pacing import Pace
from avatar.outputs.video import ColourConverter
from avatar.rigs import DEFAULT_CHARACTER

# A transport never makes up the time that a stall costs it, so a stream that never stops would
# fall ever further behind its face. Each silence is cut after this long, which is enough for the
# transport to see that speech has ended, and the next speech starts in step.
_KEPT_SILENCE_S = 0.6
_CLOSING_S = 0.2  # after the last sound, for the mouth to shut


class AvatarProcessor(FrameProcessor):
    """Adds video to the agent's voice. `options` are those of `Face`, which is `self.face`."""

    def __init__(self, character: str | Path = DEFAULT_CHARACTER, **options: Any) -> None:
        super().__init__()
        defaults: dict[str, Any] = {"size": (512, 512), "real_time": True}
        self.face = Face(character, **defaults | options)
        self._held: deque[tuple[float, Frame]] = deque()
        self._releasing = asyncio.Lock()
        self._shown = 0.0  # the time of the last picture
        self._untitled_from: float | None = None  # the start of the sound since the last words
        self._silent_s = _KEPT_SILENCE_S
        self._tool_calls: set[str] = set()
        self._showing: asyncio.Task[None] | None = None
        self._listener = _Listener(Drafts(self.face))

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
        if direction == FrameDirection.UPSTREAM:
            await self.push_frame(frame, direction)
            return
        at = self._tell_face(frame)
        if isinstance(frame, EndFrame):
            await self._finish_speaking()
        if isinstance(frame, EndFrame | CancelFrame):
            await self._stop_showing()
        if isinstance(frame, SystemFrame | EndFrame):
            await self.push_frame(frame)
        elif at is not None:
            self._held.append((at, frame))
            await self._release()
        if isinstance(frame, StartFrame) and self._showing is None:
            self.pipeline_worker.add_observer(self._listener)
            self._showing = self.create_task(self._show())

    async def cleanup(self) -> None:
        await super().cleanup()  # type: ignore[no-untyped-call]
        await self._stop_showing()
        self.face.close()

    def _tell_face(self, frame: Frame) -> float | None:
        """The time until which the frame is held, or None to drop it."""
        match frame:
            case TTSAudioRawFrame() | SpeechOutputAudioRawFrame():
                return self._speak(frame)
            case TTSTextFrame():
                self._title(frame)
            case TTSStoppedFrame():
                self.face.flush()
            case InputAudioRawFrame():
                self.face.hear(frame.audio, frame.sample_rate, frame.num_channels)
            case InterruptionFrame():
                self.face.interrupt()
                self._untitled_from = None
                self._held = deque((0.0, kept) for _, kept in self._held if not kept.interruptible)
            case FunctionCallInProgressFrame():
                self._tool_calls.add(frame.tool_call_id)
                self.face.think()
            case FunctionCallResultFrame() | FunctionCallCancelFrame():
                self._tool_calls.discard(frame.tool_call_id)
                self.face.think(bool(self._tool_calls))
        return 0.0

    def _speak(self, frame: TTSAudioRawFrame | SpeechOutputAudioRawFrame) -> float | None:
        queued_until = self.face.speaks_until
        endless = isinstance(frame, SpeechOutputAudioRawFrame)
        if not frame.num_frames:
            return 0.0
        if endless:
            silent = is_silence(frame.audio)
            if silent and self._silent_s >= _KEPT_SILENCE_S:
                return None
            self._silent_s = self._silent_s + frame.num_frames / frame.sample_rate if silent else 0
        start = self.face.speak(frame.audio, frame.sample_rate, frame.num_channels)
        if self._untitled_from is None and not endless:
            self._untitled_from = start
        return start if start > queued_until + 0.005 or not queued_until else 0.0

    def _title(self, frame: TTSTextFrame) -> None:
        """Words carry their own time, or follow the sound that says them."""
        at = self._untitled_from or self._shown
        if frame.pts:
            at = self.face.next_time + (frame.pts - self.get_clock().get_time()) / 1e9
        self._untitled_from = None
        space = "" if frame.includes_inter_frame_spaces else " "
        self.face.transcript(space + frame.text, "output", max(at, self._shown))

    async def _show(self) -> None:
        colours = ColourConverter("rgb24")
        async for now in Pace(self.face):
            frame = self.face.frame(now)
            self._shown = frame.t
            picture = colours.convert(frame.borrow_pixels()).to_ndarray().tobytes()
            await self.push_frame(OutputImageRawFrame(picture, self.face.size, "RGB"))
            await self._release()

    async def _release(self) -> None:
        async with self._releasing:
            while self._held and self._held[0][0] <= self._shown + 1e-6:
                await self.push_frame(self._held.popleft()[1])

    async def _finish_speaking(self) -> None:
        self.face.flush()
        while self._showing and not self._showing.done():
            if not self._held and self._shown >= self.face.speaks_until + _CLOSING_S:
                return
            await asyncio.sleep(float(1 / self.face.fps))

    async def _stop_showing(self) -> None:
        showing, self._showing = self._showing, None
        if showing:
            await self.cancel_task(showing)
            await self.pipeline_worker.remove_observer(self._listener)


class _Listener(BaseObserver):
    """The user's aggregator consumes transcriptions long before they could reach the face."""

    def __init__(self, drafts: Drafts) -> None:
        super().__init__(observe_every_push=False)
        self._drafts = drafts

    async def on_push_frame(self, data: FramePushed) -> None:
        if isinstance(frame := data.frame, TranscriptionFrame | InterimTranscriptionFrame):
            self._drafts.read(frame.text, final=isinstance(frame, TranscriptionFrame))
