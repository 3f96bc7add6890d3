"""Makes assets/demo: two Piper voices, and the events that Live could have sent about them.

    ORT_DISABLE_TELEMETRY=1 uv run --with piper-tts scripts/make_demo.py

The voices are Piper's en_US-ljspeech and en_US-john, both trained on public-domain recordings.
"""

import itertools
import json
import random
from typing import NamedTuple

import av
import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

from avatar.agents.gpt_live.wire import choice_answers, decision_event, delta_event
from avatar.base.audio import SoundQueue, audio_frame
from avatar.resources import asset

RATE = 48_000
VOICES = {"input": ("john", "user.opus"), "output": ("ljspeech", "agent.opus")}
TEXT_LAG_S = {"input": 0.3, "output": 0.05}
SECOND_THOUGHT_S = 0.7


class Line(NamedTuple):
    pause_s: float
    direction: str
    text: str
    clear_from_word: int  # before this word, results are neutral
    reaction: str
    second_thought: str = ""  # a reaction to the full stop, which then comes late


SCRIPT = [
    Line(0.7, "output", "Welcome back!", 0, "happy low wave"),
    Line(0.25, "output", "How did the interview go?", 1, "curious medium tilt"),
    Line(0.6, "input", "I got the job!", 3, "happy medium nod"),
    Line(1.3, "output", "That's wonderful!", 1, "happy high lean"),
    Line(0.3, "output", "You must be very proud.", 3, "happy medium none"),
    Line(0.7, "input", "Last spring was another story.", 4, "neutral low none"),
    Line(0.35, "input", "I didn't get the job.", 4, "sad low nod"),
    Line(1.4, "output", "I remember.", 1, "sad medium none"),
    Line(0.3, "output", "Are you worried about the move?", 2, "concerned medium none"),
    Line(
        0.6,
        "input",
        "A little. The office is on the moon.",
        7,
        "surprised high recoil",
        "amused low none",
    ),
    Line(1.5, "output", "Hmm, let me think.", 0, "thinking medium hand_to_chin"),
    Line(0.8, "output", "A great view, but no atmosphere.", 4, "amused high chuckle"),
]


def load_voice(name):
    path = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    model, config = (hf_hub_download("rhasspy/piper-voices", path + end) for end in ("", ".json"))
    return PiperVoice.load(model, config)


def speak(voice, text):
    chunks = voice.synthesize(text, SynthesisConfig(length_scale=1.05, volume=0.7))
    samples = np.concatenate([chunk.audio_float_array for chunk in chunks]).astype(np.float32)
    loud = np.flatnonzero(np.abs(samples) > 0.01)
    return samples[max(0, loud[0] - 400) : loud[-1] + 1500]


def events_for(line, start, end, ids, chance):
    """A delta for each word. Some results are merged away, and some are overtaken."""
    words = line.text.split()
    edges = np.cumsum([0] + [len(word) + 1 for word in words])
    edges = start + (end - start) * edges / edges[-1]
    if line.second_thought:
        words[-1:] = [words[-1].removesuffix(".")]
        yield from second_thought(line, end + SECOND_THOUGHT_S)
    for index, word in enumerate(words):
        event_id = f"evt_{line.direction}_{next(ids)}"
        heard = edges[index + 1] if line.direction == "input" else edges[index]
        arrives = heard + TEXT_LAG_S[line.direction]
        yield arrives, delta_event(line.direction, event_id, " " + word, *edges[index : index + 2])

        reaction, latency = line.reaction, chance.uniform(0.12, 0.2)
        if index == line.clear_from_word - 1:
            reaction, latency = "neutral low none", edges[index + 2] - edges[index] + 0.25
        elif index < line.clear_from_word:
            continue
        yield arrives + latency, decision(line, event_id, reaction, f"trg_{next(ids)}")


def second_thought(line, at):
    arrives = at + TEXT_LAG_S[line.direction]
    yield arrives, delta_event(line.direction, "evt_stop", ".", at, at)
    yield arrives + 0.15, decision(line, "evt_stop", line.second_thought, "trg_stop")


def decision(line, event_id, reaction, trigger_id):
    expression, intensity, gesture = reaction.split()
    answers = choice_answers(expression=expression, intensity=intensity, gesture=gesture)
    return decision_event(line.direction, event_id, answers) | {"trigger_id": trigger_id}


def write_opus(path, samples):
    with av.open(str(path), "w", "ogg") as file:
        stream = file.add_stream("libopus", RATE, layout="mono")
        stream.bit_rate = 40_000
        file.mux(stream.encode(audio_frame(samples, RATE)))
        file.mux(stream.encode(None))


def main():
    voices = {direction: load_voice(name) for direction, (name, _) in VOICES.items()}
    tracks = {direction: SoundQueue(RATE) for direction in VOICES}
    events, ids, chance, now = [], itertools.count(1), random.Random(1), 0.0
    for line in SCRIPT:
        voice, start = voices[line.direction], now + line.pause_s
        tracks[line.direction].add(speak(voice, line.text), voice.config.sample_rate, start)
        now = tracks[line.direction].end
        events += events_for(line, start, now, ids, chance)

    for direction, (_, name) in VOICES.items():
        write_opus(asset("demo") / name, tracks[direction].read(round((now + 2) * RATE)))
    events.sort(key=lambda event: event[0])
    lines = [json.dumps({"at_ms": round(at * 1000)} | event) + "\n" for at, event in events]
    asset("demo/events.jsonl").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
