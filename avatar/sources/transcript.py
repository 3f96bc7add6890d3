"""A transcript file, as the agent's words in time."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from avatar.base.alignment import speech_spans, split_script, spread
from avatar.base.sentences import MAX_SENTENCE_WORDS, PAUSE_S, ends_sentence
from avatar.base.textfiles import read_text
from avatar.base.words import split_words
from avatar.errors import AvatarError
from avatar.events import Sound, Transcript
from avatar.realtime.tags import Tags
from avatar.sources.subtitles import Cue, read_cues
from avatar.vocabulary import Vocabulary

MAX_MB = 20
MAX_WORDS = 200_000  # about twenty hours of speech
_SCRIPT_SUFFIXES = (".txt", ".text", ".md")


def read_transcript(
    path: Path, speech: Iterable[Sound] = (), vocabulary: Vocabulary | None = None
) -> Iterator[Transcript]:
    """An event for each word. `speech` is read only for a plain script, which has no times.

    The whole file is checked now, so that a render never fails half-way.
    """
    text = unicodedata.normalize("NFC", read_text(path, MAX_MB))
    cues = read_cues(text, path, Tags(vocabulary or Vocabulary.load()).choices)
    if cues is None and path.suffix.lower() in _SCRIPT_SUFFIXES:
        _check_count(len(split_words(text)), path)
        return _events(_script_words(text, speech))
    cues = sorted((cue for cue in cues or () if cue.text.strip()), key=lambda cue: cue.start)
    _check_count(sum(len(split_words(cue.text)) for cue in cues), path)
    return _events(list(_cue_words(cues)))


def _check_count(words: int, path: Path) -> None:
    if not words:
        raise AvatarError(
            f"{path} has no timed words. Give SRT, WebVTT, Whisper's JSON or a script in a .txt."
        )
    if words > MAX_WORDS:
        raise AvatarError(f"{path} has over {MAX_WORDS:,} words. Render it in parts.")


def _spaced_words(text: str) -> list[str]:
    return split_script(" " + " ".join(text.split())) if text.strip() else []


def _script_words(text: str, speech: Iterable[Sound]) -> list[Cue]:
    words = [pair for line in text.splitlines() for pair in enumerate(_spaced_words(line))]
    times = spread([word.strip() for _, word in words], speech_spans(speech))
    return [Cue(word, *span, not place) for (place, word), span in zip(words, times, strict=True)]


def _cue_words(cues: list[Cue]) -> Iterator[Cue]:
    for cue, following in itertools.zip_longest(cues, cues[1:]):
        words, start = _spaced_words(cue.text), max(cue.start, 0.0)
        # Cues that overlap would have their words shuffled together.
        end = max(start, min(cue.end, following.start) if following else cue.end)
        for place, span in enumerate(spread([word.strip() for word in words], [(start, end)])):
            yield Cue(words[place], *span, cue.starts_phrase and not place)


def _events(words: list[Cue]) -> Iterator[Transcript]:
    """Each carries the rest of its sentence, for the deciders."""
    ids = itertools.count()
    for sentence in _sentences(words):
        said = [word.text for word in sentence]
        for index, word in enumerate(sentence):
            name, rest = f"word_{next(ids)}", "".join(said[index + 1 :])
            start, end = round(word.start, 3), round(word.end, 3)
            yield Transcript("output", said[index], name, start, end, upcoming=rest, at=word.start)


def _sentences(words: list[Cue]) -> Iterator[list[Cue]]:
    punctuated = any(ends_sentence(word.text) for word in words)
    sentence: list[Cue] = []
    for word in words:
        if sentence and (
            ends_sentence(sentence[-1].text)
            or word.start - sentence[-1].end > PAUSE_S
            or (word.starts_phrase and not punctuated)
            or len(sentence) == MAX_SENTENCE_WORDS
        ):
            yield sentence
            sentence = []
        sentence.append(word)
    yield sentence
