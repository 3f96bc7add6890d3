"""Speech, events and shortcuts that tests of every layer share."""

import json
import wave
from functools import cache

import numpy as np
from click.testing import CliRunner

from avatar.agents.gpt_live.wire import choice_answers, decision_event, delta_event, read_event
from avatar.base.audio import Resampler, to_pcm16
from avatar.cli import cli
from avatar.engine.engine import Engine
from avatar.engine.reactions.reconciler import Words
from avatar.resources import asset
from avatar.sources.media import Media
from avatar.vocabulary import Vocabulary

RATE = 48_000


@cache
def _demo_voice(name):
    return np.concatenate([sound.samples for sound in Media(asset(f"demo/{name}.opus"))])


def speech(seconds=1.4, rate=RATE, voice="agent"):
    """Unbroken speech: one of the demo's sentences, over and over."""
    start, end = {"agent": (1.9, 3.3), "user": (9.9, 11.7)}[voice]
    sentence = _demo_voice(voice)[round(start * RATE) : round(end * RATE)]
    resampler = Resampler(rate)
    samples = np.resize(sentence, round(seconds * RATE))
    return np.concatenate([resampler.convert(samples, RATE), resampler.flush()])


def silence(seconds, rate=RATE):
    return np.zeros(round(seconds * rate), np.float32)


def write_wav(path, samples, rate=RATE, channels=1):
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(np.repeat(to_pcm16(samples), channels).tobytes())
    return path


def cue(direction, at, expression, intensity="medium", gesture="none", heard=None):
    """A delta and its decision, both arriving at `at`."""
    event_id = f"{direction} {at} {heard} {expression}"
    answers = choice_answers(expression=expression, intensity=intensity, gesture=gesture)
    start = at if heard is None else heard
    return [
        read_event(delta_event(direction, event_id, " word", start, start + 0.2), at),
        read_event(decision_event(direction, event_id, answers), at),
    ]


def engine_with(*events, **settings):
    engine = Engine(Vocabulary.load(), **settings)
    for event in events:
        engine.feed(event)
    return engine


def poses(engine, until, fps=50):
    first = round(engine.now * fps)
    return [engine.pose(index / fps) for index in range(first, round(until * fps) + 1)]


def opening(pose):
    return 1 - pose.visemes.get("sil", 0.0)


def avatar(*arguments):
    """Run the command in this process. An error that would show a traceback is raised."""
    return CliRunner().invoke(cli, [str(a) for a in arguments], catch_exceptions=False)


def read_curves(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def tone(seconds, rate=24_000):
    return (0.3 * np.sin(2 * np.pi * 220 * np.arange(round(seconds * rate)) / rate)).astype("f4")


SCRIPT = (
    "I'm so sorry that your husband passed away.",
    " The account is now closed.",
    " Good news, your refund is approved!",
)
SCRIPT_STARTS = (0.0, 3.0, 5.0)


def script_sounds(rate=RATE):
    """A sound for each sentence of SCRIPT, ending in a pause."""
    return [np.append(speech(s, rate), silence(0.35, rate)) for s in (2.65, 1.65, 2.2)]


def by_keyword(said):
    """A decider function."""
    words = {"sorry": "sad", "died": "sad", "news": "happy", "thank": "grateful"}
    return next((face for word, face in words.items() if word in said.text.lower()), "neutral")


def wearing(pose):
    return max((n for n, w in pose.expressions.items() if w > 0.3), default=None)


def captions(frames):
    """When each of the agent's deltas was shown, and its text."""
    notes = ((frame.t, note) for frame in frames for note in frame.notes)
    return [(t, n.text) for t, n in notes if isinstance(n, Words) and n.direction == "output"]
