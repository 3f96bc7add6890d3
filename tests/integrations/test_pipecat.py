import asyncio
import time
from contextlib import asynccontextmanager

import numpy as np
import pytest

from avatar.base.audio import to_pcm16
from avatar.deciders.model import shared_model
from tests.conversation import (
    SCRIPT,
    SCRIPT_STARTS,
    captions,
    opening,
    script_sounds,
    silence,
    speech,
)
from tests.integrations.clock import now, on_fake_time, record_frames, stall, stuck_drawing, words

pytest.importorskip("pipecat")

from pipecat.frames import frames as f
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import TransportParams
from pipecat.workers.runner import WorkerRunner

from avatar.integrations.pipecat import AvatarProcessor

RATE = 24_000


class Aggregator(FrameProcessor):
    """Keeps the user's words to itself, as Pipecat's own does, and is slow over a tool call."""

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if isinstance(frame, f.FunctionCallInProgressFrame):
            await asyncio.sleep(0.1)  # as a voice is, that has a sentence to finish first
        if not isinstance(frame, f.TranscriptionFrame | f.InterimTranscriptionFrame):
            await self.push_frame(frame, direction)


class Transport(BaseOutputTransport):
    """Pipecat's real output side, over a device that plays in real time."""

    def __init__(self, avatar):
        params = TransportParams(
            audio_out_enabled=True, audio_out_end_silence_secs=0, **avatar.transport_params
        )
        super().__init__(params)
        self.face = avatar.face
        self.arrived, self.played, self.pictures = [], [], []
        self.stall_s = 0.0

    async def start(self, frame):
        await self.set_transport_ready(frame)

    async def process_frame(self, frame, direction):
        self.arrived.append((now(), frame))
        await super().process_frame(frame, direction)

    async def write_audio_frame(self, frame):
        self.played.append((now(), frame.audio))
        stall_s, self.stall_s = self.stall_s, 0.0
        await asyncio.sleep(frame.num_frames / frame.sample_rate + stall_s)
        return True

    async def write_video_frame(self, frame):
        self.pictures.append(frame)
        return True


@asynccontextmanager
async def pipeline(last=f.EndFrame, **options):
    avatar = AvatarProcessor(size=(64, 48), **{"decider": "none"} | options)
    made, transport = record_frames(avatar.face), Transport(avatar)
    worker = PipelineWorker(Pipeline([Aggregator(), avatar, transport]), enable_rtvi=False)
    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    running = asyncio.create_task(runner.run())
    await asyncio.sleep(0.5)
    try:
        yield worker, transport, made
    finally:
        await worker.queue_frame(last())
        await running


def voice(samples, kind=f.TTSAudioRawFrame, piece_s=0.02):
    pcm, step = to_pcm16(samples).tobytes(), round(2 * RATE * piece_s)
    return [kind(pcm[first : first + step], RATE, 1) for first in range(0, len(pcm), step)]


def reply(seconds, text="Hello."):
    said = f.TTSTextFrame(text, "sentence")
    return [f.TTSStartedFrame(), *voice(speech(seconds, RATE)), said, f.TTSStoppedFrame()]


def heard_by_face(made):
    """When each frame whose own sound is loud was shown."""
    return [at for at, frame in made if np.abs(frame.audio).max() > 0.02]


def heard_by_user(transport):
    return [at for at, pcm in transport.played if np.abs(np.frombuffer(pcm, "i2")).max() > 655]


@on_fake_time
async def test_a_reply_plays_whole_and_in_step_with_the_mouth():
    async with pipeline() as (worker, transport, made):
        await worker.queue_frames(reply(1.2))
    assert b"".join(pcm for _, pcm in transport.played) == to_pcm16(speech(1.2, RATE)).tobytes()
    for edge in (0, -1):
        assert heard_by_user(transport)[edge] == pytest.approx(heard_by_face(made)[edge], abs=0.045)
    assert max(opening(frame.pose) for _, frame in made) > 0.5
    assert opening(made[-1][1].pose) < 0.1
    assert {(p.size, p.format, len(p.image)) for p in transport.pictures} == {
        ((64, 48), "RGB", 64 * 48 * 3)
    }
    assert len({picture.image for picture in transport.pictures}) > 10


@pytest.mark.parametrize(
    "before",
    [
        lambda: [frame for _ in range(10) for frame in reply(0.405)],  # the transport pads each
        lambda: voice(silence(1, RATE), f.OutputAudioRawFrame),
    ],
    ids=["ten replies", "a sound effect"],
)
@on_fake_time
async def test_a_reply_is_in_step_whatever_is_queued_before_it(before):
    async with pipeline() as (worker, transport, made):
        await worker.queue_frames([*before(), *reply(1.2)])
    assert heard_by_user(transport)[-1] == pytest.approx(heard_by_face(made)[-1], abs=0.045)


