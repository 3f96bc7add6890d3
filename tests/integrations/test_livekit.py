import asyncio
import itertools
from contextlib import asynccontextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from avatar.base.audio import to_pcm16
from tests.conversation import opening, speech
from tests.integrations.clock import now, on_fake_time, record_frames, stall, stuck_drawing, words

pytest.importorskip("livekit.agents")

from livekit import rtc
from livekit.agents import Agent, AgentSession, UserInputTranscribedEvent
from livekit.agents.voice.avatar import AudioSegmentEnd, AvatarRunner, QueueAudioOutput
from livekit.agents.voice.io import AudioInput, TextOutput

from avatar.integrations.livekit import AvatarGenerator, AvatarSession


def voice(seconds, rate=24_000, channels=1):
    pcm = np.repeat(to_pcm16(speech(seconds, rate)), channels)
    pieces = np.array_split(pcm.reshape(-1, channels), max(1, round(seconds * 5)))
    return [rtc.AudioFrame(piece.tobytes(), rate, channels, len(piece)) for piece in pieces]


@asynccontextmanager
async def running(**options):
    avatar = AvatarGenerator(size=(64, 48), decider="none", **options)
    made, given = record_frames(avatar.face), []

    async def take():
        async for item in avatar:
            given.append((now(), item))

    taking = asyncio.create_task(take())
    await asyncio.sleep(0.3)
    yield avatar, made, lambda kind: [entry for entry in given if isinstance(entry[1], kind)]
    taking.cancel()
    await avatar.aclose()


async def say(avatar, frames):
    for frame in [*frames, AudioSegmentEnd()]:
        await avatar.push_audio(frame)


def queued(sounds):
    """How much sound a real-time player holds just before each piece is handed to it."""
    ends = sounds[0][0] + np.cumsum([frame.duration for _, frame in sounds])
    return np.array([end - at for end, (at, _) in zip(ends, sounds[1:], strict=False)])


@pytest.mark.parametrize("rate, channels", [(24_000, 1), (44_100, 2)])
@on_fake_time
async def test_a_segment_plays_whole_and_in_step_with_the_mouth(rate, channels):
    async with running() as (avatar, made, given):
        await say(avatar, voice(1.2, rate, channels))
        await asyncio.sleep(2)
    sounds = given(rtc.AudioFrame)
    assert {(frame.sample_rate, frame.num_channels) for _, frame in sounds} == {(24_000, 1)}
    assert sum(frame.duration for _, frame in sounds) == pytest.approx(1.2, abs=0.002)
    assert queued(sounds).min() > 0 and queued(sounds).max() < 0.1
    first_shown = next(at for at, frame in made if frame.audio.any())
    assert sounds[0][0] == pytest.approx(first_shown, abs=0.04)
    [(ended, _)] = given(AudioSegmentEnd)
    assert ended == pytest.approx(sounds[0][0] + 1.2, abs=0.04)
    assert max(opening(frame.pose) for _, frame in made) > 0.5
    assert len(given(rtc.VideoFrame)) == pytest.approx(2.3 * 30, abs=1)


@pytest.mark.parametrize("fps", [5, 12, 60])
@on_fake_time
async def test_sound_has_no_gaps_at_any_frame_rate(fps):
    async with running(fps=fps) as (avatar, _, given):
        await say(avatar, voice(1.2))
        await asyncio.sleep(2)
    assert queued(given(rtc.AudioFrame)).min() > 0


@on_fake_time
async def test_sound_never_waits_for_a_picture():
    async with running() as (avatar, _, given):
        with stuck_drawing(avatar.face):
            await say(avatar, voice(1.2))
            await asyncio.sleep(2)
            assert len(sounds := given(rtc.AudioFrame)) == 120 and queued(sounds).min() > 0


@on_fake_time
async def test_no_pictures_pile_up_behind_the_wait_for_a_viewer():
    pictures, taken = aiter(AvatarGenerator(size=(64, 48), decider="none")), []
    await anext(pictures)
    await asyncio.sleep(2)
    for _ in range(4):
        taken.append(now())
        await anext(pictures)
    await pictures.aclose()
    assert np.diff(taken) == pytest.approx(1 / 30)


@on_fake_time
async def test_clearing_stops_sound_and_mouth_and_the_next_segment_works():
    async with running() as (avatar, made, given):
        await say(avatar, voice(30))
        await asyncio.sleep(1)
        avatar.clear_buffer()
        cut = now()
        await asyncio.sleep(1)
        assert given(rtc.AudioFrame)[-1][0] <= cut and not given(AudioSegmentEnd)
        assert max(opening(frame.pose) for at, frame in made if at > cut + 0.2) < 0.05
        await say(avatar, voice(0.4))
        await asyncio.sleep(1)
        assert len(given(AudioSegmentEnd)) == 1


@on_fake_time
async def test_a_stall_neither_loses_sound_nor_floods_the_runner():
    async with running() as (avatar, _, given):
        await say(avatar, voice(2))
        await asyncio.sleep(0.5)
        stall(1)
        resumed = now()
        await asyncio.sleep(3)
    sounds = given(rtc.AudioFrame)
    assert sum(frame.duration for _, frame in sounds) == pytest.approx(2, abs=0.002)
    held = queued([entry for entry in sounds if entry[0] >= resumed])
    assert held.max() < 0.1
    assert held[10:].min() > 0.02  # the next late frame must not leave a gap


