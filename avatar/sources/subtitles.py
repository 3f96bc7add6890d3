"""SRT, WebVTT and Whisper's JSON, as the agent's transcript."""

import html
import itertools
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from avatar.base.sentences import PAUSE_S, ends_sentence
from avatar.base.textfiles import read_text
from avatar.engine.reactions.wire import delta_event, number
from avatar.errors import AvatarError
from avatar.events import LiveEvent

MAX_MB = 20
MAX_WORDS = 200_000  # about twenty hours of speech
MAX_CUES = 200_000
_MAX_CUE = 20_000  # characters
_SENTENCE_WORDS = 24
_ADJOINING_S = 0.05
_FORMATS = "SRT, WebVTT or Whisper's JSON"

_JSON = re.compile(r"\s*(?:\{\s*[\"}]|\[\s*[\[{\]])")
# Read here, since pysubs2 takes 00:01.50 for 1.05 s, and a note between cues for speech.
_TIME = r"(-?)(?:(\d{1,4}):)?(\d\d?):(\d\d?)[.,](\d{1,3})\d*"
_TIMING = re.compile(rf"(?:\d+\s)?\W*?{_TIME}\s*--+>\s*{_TIME}")
# Looser than a timing, so that a mistyped one is reported and not read out as words.
_BEFORE_TIMING = re.compile(r"\n(?=(?=.*-->).*\d:\d| *\d+:\d\d:\d\d[.,]\d+\D{1,6}\d+:\d)")
_NOTE = re.compile(r"\n\n(?:NOTE|STYLE|REGION)\b.*", re.DOTALL)
# Tags, styling, descriptions of sounds, WhisperX's "[SPEAKER_00]:" and notes of music.
_UNSPOKEN = re.compile(
    r"</?(?:[A-Za-z]|\d\d?:)[^<>]{0,200}>|\{\\[^{}]{0,200}\}|\[[^\[\]]{0,200}\]:?|[♪♫]"
)
_NO_CHARACTER = re.compile(r"&#\d{8,};?")  # html.unescape fails on thousands of digits
_SPEAKER = re.compile(r"^(?:[-\u2013\u2014](?!\d)|>>)? *(?:[A-Z][A-Z\d ]{1,20}: )?")
_NAME = re.compile(r"^[^:!?]{1,60}: ")


@dataclass(frozen=True, slots=True)
class _Span:
    text: str
    start: float
    end: float
    opens_cue: bool = False


def read_transcript(path: Path) -> Iterator[LiveEvent]:
    """A delta for each word. Its `upcoming` is the rest of the sentence, for the deciders.

    The whole file is checked now, so that a render never fails half-way.
    """
    text = read_text(path, MAX_MB)
    read = _whisper_cues(text, path) if _JSON.match(text) else _subtitle_cues(text, path)
    cues = sorted((cue for cue in read if cue.text.strip()), key=lambda cue: cue.start)
    if not cues:
        raise AvatarError(f"{path} has no timed words. Give {_FORMATS}.")
    if sum(len(cue.text.split()) for cue in cues) > MAX_WORDS:
        raise AvatarError(f"{path} has over {MAX_WORDS:,} words. Render it in parts.")
    return _deltas(cues)


def _subtitle_cues(text: str, path: Path) -> list[_Span]:
    is_vtt = text.lstrip().startswith("WEBVTT")
    is_from_teams = re.search(r"\n0:\d:\d", text) is not None
    blocks = _BEFORE_TIMING.split(f"\n{text}", MAX_CUES + 1)[1:]
    if len(blocks) > MAX_CUES:
        raise AvatarError(f"{path} has over {MAX_CUES:,} cues. Render it in parts.")
    cues: list[_Span] = []
    earlier: list[str] = []
    for place, block in enumerate(blocks, 1):
        _check_length(block, path)
        timing, _, body = block.partition("\n")
        start, end = _times(timing, is_from_teams, path)
        lines = _lines(body, is_vtt, is_last=place == len(blocks))
        adjoins = bool(cues) and abs(start - cues[-1].end) < _ADJOINING_S
        if adjoins and lines == earlier:  # repeated for each word that is highlighted
            cues[-1] = replace(cues[-1], end=end)
            continue
        # Rolling captions begin each cue with the line that ended the last.
        rolls = lines[:1] == earlier[-1:] and (adjoins or len(lines) > 1)
        cues.append(_Span(" ".join(lines[1:] if rolls else lines), start, end, True))
        earlier = lines or earlier
    # Zoom's WebVTT names the speaker in every cue. Elsewhere, words before a colon are speech.
    if is_vtt and sum(bool(_NAME.match(cue.text)) for cue in cues) > max(1, 0.75 * len(cues)):
        return [replace(cue, text=_NAME.sub("", cue.text)) for cue in cues]
    return cues