@on_fake_time
async def test_the_mouth_waits_for_a_transport_that_falls_behind_and_then_makes_up_the_time():
    async with pipeline() as (worker, transport, made):
        await worker.queue_frames(reply(2.8))
        for _ in range(3):
            await asyncio.sleep(0.5)
            transport.stall_s = 0.2
        await asyncio.sleep(4)
    assert heard_by_user(transport)[-1] == pytest.approx(heard_by_face(made)[-1], abs=0.06)
    (began, _), (ended, last) = made[0], made[-1]
    assert last.t == pytest.approx(ended - began, abs=0.034)


@pytest.mark.parametrize("stall_s", [1, 4])
@on_fake_time
async def test_after_a_stall_of_the_loop_the_mouth_goes_on_where_the_sound_does(stall_s):
    async with pipeline() as (worker, transport, made):
        await worker.queue_frames(reply(2.8))
        await asyncio.sleep(0.5)
        stall(stall_s)
        resumed = now()
        await asyncio.sleep(4)
    assert np.diff([at for at, _ in made if at >= resumed]).max() < 0.2
    assert heard_by_user(transport)[-1] == pytest.approx(heard_by_face(made)[-1], abs=0.06)


@on_fake_time
async def test_sound_never_waits_for_a_picture():
    async with pipeline() as (worker, transport, _):
        with stuck_drawing(transport.face):
            await worker.queue_frames(reply(1.2))
            await asyncio.sleep(2)
            assert np.diff([at for at, _ in transport.played]) == pytest.approx([0.04] * 29)


@on_fake_time
async def test_a_sound_effect_does_not_move_the_mouth():
    async with pipeline() as (worker, transport, made):
        await worker.queue_frames(voice(speech(1, RATE), f.OutputAudioRawFrame))
    assert heard_by_user(transport) and max(opening(frame.pose) for _, frame in made) < 0.05


@on_fake_time
async def test_a_realtime_models_words_keep_their_order_and_wait_for_their_sound():
    async with pipeline() as (worker, _, made):
        for pair in ("one two", "three four", "five six"):
            said = [f.TTSTextFrame(word, "word") for word in pair.split()]
            await worker.queue_frames([*voice(speech(1, RATE)), *said])
        await asyncio.sleep(1.5)
        assert words(made, "output") == " one two three four"
    assert words(made, "output") == " one two three four five six"


@pytest.mark.parametrize("is_whole", [False, True])
@pytest.mark.parametrize("words_lead", [False, True])
@on_fake_time
async def test_each_sentence_is_spread_over_its_sound(words_lead, is_whole):
    pairs = list(zip(SCRIPT, script_sounds(RATE), strict=True))
    if is_whole:
        pairs = [("".join(SCRIPT), np.concatenate(script_sounds(RATE)))]
    async with pipeline(fps=10) as (worker, _, made):
        await worker.queue_frame(f.TTSStartedFrame())
        for text, sound in pairs:
            said, heard = [f.TTSTextFrame(text, "sentence")], voice(sound, piece_s=0.1)
            await worker.queue_frames(said + heard if words_lead else heard + said)
        await worker.queue_frame(f.TTSStoppedFrame())
    shown = {text.strip(): t for t, text in captions(frame for _, frame in made)}
    start = next(frame.t for _, frame in made if frame.audio.any())
    assert [shown[word] - start for word in ("I'm", "The", "Good")] == pytest.approx(
        SCRIPT_STARTS, abs=0.25
    )
    assert shown["approved!"] > shown["Good"] + 1


@on_fake_time
async def test_frames_keep_their_order_and_an_idle_face_makes_no_sound():
    async with pipeline() as (worker, transport, made):
        await asyncio.sleep(1)
        assert len(made) >= 30 and not transport.played
        sent = [*reply(0.3), f.LLMFullResponseEndFrame(), *reply(0.2)]
        await worker.queue_frames(sent)
    ids = [frame.id for frame in sent]
    assert [frame.id for _, frame in transport.arrived if frame.id in ids] == ids


@pytest.mark.parametrize("direction", FrameDirection)
@on_fake_time
async def test_an_interruption_stops_sound_and_mouth_and_the_next_reply_works(direction):
    async with pipeline() as (worker, transport, made):
        await worker.queue_frames([*reply(2, "Heard."), *reply(28, "Unheard.")])
        await asyncio.sleep(1)
        await worker.queue_frame(f.InterruptionFrame(), direction)
        cut = now()
        await asyncio.sleep(3)
        assert transport.played[-1][0] < cut + 0.1
        assert max(opening(frame.pose) for at, frame in made if at > cut + 0.2) < 0.05
        await worker.queue_frames(reply(0.5, "Again."))
    assert heard_by_user(transport)[-1] > cut + 3
    assert words(made, "output") == " Heard. Again."


