"""The agent's sound and words, from Pipecat's frames onto the face's timeline."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

from pipecat.audio.utils import is_silence
from pipecat.frames.frames import (
    Frame,
    OutputAudioRawFrame,
    SpeechOutputAudioRawFrame,
    TTSAudioRawFrame,
    TTSStartedFrame,
    TTSStoppedFrame,
    TTSTextFrame,
)

from avatar.base.pcm import PcmDecoder
from avatar.events import Sound
from avatar.face import Face
from avatar.integrations.common import queue_speech

# A transport never makes up the time that a stall costs it, so a stream that never stops would
# fall ever further behind. Each silence is cut after this long, which is enough for the transport
# to see that speech has ended, and the next speech starts on time.
_KEPT_SILENCE_S = 0.6
# A transport pads each reply to a whole chunk. This pause lets it finish before the next starts.
_PAUSE_S = 0.04


class Voice:
    """`pipeline_ns` reads the clock that timed words refer to."""

    def __init__(self, face: Face, pipeline_ns: Callable[[], int]) -> None:
        self._face, self._pipeline_ns = face, pipeline_ns
        self.shown = 0.0  # the time of the last picture
        # Some voices begin with a WAV header, which the transport plays.
        self._decoder = PcmDecoder(refuses_files=False)
        self._last_sound: OutputAudioRawFrame | None = None  # of the run that is still open
        self._uninterruptible: deque[Sound] = deque()  # not yet heard
        self._silent_s = _KEPT_SILENCE_S
        self._unworded_from: float | None = None  # the start of the sound since the last words
        self._words_at = 0.0
        self._words_lead: bool | None = None  # whether this reply began with words or with sound

    def place(self, frame: Frame) -> float | None:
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
                self._face.speak(bytes(2 * round(_PAUSE_S * last.sample_rate)), last.sample_rate)
                self._face.flush()
                self._decoder.reset()
                self._last_sound = None
        return 0.0

    def advance(self, shown: float) -> None:
        self.shown, unheard = shown, self._uninterruptible
        while unheard and (unheard[0].at or 0.0) + unheard[0].seconds < shown:
            unheard.popleft()

    def interrupt(self) -> None:
        """As in the transport, what cannot be interrupted moves up and plays on."""
        self._face.interrupt()
        self._decoder.reset()
        self._unworded_from, self._words_at, self._words_lead = None, 0.0, None
        kept, self._uninterruptible = self._uninterruptible, deque()
        at = min(kept[0].at or 0.0, self.shown) if kept else 0.0
        for sound in kept:
            self._uninterruptible.append(moved := replace(sound, at=at))
            self._face.feed(moved)
            at += sound.seconds

    def _play(self, frame: OutputAudioRawFrame, voice: bytes) -> float:
        samples = self._decoder.decode(voice, frame.num_channels)
        start, follows_on = queue_speech(self._face, samples, frame.sample_rate)
        if not frame.interruptible:
            self._uninterruptible.append(Sound("output", samples, frame.sample_rate, start))
        if self._unworded_from is None and isinstance(frame, TTSAudioRawFrame):
            self._unworded_from, self._words_lead = start, bool(self._words_lead)
        last, self._last_sound = self._last_sound, frame
        return 0.0 if follows_on and type(last) is type(frame) else start

    def _place_words(self, frame: TTSTextFrame) -> None:
        """Words carry their own time, or follow the sound that says them, or else lead it."""
        text = frame.text if frame.includes_inter_frame_spaces else " " + frame.text
        self._words_lead = self._words_lead is not False
        if self._words_lead and not frame.pts:
            self._unworded_from = None
            self._face.transcript(text)
            return
        at = self._unworded_from or 0.0
        if frame.pts:
            at = self._face.next_time + (frame.pts - self._pipeline_ns()) / 1e9
        self._unworded_from, self._words_at = None, max(at, self._words_at, self.shown)
        self._face.transcript(text, "output", self._words_at)
