"""A voice agent with no key: Whisper listens, Piper speaks, and you can cut it short.

pip install . torch transformers piper-tts
avatar live --agent examples/own_agent.py:agent     # or: avatar serve --agent ...
"""

import asyncio
import os
from collections import deque

import numpy as np
from huggingface_hub import hf_hub_download

from avatar import Channel

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for Piper's runtime, which must not yet be imported
from piper import PiperVoice
from transformers import pipeline

RATE, LOUD = 16_000, 0.02
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
whisper = pipeline("automatic-speech-recognition", "openai/whisper-tiny", device="cpu")
piper = PiperVoice.load(
    *(hf_hub_download("rhasspy/piper-voices", VOICE + s) for s in ("", ".json"))
)


def answer(heard: str) -> list[str]:
    """Your language model goes here. It gives the reply a sentence at a time."""
    return ["I heard you say:", heard, "Tell me more, and interrupt me whenever you like."]


async def say(channel: Channel, sentences: list[str]):
    for sentence in sentences:
        chunks = await asyncio.to_thread(list, piper.synthesize(sentence))
        channel.transcript(" " + sentence)
        for chunk in chunks:
            channel.speak(chunk.audio_float_array, chunk.sample_rate)


async def reply(channel: Channel, sound: np.ndarray):
    channel.think()
    try:
        heard = (await asyncio.to_thread(whisper, sound))["text"].strip()
        channel.transcript(" " + heard, "input")
        await say(channel, answer(heard))
    finally:
        channel.think(False)


async def agent(channel: Channel):
    turn, loud, quiet = deque(maxlen=1400), 0, 0  # in blocks of 20 ms
    async with asyncio.TaskGroup() as tasks:
        replying = tasks.create_task(say(channel, ["Hello! What's your news?"]))
        async for block in channel.listen(RATE):
            turn.append(samples := np.frombuffer(block, np.int16) / np.float32(32768))
            loud, quiet = (loud + 1, 0) if samples.std() > LOUD else (loud, quiet + 1)
            if loud == 4 and not quiet:  # more than a click: the user has cut in
                replying.cancel()
                channel.interrupt()
            if quiet >= 35:  # the turn is over
                if loud >= 4:
                    replying = tasks.create_task(reply(channel, np.concatenate(turn)))
                turn, loud = deque(list(turn)[-10:], turn.maxlen), 0
