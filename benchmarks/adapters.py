"""The CPU time of a frame through each adapter, beside the work that it cannot avoid.

Each runs in real time while the demo's agent speaks. It is a part of `benchmarks.streams`.
"""

import asyncio
import socket
import time
from contextlib import asynccontextmanager
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from avatar.integrations.pacing import Pace

from avatar import Face
from avatar.base.audio import Resampler, to_pcm16
from avatar.integrations.tracks import FaceTracks
from avatar.outputs.camera import CAMERA_SIZE, CameraOutput
from avatar.outputs.vmc import VmcOutput
from avatar.resources import asset
from avatar.rtc.peer import Peer
from avatar.rtc.video import H264
from avatar.rtc.voice import VoiceTrack
from avatar.sources.media import Media
from benchmarks.report import table

RATE, SECONDS = 24_000, 10.0
OPTIONS = {"size": (512, 512), "rate": RATE, "real_time": True, "decider": "none"}


def speech():
    sounds = list(Media(asset("demo/agent.opus")))
    samples = Resampler(sounds[0].rate, RATE).convert(np.concatenate([s.samples for s in sounds]))
    return to_pcm16(samples[np.argmax(samples > 0.05) :]).tobytes()


@asynccontextmanager
async def paced(face, pcm, use):
    async def run():
        async for now in Pace(face):
            use(face.frame(now))

    face.speak(pcm, RATE)
    running = asyncio.create_task(run())
    yield face
    running.cancel()


def posing(pcm):
    return paced(Face(**OPTIONS), pcm, lambda frame: None)


def drawing(pcm, **options):
    return paced(Face(**OPTIONS | options), pcm, lambda frame: frame.borrow_pixels())


def encoding(pcm):
    face, voice = Face(**OPTIONS), VoiceTrack(RATE, "audio")
    video = H264(face.fps)

    def encode(frame):
        voice.push(frame.audio)
        video.encode(frame.borrow_pixels(), frame.index, keyframe=False, bitrate=None)

    return paced(face, pcm, encode)


@asynccontextmanager
async def pipecat(pcm):
    from loguru import logger

    logger.disable("pipecat")
    from pipecat.frames.frames import TTSAudioRawFrame
    from pipecat.pipeline.pipeline import Pipeline
    from pipecat.pipeline.worker import PipelineWorker
    from pipecat.workers.runner import WorkerRunner

    from avatar.integrations.pipecat import AvatarProcessor

    avatar, runner = AvatarProcessor(**OPTIONS), WorkerRunner(handle_sigint=False)
    worker = PipelineWorker(Pipeline([avatar]))
    await runner.add_workers(worker)
    running = asyncio.create_task(runner.run())
    await worker.queue_frame(TTSAudioRawFrame(pcm, RATE, 1))
    yield avatar.face
    await worker.cancel()
    await running


@asynccontextmanager
async def livekit(pcm):
    from livekit import rtc

    from avatar.integrations.livekit import AvatarGenerator

    avatar = AvatarGenerator(**OPTIONS)
    sources = rtc.AudioSource(RATE, 1, queue_size_ms=100), rtc.VideoSource(*avatar.face.size)
    sync = rtc.AVSynchronizer(audio_source=sources[0], video_source=sources[1], video_fps=30)

    async def run():
        async for frame in avatar:
            await sync.push(frame)

    await avatar.push_audio(rtc.AudioFrame(pcm, RATE, 1, len(pcm) // 2))
    running = asyncio.create_task(run())
    yield avatar.face
    running.cancel()
    for part in (sync, *sources):
        await part.aclose()


@asynccontextmanager
async def tracks(pcm):
    async def discard(packet, arrival_time_ms):
        pass

    face, server, viewer = Face(**OPTIONS), Peer(loopback=True), Peer(loopback=True)
    face.speak(pcm, RATE)
    FaceTracks(face).add_to(server)
    for kind in ("audio", "video"):
        viewer.addTransceiver(kind, "recvonly").receiver._handle_rtp_packet = discard
    for one, other in ((viewer, server), (server, viewer)):
        await one.setLocalDescription()
        await other.setRemoteDescription(one.localDescription)
    yield face
    await server.close()
    await viewer.close()


@asynccontextmanager
async def vmc(pcm):
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        with VmcOutput(receiver.getsockname()) as output:
            async with paced(Face(**OPTIONS), pcm, output.write) as face:
                yield face


@asynccontextmanager
async def camera(pcm):
    driver = SimpleNamespace(send=lambda frame: None, close=lambda: None, device=lambda: "none")
    with (
        patch.dict("pyvirtualcam.camera.BACKENDS", {"none": lambda **_: driver}, clear=True),
        CameraOutput(CAMERA_SIZE, 30) as output,
    ):
        async with paced(Face(**OPTIONS | {"size": CAMERA_SIZE}), pcm, output.write) as face:
            yield face


async def frame_ms(running):
    async with running as face:
        await asyncio.sleep(0.5)
        cpu, began = time.process_time(), face.next_time
        await asyncio.sleep(SECONDS)
        return 1e3 * (time.process_time() - cpu) / float((face.next_time - began) * face.fps)


def measure():
    pcm, rows = speech(), []
    floors = {
        "pose": posing,
        "pose, drawing": drawing,
        "pose, drawing, H.264, Opus": encoding,
        "pose, drawing at 720p": lambda pcm: drawing(pcm, size=CAMERA_SIZE),
    }
    least = {name: asyncio.run(frame_ms(floor(pcm))) for name, floor in floors.items()}
    for name, adapter, floor in (
        ("Pipecat, to the end of a pipeline", pipecat, "pose, drawing"),
        ("LiveKit, into its media sources", livekit, "pose, drawing"),
        ("`FaceTracks`, with both ends' encryption", tracks, "pose, drawing, H.264, Opus"),
        ("VMC", vmc, "pose"),
        ("Camera, up to its driver", camera, "pose, drawing at 720p"),
    ):
        try:
            ms = asyncio.run(frame_ms(adapter(pcm)))
        except ModuleNotFoundError:
            rows.append([name, "its extra is not installed", "", "", ""])
            continue
        rows.append([name, f"{ms:.2f}", floor, f"{least[floor]:.2f}", f"{ms / least[floor]:.2f}x"])
    return table(["adapter", "CPU ms a frame", "floor", "its ms", "ratio"], rows)
