"""A Pipecat processor. It goes between the voice and `transport.output()`.

The agent's audio frames pass through untouched. Each run of them is held, along with whatever
follows it, until the picture that it starts on. From there the transport sets the pace.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import replace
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
    HeartbeatFrame,
    InputAudioRawFrame,
    InterimTranscriptionFrame,
    InterruptionFrame,
    OutputAudioRawFrame,
    OutputImageRawFrame,
    SpeechOutputAudioRawFrame,
    StartFrame,
    StopFrame,
    SystemFrame,
    TranscriptionFrame,
    TTSAudioRawFrame,
    TTSStartedFrame,
    TTSStoppedFrame,
    TTSTextFrame,
)
from pipecat.observers.base_observer import BaseObserver, FramePushed
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.transports.base_output import BaseOutputTransport

from avatar.base.pcm import PcmDecoder
from avatar.events import CLOSING_S, Sound
from avatar.face import Face
from avatar.integrations.common import check_opaque, queue_speech
from avatar.integrations.interim import InterimTranscripts
from avatar.outputs import Frame as FaceFrame
from avatar.outputs.latest import LatestFrame
from avatar.outputs.video import ColourConverter
from avatar.rigs import DEFAULT_CHARACTER
from avatar.stage import AsyncStage

# A transport never makes up the time that a stall costs it, so a stream that never stops would
# fall ever further behind. Each silence is cut after this long, which is enough for the transport
# to see that speech has ended, and the next speech starts on time.
_KEPT_SILENCE_S = 0.6
# A transport pads each reply to a whole chunk. This pause lets it finish before the next starts.
_PAUSE_S = 0.04
_SLACK_S = 0.02  # a transport may be this late before the face waits for it
_LONGEST_SKIP_S = 0.1  # a stall of the loop holds up the transport too, and it skips nothing


class AvatarProcessor(FrameProcessor):
    """Adds video to the agent's voice. `options` are those of `Face`, which is `self.face`."""

    def __init__(self, character: str | Path = DEFAULT_CHARACTER, **options: Any) -> None:
        super().__init__()
        defaults: dict[str, Any] = {"size": (512, 512), "real_time": True}
        self.face = Face(character, **defaults | options)
        check_opaque(self.face)
        self._held: deque[tuple[float, Frame]] = deque()
        self._releasing = asyncio.Lock()
        self._stage = AsyncStage(self.face)
        self._colours = ColourConverter("rgb24")
        self._shown = 0.0  # the time of the last picture
        self._played = 0.0  # the time up to which the transport has played the voice
        self._last_sound: OutputAudioRawFrame | None = None  # of the run that is still open
        self._uninterruptible: deque[tuple[float, Sound]] = deque()  # unheard and uninterruptible
        self._unworded_from: float | None = None  # the start of the sound since the last words
        self._words_at = 0.0
        self._words_lead: bool | None = None  # whether this reply began with words or with sound
        self._silent_s = _KEPT_SILENCE_S
        self._showing: asyncio.Task[None] | None = None
        self._listener = _Listener(self.face, self._follow_transport)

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
            self._interrupt()
        if direction == FrameDirection.UPSTREAM:
            await self.push_frame(frame, direction)
            return
        at = self._tell_face(frame)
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
            self.pipeline_worker.add_observer(self._listener)
            self._showing = self.create_task(self._show())

    async def cleanup(self) -> None:
        await super().cleanup()  # type: ignore[no-untyped-call]
        await self._stop_showing()
        self.face.close()

    def _tell_face(self, frame: Frame) -> float | None:
        """The time until which the frame is held, or None to drop it."""
        match frame:
            case SpeechOutputAudioRawFrame() if frame.num_frames:
                silent = is_silence(frame.audio)
                if silent and self._silent_s >= _KEPT_SILENCE_S:
                    return None
                seconds = frame.num_frames / frame.sample_rate
                self._silent_s = self._silent_s + seconds if silent else 0
                return self._play(frame, frame.audio)
            case TTSAudioRawFrame() if frame.num_frames:
                return self._play(frame, frame.audio)
            case OutputAudioRawFrame(transport_destination=None) if frame.num_frames:
                return self._play(frame, bytes(len(frame.audio)))  # the voice waits behind it
            case TTSTextFrame():
                self._place_words(frame)
            case TTSStartedFrame():
                self._words_lead = None
            case TTSStoppedFrame() if isinstance(last := self._last_sound, TTSAudioRawFrame):
                self.face.speak(bytes(2 * round(_PAUSE_S * last.sample_rate)), last.sample_rate)
                self.face.flush()
                self._last_sound = None
            case InputAudioRawFrame():
                self.face.hear(frame.audio, frame.sample_rate, frame.num_channels)
        return 0.0

    def _play(self, frame: OutputAudioRawFrame, voice: bytes) -> float:
        samples = PcmDecoder().decode(voice, frame.num_channels)
        start, follows_on = queue_speech(self.face, samples, frame.sample_rate)
        if not frame.interruptible:
            self._uninterruptible.append((start, Sound("output", samples, frame.sample_rate)))
        if self._unworded_from is None and isinstance(frame, TTSAudioRawFrame):
            self._unworded_from, self._words_lead = start, bool(self._words_lead)
        last, self._last_sound = self._last_sound, frame
        return 0.0 if follows_on and type(last) is type(frame) else start

    def _interrupt(self) -> None:
        """As in the transport, what cannot be interrupted moves up and plays on."""
        self.face.interrupt()
        self._unworded_from, self._words_at, self._words_lead = None, 0.0, None
        self._held = deque((0.0, kept) for _, kept in self._held if not kept.interruptible)
        kept_sound, self._uninterruptible = self._uninterruptible, deque()
        at = min(kept_sound[0][0], self._shown) if kept_sound else 0.0
        for _, sound in kept_sound:
            self._uninterruptible.append((at, sound))
            self.face.feed(replace(sound, at=at))
            at += sound.seconds

    def _place_words(self, frame: TTSTextFrame) -> None:
        """Words carry their own time, or follow the sound that says them, or else lead it."""
        text = frame.text if frame.includes_inter_frame_spaces else " " + frame.text
        self._words_lead = self._words_lead is not False
        if self._words_lead and not frame.pts:
            self._unworded_from = None
            self.face.transcript(text)
            return
        at = self._unworded_from or 0.0
        if frame.pts:
            at = self.face.next_time + (frame.pts - self.get_clock().get_time()) / 1e9
        self._unworded_from, self._words_at = None, max(at, self._words_at, self._shown)
        self.face.transcript(text, "output", self._words_at)

    def _follow_transport(self, seconds: float, played_ns: int) -> None:
        self._played += seconds
        since = (self.get_clock().get_time() - played_ns) / 1e9
        self._stage.clock.hold(self._played + since + _SLACK_S)

    async def _show(self) -> None:
        latest = LatestFrame()
        drawing = self.create_task(self._draw(latest))
        try:
            async for frame in self._stage:
                self._shown = frame.t
                while (
                    self._uninterruptible
                    and self._uninterruptible[0][0] + self._uninterruptible[0][1].seconds < frame.t
                ):
                    self._uninterruptible.popleft()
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
            while self._held and self._held[0][0] <= self._shown + 1e-6:
                starts_run, frame = self._held.popleft()
                self._played = starts_run or self._played
                await self.push_frame(frame)

    async def _finish_speaking(self) -> None:
        self.face.flush()
        while self._showing and not self._showing.done():
            if not self._held and self._shown >= self.face.speaks_until + CLOSING_S:
                return
            await asyncio.sleep(float(1 / self.face.fps))

    async def _stop_showing(self) -> None:
        showing, self._showing = self._showing, None
        if showing:
            await self.cancel_task(showing)
            await self.pipeline_worker.remove_observer(self._listener)


class _Listener(BaseObserver):
    """Sees frames where they are made.

    The transport passes on each chunk that it has played. On the way to the face, the user's
    aggregator consumes transcriptions, and the cancellation of a tool call can overtake the call.
    """

    def __init__(self, face: Face, on_played: Callable[[float, int], None]) -> None:
        super().__init__(observe_every_push=False)
        self._face, self._interim, self._on_played = face, InterimTranscripts(face), on_played
        self._tool_calls: set[str] = set()

    async def on_push_frame(self, data: FramePushed) -> None:
        match frame := data.frame:
            case TTSAudioRawFrame() | SpeechOutputAudioRawFrame():
                if isinstance(data.source, BaseOutputTransport):
                    self._on_played(frame.num_frames / frame.sample_rate, data.timestamp)
            case TranscriptionFrame() | InterimTranscriptionFrame():
                self._interim.read(frame.text, final=isinstance(frame, TranscriptionFrame))
            case FunctionCallInProgressFrame():
                self._tool_calls.add(frame.tool_call_id)
                self._face.think()
            case FunctionCallResultFrame() | FunctionCallCancelFrame():
                self._tool_calls.discard(frame.tool_call_id)
                self._face.think(bool(self._tool_calls))
