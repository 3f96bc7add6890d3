"""SRT, WebVTT and Whisper's JSON, as the agent's transcript."""

import html
import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pysubs2

from avatar.errors import AvatarError
from avatar.reactions.wire import delta_event, number
from avatar.sentences import PAUSE_S, ends_sentence
from avatar.textfiles import read_text
from avatar.timeline import Event

MAX_MB = 20
MAX_WORDS = 200_000  # about twenty hours of speech
MAX_CUES = 50_000
_MAX_CUE = 20_000  # characters
_SENTENCE_WORDS = 24
_FORMATS = "SRT, WebVTT or Whisper's JSON"

# Tags, styling, descriptions of sounds and notes of music.
_UNSPOKEN = re.compile(r"</?[\w:.][^<>]{0,200}>|\{\\[^{}]{0,200}\}|\[[^\[\]]{0,200}\]|[♪♫]")
_BEFORE_TIMING = re.compile(r"\n(?=.*-->)(?=.*\d:\d\d)")
_SPEAKER = re.compile(r"^(?:-|>>)? *(?:[A-Z][A-Z ]{1,20}: )?")


@dataclass(frozen=True, slots=True)
class _Span:
    text: str
    start: float
    end: float
    opens_cue: bool = False


def read_transcript(path: str | Path) -> list[Event]:
    """A delta for each word. Its `upcoming` is the rest of the sentence, for the deciders."""
    path = Path(path)
    text = read_text(path, MAX_MB)
    is_json = text.lstrip().startswith(("{", "["))
    cues = _whisper_cues(text, path) if is_json else _subtitle_cues(text, path)
    words: list[_Span] = []
    for cue in sorted(cues, key=lambda cue: cue.start):
        words += _words(cue)
        if len(words) > MAX_WORDS:
            raise AvatarError(f"{path} has over {MAX_WORDS:,} words. Render it in parts.")
    if not words:
        raise AvatarError(f"{path} has no timed words. Give {_FORMATS}.")
    events: list[Event] = []
    for sentence in _sentences(words):
        said = [f" {word.text}" for word in sentence]
        for index, word in enumerate(sentence):
            delta = delta_event("output", f"word_{len(events)}", said[index], word.start, word.end)
            events.append(Event(delta | {"upcoming": "".join(said[index + 1 :])}, word.start))
    return sorted(events, key=lambda event: event.at or 0.0)  # cues may overlap


def _subtitle_cues(text: str, path: Path) -> Iterator[_Span]:
    kind = "vtt" if text.lstrip().startswith("WEBVTT") else "srt"
    earlier: list[str] = []
    blocks = _BEFORE_TIMING.split(f"\n{text}")[1:]
    if len(blocks) > MAX_CUES:
        raise AvatarError(f"{path} has over {MAX_CUES:,} cues. Render it in parts.")
    for block in blocks:
        # pysubs2 would take the notes and names between cues, and inline times, for part of a cue.
        timing, _, body = block.partition("\n")
        if len(block) > _MAX_CUE:
            raise AvatarError(f"{path} has a cue of over {_MAX_CUE:,} characters. Split it.")
        if kind == "vtt":
            body = f"\n{body}".partition("\n\n")[0]
        else:  # less the next cue's number
            body = re.sub(r"\n *\d+$", "", f"\n{body}".rstrip(" "))
        body = _UNSPOKEN.sub("", html.unescape(body))
        lines = [_SPEAKER.sub("", line.strip()) for line in body.splitlines() if line.strip()]
        # Rolling captions begin each cue with the line that ended the last.
        new = lines[1:] if kind == "vtt" and lines[:1] == earlier[-1:] else lines
        earlier = lines or earlier
        parsed = pysubs2.SSAFile.from_string(timing, format_=kind)
        if not parsed:
            raise AvatarError(
                f"{path} has times that cannot be read: {timing.strip()[:60]!r}. Write them as "
                + (
                    "00:01.000 --> 00:02.500."
                    if kind == "vtt"
                    else "00:00:01,000 --> 00:00:02,500."
                )
            )
        yield _Span(" ".join(new), parsed[0].start / 1000, parsed[0].end / 1000, True)


def _whisper_cues(text: str, path: Path) -> Iterator[_Span]:
    try:
        result = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise AvatarError(f"{path} is not valid JSON: {error}. Give {_FORMATS}.") from error
    match result:
        case (
            {"segments": [_, *_] as entries}
            | {"transcription": [*entries]}
            | {"chunks": [*entries]}
            | {"words": [*entries]}
            | [*entries]
        ):
            pass
        case _:
            raise AvatarError(
                f"{path} has no timed words. Ask Whisper for verbose_json, SRT or WebVTT."
            )
    for place, entry in enumerate(entries, 1):
        segment = _whisper_span(entry)
        if segment is None:
            raise AvatarError(f"Segment {place} of {path} needs a text, a start and an end.")
        timed = entry.get("words")
        words = [_whisper_span(word) for word in timed] if isinstance(timed, list) else []
        # Aligners leave some words untimed, and then the segment's own times serve.
        yield from filter(None, words) if words and all(words) else [segment]


def _whisper_span(entry: object) -> _Span | None:
    match entry:
        case {"start": start, "end": end}:
            times = number(start), number(end)
        case {"offsets": {"from": int(start), "to": int(end)}} if number(start + end):
            times = start / 1000, end / 1000  # whisper.cpp
        case {"timestamp": [start, end]}:  # Transformers, whose last chunk may have no end
            times = number(start), number(start if end is None else end)
        case _:
            return None
    match entry, times:
        case {"text": str(text)} | {"word": str(text)}, (float(start), float(end)):
            return _Span(_UNSPOKEN.sub("", text), start, end, " " in text.strip())
    return None


def _words(cue: _Span) -> Iterator[_Span]:
    """The cue's time, shared among its words by their length."""
    words = unicodedata.normalize("NFC", cue.text).split(maxsplit=MAX_WORDS)
    start = max(cue.start, 0.0)
    pace = max(cue.end - start, 0.0) / max(1, sum(len(word) + 1 for word in words))
    for index, word in enumerate(words):
        end = start + pace * (len(word) + 1)
        yield _Span(word, start, end, cue.opens_cue and index == 0)
        start = end


def _sentences(words: list[_Span]) -> Iterator[list[_Span]]:
    punctuated = any(ends_sentence(word.text) for word in words)
    sentence = [words[0]]
    for last, word in pairwise(words):
        if (
            ends_sentence(last.text)
            or word.start - last.end > PAUSE_S
            or (word.opens_cue and not punctuated)
            or len(sentence) == _SENTENCE_WORDS
        ):
            yield sentence
            sentence = []
        sentence.append(word)
    yield sentence
