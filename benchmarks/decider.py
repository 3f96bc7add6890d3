"""The local decider on lines that it was not trained on, beside VADER; and its cost per delta."""

import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence

import click
import numpy as np

from avatar.deciders import open_decider
from avatar.deciders.model import shared_model
from avatar.deciders.smoother import SMILES, TROUBLES, react
from avatar.events import Decision, Direction, Transcript
from avatar.vocabulary import NEUTRAL, Vocabulary
from benchmarks.report import publish, table
from benchmarks.timing import timing
from training.decider.corpus import DATA, Line, read_lines, score, unpunctuated

_VADER = "vaderSentiment==3.3.2"
_VADER_THRESHOLD = 0.05  # its authors' own
_WORD_S = 0.3
_CALL_WORDS = 6000  # half an hour of unbroken speech


def _deltas(direction: Direction, words: Sequence[str]) -> Iterator[Transcript]:
    for index, word in enumerate(words):
        start = index * _WORD_S
        yield Transcript(direction, f" {word}", str(index), start, start + _WORD_S)


def whole(line: Line) -> str:
    return react(shared_model().opinion(line.speaker, line.text)).expression


def streamed(line: Line, text: str) -> list[str]:
    """The faces shown one after another, from rest."""
    decider = open_decider("local", Vocabulary.load(), real_time=False)
    faces = [NEUTRAL]
    for delta in _deltas(line.speaker, text.split()):
        for event in decider.route(delta):
            if isinstance(event, Decision):
                faces.append(str(event.answers["expression"].choice))
    return [face for face, _ in itertools.groupby(faces)]


def _vader() -> Callable[[Line], str]:
    with tempfile.TemporaryDirectory() as folder:
        install = ["pip", "install", "--quiet", "--no-deps", "--target", folder, _VADER]
        subprocess.run(install, check=True)
        sys.path.append(folder)
        from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

        analyser = SentimentIntensityAnalyzer()

    def answer(line: Line) -> str:
        compound = analyser.polarity_scores(line.text)["compound"]
        if abs(compound) < _VADER_THRESHOLD:
            return NEUTRAL
        faces = SMILES if compound > 0 else TROUBLES
        return next((face for face in faces if face in line.expressions), faces[0])

    return answer


def _quality(name: str, vader: Callable[[Line], str]) -> str:
    lines = read_lines(DATA / f"{name}.txt")
    shown = [streamed(line, line.text) for line in lines]
    answers = {
        "Ours, whole line": [whole(line) for line in lines],
        "Ours, word by word": [faces[-1] for faces in shown],
        "Ours, word by word, no punctuation": [
            streamed(line, unpunctuated(line.text))[-1] for line in lines
        ],
        "VADER, whole line": [vader(line) for line in lines],
    }
    scores = {system: score(lines, given) for system, given in answers.items()}
    columns = list(scores["VADER, whole line"])
    rows = [[system, *(f"{s[column]:.1%}" for column in columns)] for system, s in scores.items()]
    bad = [faces for line, faces in zip(lines, shown, strict=True) if line.is_bad_news]
    passing_smile = np.mean([any(face in SMILES for face in faces) for faces in bad])
    steady = np.mean([len(faces) <= 2 for faces in shown])
    return (
        f"**`{name}.txt`**: {len(lines)} lines, {len(bad)} of them bad news.\n\n"
        f"{table(['', *columns], rows)}\n\n"
        f"Word by word, the face changed at most once in {steady:.1%} of lines. "
        f"It smiled at some point in {passing_smile:.1%} of the bad news."
    )


def _costs(words: Sequence[str]) -> list[tuple[float, float, float]]:
    """Each delta's wall time, CPU time and CPU time in inference alone."""
    decider = open_decider("local", Vocabulary.load(), real_time=False)
    model, costs = shared_model(), []
    with timing([(model._session, "run")], time.process_time) as inference:
        for delta in _deltas("input", words):
            inference.clear()
            wall, cpu = time.perf_counter(), time.process_time()
            decider.route(delta)
            costs.append((time.perf_counter() - wall, time.process_time() - cpu, sum(inference)))
    return costs


def _latency() -> str:
    text = " ".join(line.text for line in read_lines(DATA / "test.txt"))
    call = _costs(list(itertools.islice(itertools.cycle(text.split()), _CALL_WORDS)))
    cases = {
        "First 1,000 words of a call": call[:1000],
        f"Last 1,000 of {_CALL_WORDS:,} words": call[-1000:],
        "No punctuation or pause (the worst case)": _costs(unpunctuated(text).split()[:1000]),
    }
    rows = []
    for case, costs in cases.items():
        wall, cpu, inference = 1000 * np.array(costs).T
        figures = *np.percentile(wall, [50, 95]), cpu.mean(), inference.mean()
        rows.append([case, *(f"{ms:.1f}" for ms in figures), f"{cpu.sum() / inference.sum():.2f}"])
    header = ["median ms", "p95 ms", "mean ms of CPU", "inference alone", "ratio"]
    return table(["Per delta, one thread", *header], rows)


@click.command()
def main() -> None:
    vader = _vader()
    shared_model()
    quality = [_quality(name, vader) for name in ("test", "dev_everyday", "dev")]
    publish("decider", "\n\n".join([*quality, _latency()]))


if __name__ == "__main__":
    main()