@pytest.mark.parametrize("before_s, after_s", [(0, 5), (5, 0)])
@on_fake_time
async def test_the_mouth_goes_on_with_speech_that_cannot_be_interrupted(before_s, after_s):
    notice = reply(3)
    for frame in notice:
        frame.interruptible = False
    async with pipeline() as (worker, transport, made):
        before, after = (reply(seconds) if seconds else [] for seconds in (before_s, after_s))
        await worker.queue_frames([*before, *notice, *after])
        await asyncio.sleep(1)
        await worker.queue_frame(f.InterruptionFrame())
        cut = now()
        await asyncio.sleep(4)
    assert cut + 1.5 < heard_by_user(transport)[-1] < cut + 3.2
    assert heard_by_user(transport)[-1] == pytest.approx(heard_by_face(made)[-1], abs=0.06)
    assert max(opening(frame.pose) for at, frame in made if at > cut + 1) > 0.5


@on_fake_time
async def test_an_interruption_loses_no_tool_result():
    result = f.FunctionCallResultFrame("look_up", "1", {}, "found")
    async with pipeline() as (worker, transport, _):
        await worker.queue_frames([*reply(1), result])
        await asyncio.sleep(0.01)
        await worker.queue_frame(f.InterruptionFrame())
        await asyncio.sleep(0.5)
    assert not transport.played
    assert any(frame is result for _, frame in transport.arrived)


@on_fake_time
async def test_the_users_words_reach_the_face_once():
    async with pipeline() as (worker, _, made):
        for draft in ("my", "my dog", "my dog dyed"):
            await worker.queue_frame(f.InterimTranscriptionFrame(draft, "user", ""))
        await worker.queue_frame(f.TranscriptionFrame("My dog died.", "user", ""))
        await worker.queue_frame(f.TranscriptionFrame("My dog!", "user", ""))
        await asyncio.sleep(0.2)
    assert words(made, "input") == " my dog dyed died. My dog!"


@on_fake_time
async def test_a_stream_that_never_stops_gets_back_in_step_in_its_silences():
    sentence = [speech(0.5, RATE), silence(2, RATE)]
    async with pipeline() as (worker, transport, made):
        transport.stall_s = 0.4
        for frame in voice(np.concatenate(sentence * 2), f.SpeechOutputAudioRawFrame, 0.1):
            await worker.queue_frame(frame)
            await asyncio.sleep(0.1)
    assert heard_by_user(transport)[-1] == pytest.approx(heard_by_face(made)[-1], abs=0.045)
    assert heard_by_user(transport)[-1] < 0.5 + 3 + 0.2  # the wait, the stream, the look-ahead


@on_fake_time
async def test_a_tool_call_looks_thoughtful():
    async with pipeline() as (worker, _, made):
        await worker.queue_frame(f.FunctionCallInProgressFrame("look_up", "1", {}))
        await asyncio.sleep(2)
        assert made[-1][1].pose.expressions["thinking"] > 0.2
        await worker.queue_frame(f.FunctionCallResultFrame("look_up", "1", {}, "found"))
        await asyncio.sleep(3)
    assert made[-1][1].pose.expressions.get("thinking", 0) < 0.05


@on_fake_time
async def test_a_cancellation_that_overtakes_its_tool_call_still_ends_the_look():
    async with pipeline() as (worker, _, made):
        await worker.queue_frame(f.FunctionCallInProgressFrame("look_up", "1", {}))
        await asyncio.sleep(0.05)
        await worker.queue_frame(f.FunctionCallCancelFrame("look_up", "1"))
        await asyncio.sleep(3)
    assert made[-1][1].pose.expressions.get("thinking", 0) < 0.05


@on_fake_time
async def test_a_stop_frame_lets_the_speech_finish_and_ends_the_video():
    async with pipeline(last=f.StopFrame) as (worker, transport, made):
        await worker.queue_frames(reply(1))
    shown = len(made)
    await asyncio.sleep(1)
    assert len(transport.played) == 25 and len(made) == shown


@on_fake_time
async def test_the_local_decider_reacts_to_the_users_words():
    await asyncio.to_thread(shared_model)
    async with pipeline(decider=None) as (worker, _, made):
        await worker.queue_frame(f.TranscriptionFrame("I didn't get the job.", "user", ""))
        for _ in range(300):
            await asyncio.sleep(0.1)
            await asyncio.to_thread(time.sleep, 0.02)  # the decider's thread works in real time
            if made[-1][1].pose.expressions:
                break
    assert list(made[-1][1].pose.expressions) == ["sad"]


@pytest.mark.parametrize("header", [b"", b"RIFF" + bytes(40)])
@on_fake_time
async def test_a_voice_may_be_cut_inside_a_sample_or_begin_with_a_header(header):
    pcm = header + to_pcm16(speech(1, RATE)).tobytes()
    pieces = [f.TTSAudioRawFrame(pcm[n : n + 1001], RATE, 1) for n in range(0, len(pcm), 1001)]
    async with pipeline(rate=RATE) as (worker, _, made):
        await worker.queue_frames([f.TTSStartedFrame(), *pieces, f.TTSStoppedFrame()])
    assert pcm in to_pcm16(np.concatenate([frame.audio for _, frame in made])).tobytes()
