"""Lines in which the speaker names a feeling, which outweighs the occasion for it."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from training.decider.corpus import DATA, Line, read_lines

_FEELINGS = {
    "happy": "happy glad thrilled excited proud delighted overjoyed ecstatic elated relieved "
    "pleased grateful thankful blessed joyful stoked pumped lucky",
    "sad": "sad upset heartbroken devastated crushed disappointed lonely miserable depressed "
    "gutted bummed unhappy hurt alone down",
    "concerned": "scared afraid terrified frightened petrified worried nervous anxious horrified "
    "fearful panicked spooked",
}
_FITTING = {"happy": ("happy",), "sad": ("sad", "concerned"), "concerned": ("concerned", "sad")}
_DEGREES = ("", "", "so ", "so ", "really ", "very ", "pretty ", "super ", "absolutely ", "a bit ")
_FRAMES = (
    "I was {feeling} when {clause}.",
    "I was {feeling} when {clause}.",
    "I felt {feeling} when {clause}.",
    "I'm {feeling} because {clause}.",
    "I remember being {feeling} the day {clause}.",
    "When {clause}, I was {feeling}.",
    "{sentence} and I was {feeling}.",
    "{sentence}. I felt {feeling}.",
    "{sentence}. It made me {feeling}.",
    "{sentence}, I am {feeling}!",
    "I'm {feeling}. {sentence}.",
    "I have never been so {word} as when {clause}.",
)


def named_feelings(lines: Sequence[Line], count: int, rng: random.Random) -> Iterator[Line]:
    """Half are about an occasion that could go either way, and half about one of `lines`."""
    occasions = read_lines(DATA / "occasions.txt")
    told = [
        line
        for line in lines
        if line.expressions[0] in _FEELINGS
        and line.direction == "any"
        and line.text.startswith(("I ", "My ", "We "))
        and len(line.text.split()) < 11
    ]
    for _ in range(count):
        [kind] = rng.choices(list(_FEELINGS), (2, 1, 1))
        line = replace(rng.choice(occasions), intensity="medium", topic="plain")
        if rng.random() < 0.5:
            line = rng.choice(told)
            kind = line.expressions[0]
        word, sentence = rng.choice(_FEELINGS[kind].split()), line.text.rstrip(".!")
        text = rng.choice(_FRAMES).format(
            word=word,
            feeling=rng.choice(_DEGREES) + word,
            sentence=sentence,
            clause=sentence if sentence.startswith("I ") else sentence[0].lower() + sentence[1:],
        )
        yield replace(line, text=text, clear_at=None, expressions=_FITTING[kind])