class Room(rtc.EventEmitter):
    """Stands in for a server: it keeps the real tracks that are published to it."""

    def __init__(self):
        super().__init__()
        self.local_participant, self.video = self, asyncio.Future()
        self.identity, self.remote_participants, self.track_publications = "agent", {}, {}

    def isconnected(self):
        return True

    async def publish_track(self, track, options):
        if isinstance(track, rtc.LocalVideoTrack):
            self.video.set_result(rtc.VideoStream(track))
        return SimpleNamespace(wait_for_subscription=lambda: asyncio.sleep(0))


async def test_the_reply_after_an_interruption_is_reported_as_started():
    """LiveKit's runner misses the start if it is cleared while it is passing sound on."""
    avatar, room, started = AvatarGenerator(size=(64, 48), decider="none"), Room(), []
    sink = QueueAudioOutput(wait_playback_start=True)
    runner = AvatarRunner(room, audio_recv=sink, video_gen=avatar, options=avatar.options)
    push, pieces = runner.av_sync.push, itertools.count()

    async def push_and_interrupt(frame):
        if isinstance(frame, rtc.AudioFrame) and next(pieces) == 3:
            sink.clear_buffer()
        await push(frame)

    runner.av_sync.push = push_and_interrupt
    sink.on("playback_started", started.append)
    async with asyncio.timeout(60):
        await runner.start()
        for interrupted in (True, False):
            started.clear()
            await sink.capture_frame(voice(0.2)[0])
            sink.flush()
            played = await sink.wait_for_playout()
            assert played.interrupted == interrupted and len(started) == 1
            await asyncio.sleep(0.1)
        await (await room.video).aclose()
        await runner.aclose()
        await avatar.aclose()
    assert played.playback_position == pytest.approx(0.2, abs=0.002)


class Microphone(AudioInput):
    async def __anext__(self):
        await asyncio.sleep(0.2)
        return voice(0.2)[0]


async def test_a_real_session_speaks_through_the_real_runner():
    async def spoken():
        for frame in voice(0.6):
            yield frame

    avatar, room = AvatarGenerator(size=(64, 48), decider="none"), Room()
    made = record_frames(avatar.face)
    session = AgentSession(vad=None, turn_handling={"turn_detection": "manual"})
    session.input.audio, session.output.transcription = Microphone(label="test"), avatar.words
    async with asyncio.timeout(60):
        await avatar.start(session, room)
        await session.start(Agent(instructions=""))
        event = UserInputTranscribedEvent(transcript="Good morning", is_final=True)
        session.emit("user_input_transcribed", event)
        speaking = await session.say("Hello there.", audio=spoken())
        picture = (await anext(await room.video)).frame
        while not any(frame.user_audio.any() for _, frame in made):
            await asyncio.sleep(0.05)
        await session.aclose()
        await (await room.video).aclose()
        await avatar.aclose()
    assert not speaking.interrupted and (picture.width, picture.height) == (64, 48)
    assert max(opening(frame.pose) for _, frame in made) > 0.3
    assert words(made, "input") == " Good morning"
    assert words(made, "output").strip() == "Hello there."


class RoomText(TextOutput):
    def __init__(self):
        super().__init__(label="room", next_in_chain=None)
        self.text = ""

    async def capture_text(self, text):
        self.text += text

    def flush(self):
        pass


@pytest.mark.parametrize("room_text", [True, False])
async def test_a_plugin_needs_no_wiring_follows_both_sides_and_closes_with_the_session(room_text):
    async def spoken():
        for frame in voice(1.6):
            yield frame

    class Greeter(Agent):
        async def on_enter(self):
            self.greeting = self.session.say("Hello there, how are you?", audio=spoken())

    avatar, room, agent = (
        AvatarSession(size=(64, 48), decider="none"),
        Room(),
        Greeter(instructions=""),
    )
    made, closed = record_frames(avatar.face), asyncio.Event()
    avatar.face.close = closed.set
    session = AgentSession(vad=None, turn_handling={"turn_detection": "manual"})
    async with asyncio.timeout(60):
        await avatar.start(session, room=room)
        assert session.output.transcription is None, "the room would publish no transcript"
        session.output.transcription = published = RoomText() if room_text else None
        await session.start(agent)
        event = UserInputTranscribedEvent(transcript="Good morning", is_final=True)
        session.emit("user_input_transcribed", event)
        while "you?" not in words(made, "output"):
            await asyncio.sleep(0.05)
        await agent.greeting
        await (await room.video).aclose()
        await session.aclose()
        await closed.wait()
        await avatar.aclose()
    assert words(made, "input") == " Good morning"
    assert words(made, "output").strip() == "Hello there, how are you?"
    assert not published or published.text == "Hello there, how are you?"
    last_word = next(f.t for _, f in made if any("you?" in note.text for note in f.notes))
    assert last_word > next(frame.t for _, frame in made if frame.audio.any()) + 0.3
