"""The local decider on lines that it was not trained on, beside VADER; and what it costs."""

import csv
import itertools
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import click
import numpy as np

from avatar.base.words import split_words
from avatar.deciders import open_decider
from avatar.deciders.reader import read_line
from avatar.deciders.smoother import SMILES, TROUBLES
from avatar.events import Decision, Direction, Transcript
from avatar.vocabulary import NEUTRAL, Vocabulary
from benchmarks.report import publish, table
from training.decider.corpus import DATA, Line, read_lines, score, unpunctuated
from training.decider.public import read_plain_requests

_VADER = "vaderSentiment==3.3.2"
_VADER_THRESHOLD = 0.05  # its authors' own
_WORD_S = 0.3
_TIMED_WORDS = 1000
_NAMES = {
    **dict.fromkeys(("en", "eng"), "English"),
    **dict.fromkeys(("es", "esp"), "Spanish"),
    **dict.fromkeys(("zh", "chn"), "Chinese"),
    **dict.fromkeys(("de", "deu"), "German"),
    **dict.fromkeys(("pt", "ptbr"), "Portuguese"),
    **dict.fromkeys(("ru", "rus"), "Russian"),
    "fr": "French",
    "ja": "Japanese",
}
_MEMORY = """
import psutil
from avatar import Face
face, resident = Face(None), lambda: psutil.Process().memory_info().rss / 1e6
before = resident()
for text in ("I got the job today!", "Mi marido murió la semana pasada."):
    face.transcript(text, "input")
    print(round(resident() - before))
"""

Judge = Callable[[str], str]


def _deltas(direction: Direction, text: str, start: float = 0.0) -> Iterator[Transcript]:
    for index, word in enumerate(split_words(f" {text}")):
        at = start + index * _WORD_S
        yield Transcript(direction, word, f"{direction}{index}", at, at + _WORD_S)


def whole(text: str, direction: Direction = "input", after: str = "") -> str:
    reaction = read_line(direction, text, after).reaction
    return reaction.expression if reaction else NEUTRAL


def streamed(text: str, direction: Direction = "input", after: str = "") -> list[str]:
    """The faces shown one after another, from rest."""
    decider = open_decider("local", Vocabulary.load(), real_time=False)
    earlier = list(_deltas("input" if direction == "output" else "output", after))
    faces = [NEUTRAL]
    for delta in (*earlier, *_deltas(direction, text, len(earlier) * _WORD_S)):
        for event in decider.route(delta):
            is_wanted = isinstance(event, Decision) and event.direction == direction
            if is_wanted and "expression" in event.answers:
                faces.append(str(event.answers["expression"].choice))
    return [face for face, _ in itertools.groupby(faces)]


def _as_speech(text: str) -> str:
    """The last feeling shown, as the words come one by one without punctuation."""
    return next((face for face in streamed(unpunctuated(text))[::-1] if face != NEUTRAL), NEUTRAL)


def _vader() -> Judge:
    with tempfile.TemporaryDirectory() as folder:
        install = ["pip", "install", "--quiet", "--no-deps", "--target", folder, _VADER]
        subprocess.run(install, check=True)
        sys.path.append(folder)
        from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

        analyser = SentimentIntensityAnalyzer()

    def judge(text: str) -> str:
        compound = analyser.polarity_scores(text)["compound"]
        return NEUTRAL if abs(compound) < _VADER_THRESHOLD else "happy" if compound > 0 else "sad"

    return judge


def _share(faces: Sequence[str], among: Sequence[str]) -> str:
    return f"{np.mean([face in among for face in faces]):.1%}"


def _news_row(name: str, judge: Judge, good: Sequence[str], bad: Sequence[str]) -> list[str]:
    at_good, at_bad = list(map(judge, good)), list(map(judge, bad))
    return [
        name,
        f"{len(good)} / {len(bad)}",
        _share(at_good, SMILES),
        _share(at_bad, TROUBLES),
        _share(at_bad, SMILES),
        _share(at_good, TROUBLES),
    ]