def _times(timing: str, is_from_teams: bool, path: Path) -> tuple[float, float]:
    if not (found := _TIMING.match(timing)):
        raise AvatarError(
            f"{path} has times that cannot be read: {timing.strip()[:60]!r}. "
            "Write them as 00:00:01.000 --> 00:00:02.500."
        )

    def read(sign: str, hours: str, minutes: str, seconds: str, rest: str) -> float:
        # Teams pads no number: its 0:0:2.90 is 2.09 s.
        milliseconds = int(rest if is_from_teams else rest.ljust(3, "0"))
        time = 3600 * int(hours) + 60 * int(minutes) + int(seconds) + milliseconds / 1000
        return -time if sign else time

    parts = found.groups("0")
    return read(*parts[:5]), read(*parts[5:])


def _lines(body: str, is_vtt: bool, *, is_last: bool) -> list[str]:
    """The spoken lines in all that follows a timing, up to the next."""
    body = "".join("\n" + " ".join(line.split()) for line in body.split("\n"))
    if not is_last:  # the next cue's name or number is at the end
        words, _, label = (body if is_vtt else body.rstrip()).rpartition("\n")
        if words.endswith("\n") if is_vtt else label.isdigit():
            body = words
    body = _UNSPOKEN.sub("", _NOTE.sub("", body) if is_vtt else body)
    body = html.unescape(_NO_CHARACTER.sub("", body))
    spoken = (_SPEAKER.sub("", line.strip()) for line in body.split("\n") if line)
    return [line for line in spoken if line]


def _whisper_cues(text: str, path: Path) -> list[_Span]:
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
    cues: list[_Span] = []
    for place, entry in enumerate(entries, 1):
        segment = _whisper_span(entry)
        if segment is None:
            raise AvatarError(f"Segment {place} of {path} needs a text, a start and an end.")
        timed = entry.get("words")
        words = [_whisper_span(word) for word in timed] if isinstance(timed, list) else []
        # Aligners leave some words untimed, and then the segment's own times serve.
        cues += filter(None, words) if words and all(words) else [segment]
    return _whole_words(cues, path)


def _whisper_span(entry: object) -> _Span | None:
    match entry:
        case {"start": start, "end": end}:
            times, per_second = (number(start), number(end)), 1
        case {"offsets": {"from": start, "to": end}}:  # whisper.cpp
            times, per_second = (number(start), number(end)), 1000
        case {"timestamp": [start, end]}:  # Transformers, whose last chunk may have no end
            times, per_second = (number(start), number(start if end is None else end)), 1
        case _:
            return None
    match entry, times:
        case {"text": str(text)} | {"word": str(text)}, (float(start), float(end)):
            text = _UNSPOKEN.sub("", text)
            return _Span(text, start / per_second, end / per_second, " " in text.strip())
    return None


def _whole_words(cues: list[_Span], path: Path) -> list[_Span]:
    """Where words bring their own space, one without it is a piece of the last: " didn", "'t"."""
    spaced = sum(cue.text.startswith(" ") for cue in cues) > len(cues) / 2
    whole: list[_Span] = []
    for cue in cues:
        follows_word = whole and not whole[-1].opens_cue and cue.start - whole[-1].end < PAUSE_S
        if spaced and follows_word and " " not in cue.text:
            whole[-1] = replace(whole[-1], text=whole[-1].text + cue.text, end=cue.end)
        else:
            whole.append(cue)
        _check_length(whole[-1].text, path)
    return whole


def _check_length(cue: str, path: Path) -> None:
    if len(cue) > _MAX_CUE:
        raise AvatarError(f"{path} has a cue of over {_MAX_CUE:,} characters. Split it.")


def _deltas(cues: list[_Span]) -> Iterator[LiveEvent]:
    punctuated = any(ends_sentence(word) for cue in cues for word in cue.text.split())
    ids = itertools.count()
    for sentence in _sentences(_words(cues), punctuated):
        said = [f" {word.text}" for word in sentence]
        for index, word in enumerate(sentence):
            delta = delta_event("output", f"word_{next(ids)}", said[index], word.start, word.end)
            yield LiveEvent(delta | {"upcoming": "".join(said[index + 1 :])}, word.start)


def _words(cues: list[_Span]) -> Iterator[_Span]:
    """Each cue's time, shared among its words by their length."""
    for cue, following in itertools.zip_longest(cues, cues[1:]):
        words = unicodedata.normalize("NFC", cue.text).split()
        # Cues that overlap would have their words shuffled together.
        start, end = max(cue.start, 0.0), min(cue.end, following.start) if following else cue.end
        pace = max(end - start, 0.0) / sum(len(word) + 1 for word in words)
        for index, word in enumerate(words):
            end = start + pace * (len(word) + 1)
            yield _Span(word, start, end, cue.opens_cue and index == 0)
            start = end


def _sentences(words: Iterable[_Span], punctuated: bool) -> Iterator[list[_Span]]:
    sentence: list[_Span] = []
    for word in words:
        if sentence and (
            ends_sentence(sentence[-1].text)
            or word.start - sentence[-1].end > PAUSE_S
            or (word.opens_cue and not punctuated)
            or len(sentence) == _SENTENCE_WORDS
        ):
            yield sentence
            sentence = []
        sentence.append(word)
    yield sentence
