"""What the face needs from other parts of the pipeline."""

from collections.abc import Callable

from pipecat.frames.frames import (
    FunctionCallCancelFrame,
    FunctionCallInProgressFrame,
    FunctionCallResultFrame,
    InterimTranscriptionFrame,
    SpeechOutputAudioRawFrame,
    TranscriptionFrame,
    TTSAudioRawFrame,
)
from pipecat.observers.base_observer import BaseObserver, FramePushed
from pipecat.transports.base_output import BaseOutputTransport

from avatar.face import Face
from avatar.integrations.interim import InterimTranscripts


class PipelineObserver(BaseObserver):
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