def _news(path: Path) -> str:
    sets: dict[str, dict[str, list[str]]] = defaultdict(lambda: {"good": [], "bad": []})
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            sets[row["set"]][row["news"]].append(row["text"])
    talk = sets.pop("conversation")
    rows = [
        _news_row("**Conversation**, English", whole, **talk),
        _news_row("The same, as speech", _as_speech, **talk),
        _news_row("The same, by VADER", _vader(), **talk),
        *(_news_row(f"Posts, {_NAMES[code]}", whole, **news) for code, news in sets.items()),
    ]
    for code in ("fr", "ja"):
        lines = read_lines(DATA / f"scoring/{code}.txt")
        good, bad = ([n.text for n in lines if n.expressions[0] == e] for e in ("happy", "sad"))
        rows.append(_news_row(f"Model-labelled, {_NAMES[code]}", whole, good, bad))
    header = ["fits good news", "fits bad news", "smile at bad", "sorrow at good"]
    return table(["News", "good / bad lines", *header], rows)


def _plain(folder: Path) -> str:
    sets = read_plain_requests(folder)
    for path in sorted((DATA / "scoring").glob("??.txt")):
        plain = [line.text for line in read_lines(path) if line.expressions == (NEUTRAL,)]
        sets[path.stem, "model-labelled"] = plain
    rows = [
        [_NAMES[code], source, len(lines), _share(list(map(whole, lines)), [NEUTRAL])]
        for (code, source), lines in sets.items()
    ]
    return table(["Commands and questions", "source", "lines", "left neutral"], rows)


def _grave_news() -> str:
    lines = read_lines(DATA / "scoring/grave_news.txt")

    def smiles(with_news: bool) -> int:
        shown = (streamed(n.text, "output", n.question if with_news else "") for n in lines)
        return sum(any(face in SMILES for face in faces) for faces in shown)

    return (
        f"Of {len(lines)} replies to grave news, {smiles(True)} got a smile at any word. "
        f"Without the news before them, {smiles(False)} did."
    )


def _own_lines(lines: Sequence[Line]) -> str:
    scores = score(lines, [streamed(line.text, line.speaker)[-1] for line in lines])
    figures = ", ".join(f"{name} {share:.1%}" for name, share in scores.items())
    return f"On {len(lines)} model-labelled English lines with all eleven expressions: {figures}."


def _delta_costs(text: str) -> list[str]:
    decider = open_decider("local", Vocabulary.load(), real_time=False)
    costs = []
    for delta in itertools.islice(_deltas("input", f"{text} " * 10), _TIMED_WORDS):
        wall, cpu = time.perf_counter(), time.process_time()
        decider.route(delta)
        costs.append((time.perf_counter() - wall, time.process_time() - cpu))
    wall, cpu = 1000 * np.array(costs).T
    return [f"{ms:.1f}" for ms in (*np.percentile(wall, [50, 95]), np.percentile(cpu, 95))]


def _costs() -> str:
    rows = []
    for code, name in (("en", "test"), ("fr", "scoring/fr"), ("ja", "scoring/ja")):
        text = " ".join(line.text for line in read_lines(DATA / f"{name}.txt") if not line.question)
        rows.append([_NAMES[code], *_delta_costs(text)])
        rows.append([f"{_NAMES[code]}, no punctuation or pause", *_delta_costs(unpunctuated(text))])
    english, both = subprocess.check_output([sys.executable, "-c", _MEMORY], text=True).split()
    return (
        f"{table(['Per delta, one thread', 'median ms', 'p95 ms', 'p95 ms of CPU'], rows)}\n\n"
        f"The decider adds {english} MB to a process for English, and {both} MB with both models."
    )


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """FOLDER holds the public data that docs/benchmarks/decider.md lists."""
    own = read_lines(DATA / "test.txt")
    parts = [_news(folder / "dev.tsv"), _plain(folder), _grave_news(), _own_lines(own), _costs()]
    publish("decider", "\n\n".join(parts))


if __name__ == "__main__":
    main()
