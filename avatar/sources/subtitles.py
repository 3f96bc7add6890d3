"""SRT, WebVTT and Whisper's JSON, as timed text.

Only markup is left out: whatever could be a spoken word is read. The subtitle libraries (pysubs2,
srt, webvtt-py) each lose words without a notice, such as those on a timing's own line.
"""

import html
import itertools
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from avatar.agents.gpt_live.wire import number
from avatar.base.sentences import PAUSE_S
from avatar.errors import AvatarError

MAX_CUES = 200_000
_MAX_CUE = 20_000  # characters
_TRANSITION_S = 0.05  # no cue that is meant to be read is this short
_GAP_S = 0.05  # less is rounding

_JSON = re.compile(r"\s*(?:\{\s*[\"}]|\[\s*[\[{\]])")
_TIME = r"(-?)(?:(\d{1,4}):)?(\d\d?):(\d\d?)[.,](\d{1,3})\d*"
_SETTINGS = r"(?:\s+(?:align|line|position|region|size|vertical|[XY][12]):\S+)*"
_TIMING = re.compile(rf"(?:\d+\s)?\W*?{_TIME}\s*--+>\s*{_TIME}\]?{_SETTINGS}")
# Looser than a timing, so that a mistyped one is reported and not read out as words.
_BEFORE_TIMING = re.compile(r"\n(?=(?=.*-->).*\d:\d| *\d+:\d\d:\d\d[.,]\d+\D{1,6}\d+:\d)")
# The next cue's number or name, just above its timing or in a paragraph of its own.
_SRT_LABEL = re.compile(r"\n\d+\Z|\n\n\d+\n+\Z")
_VTT_LABEL = re.compile(r"\n\n.+\Z")
# Files that were joined have a header between two cues.
_NOTE = re.compile(r"\n(?:\n(?:NOTE|STYLE|REGION)|WEBVTT)\b.*", re.DOTALL)
_MARKUP = re.compile(
    r"</?(?:[biusc]|em|strong|ruby|rt|\d[\d:.]{1,20})(?:\.[^<> ]{1,200})? ?>"
    r"|</?(?:v|lang|font|span)(?:[ .][^<>]{0,200})?>"
    r"|\{\\[^{}]{0,200}\}"  # SubStation's styling
    r"|(?<!\w)\[([^\[\]]{0,200})\]:?|[♪♫]",  # "[music]", and WhisperX's "[SPEAKER_00]:"
    re.IGNORECASE,
)
_LINE_BREAK = re.compile(r"<br ?/?>|\\N")
_NO_CHARACTER = re.compile(r"&#\d{8,};?")  # html.unescape fails on thousands of digits
_NEW_SPEAKER = re.compile(r"^(?:[-\u2013\u2014](?!\d)|>>) *")
_HIGHLIGHT_END = re.compile(r"</(?:u|font)>")

IsTag = Callable[[str], object]  # of the text between brackets


@dataclass(frozen=True, slots=True)
class Cue:
    text: str
    start: float
    end: float
    starts_phrase: bool = False


def read_cues(text: str, path: Path, is_tag: IsTag) -> list[Cue] | None:
    """None if the text has no timings. Of what is in brackets, only tags are kept."""
    if _JSON.match(text) or path.suffix.lower() == ".json":
        return _whisper_cues(text, path, is_tag)
    text = text.replace("\ufeff", "")  # files that were joined each bring their byte order mark
    blocks = _BEFORE_TIMING.split(f"\n{text}", MAX_CUES + 1)[1:]
    if len(blocks) > MAX_CUES:
        raise AvatarError(f"{path} has over {MAX_CUES:,} cues. Render it in parts.")
    return _subtitle_cues(blocks, text, path, is_tag) if blocks else None


def _subtitle_cues(blocks: list[str], text: str, path: Path, is_tag: IsTag) -> list[Cue]:
    is_vtt = text.lstrip().startswith("WEBVTT")
    is_from_teams = re.search(r"\n0:\d:\d", text) is not None
    label = _VTT_LABEL if is_vtt else _SRT_LABEL
    cues: list[Cue] = []
    letters_left = 0  # after the last cue's highlight
    for place, block in enumerate(blocks, 1):
        _check_length(block, path)
        start, end, body = _split_timing(block, is_from_teams, path)
        body = "\n".join(" ".join(line.split()) for line in body.split("\n"))
        body = label.sub("", body) if place < len(blocks) else body
        body = _NOTE.sub("", body) if is_vtt else body
        if not (words := _spoken(body, is_tag)):
            continue
        *highlighted, rest = _HIGHLIGHT_END.split(body)
        letters = sum(map(str.isalnum, _spoken(rest, is_tag))) if highlighted else 0
        # Whisper repeats a cue, with no gap, as its highlight moves on to the last word.
        if letters < letters_left and words == cues[-1].text and start < cues[-1].end + _GAP_S:
            cues[-1] = replace(cues[-1], end=end)
            letters_left = letters if highlighted else letters_left
        else:
            cues.append(Cue(words, start, end, starts_phrase=True))
            letters_left = letters
    return _unrolled(cues)


def _split_timing(block: str, is_from_teams: bool, path: Path) -> tuple[float, float, str]:
    """A cue's start and end, and all that follows them."""
    line, newline, rest = block.partition("\n")
    if not (found := _TIMING.match(line)):
        raise AvatarError(
            f"{path} has times that cannot be read: {line.strip()[:60]!r}. "
            "Write them as 00:00:01.000 --> 00:00:02.500."
        )

    def read(sign: str, hours: str, minutes: str, seconds: str, fraction: str) -> float:
        # Teams pads no number: its 0:0:2.90 is 2.09 s.
        milliseconds = int(fraction if is_from_teams else fraction.ljust(3, "0"))
        time = 3600 * int(hours) + 60 * int(minutes) + int(seconds) + milliseconds / 1000
        return -time if sign else time

    parts = found.groups("0")
    return read(*parts[:5]), read(*parts[5:]), line[found.end() :] + newline + rest


def _without_markup(text: str, is_tag: IsTag) -> str:
    return _MARKUP.sub(lambda found: f"[{found[1]}]" if found[1] and is_tag(found[1]) else "", text)


def _spoken(body: str, is_tag: IsTag) -> str:
    body = _without_markup(_LINE_BREAK.sub("\n", body), is_tag)
    body = html.unescape(_NO_CHARACTER.sub("", body))
    return "\n".join(filter(None, (_NEW_SPEAKER.sub("", ln.strip()) for ln in body.split("\n"))))


def _unrolled(cues: list[Cue]) -> list[Cue]:
    """Rolling captions begin each cue with the line that ended the last.

    People repeat themselves too, so the whole file must show it: by YouTube's transitions, which
    last 10 ms, or by doing so in every cue that has several lines.
    """
    repeats = {
        index: cue.text.partition("\n")[0] == earlier.text.rpartition("\n")[2]
        for index, (earlier, cue) in enumerate(itertools.pairwise(cues), 1)
        if "\n" in cue.text or 0 < cue.end - cue.start < _TRANSITION_S
    }
    transitions = any(repeats[index] and "\n" not in cues[index].text for index in repeats)
    if not (transitions or (len(repeats) > 1 and all(repeats.values()))):
        return cues
    return [
        replace(cue, text=cue.text.partition("\n")[2]) if repeats.get(index) else cue
        for index, cue in enumerate(cues)
    ]


def _whisper_cues(text: str, path: Path, is_tag: IsTag) -> list[Cue]:
    try:
        result = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise AvatarError(f"{path} is not valid JSON: {error}. Export it again.") from error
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
    cues: list[Cue] = []
    for place, entry in enumerate(entries, 1):
        segment = _whisper_cue(entry, is_tag)
        if segment is None:
            raise AvatarError(f"Segment {place} of {path} needs text, and a numeric start and end.")
        timed = entry.get("words")
        words = [_whisper_cue(word, is_tag) for word in timed] if isinstance(timed, list) else []
        # Aligners leave some words out or untimed, and then the segment's own times serve.
        aligned = [word for word in words if word]
        complete = aligned and _letters(aligned) >= _letters([segment]) and all(words)
        cues += aligned if complete else [segment]
    return _whole_words(cues, path)


def _letters(cues: list[Cue]) -> int:
    return sum(letter.isalnum() for cue in cues for letter in cue.text)


def _whisper_cue(entry: object, is_tag: IsTag) -> Cue | None:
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
            text = _without_markup(text, is_tag)
            return Cue(text, start / per_second, end / per_second, " " in text.strip())
    return None


def _whole_words(cues: list[Cue], path: Path) -> list[Cue]:
    """Where words bring their own space, one without it is a piece of the last: " didn", "'t"."""
    spaced = sum(cue.text.startswith(" ") for cue in cues) > len(cues) / 2
    whole: list[Cue] = []
    for cue in cues:
        follows_word = whole and not whole[-1].starts_phrase and cue.start - whole[-1].end < PAUSE_S
        if spaced and follows_word and " " not in cue.text:
            whole[-1] = replace(whole[-1], text=whole[-1].text + cue.text, end=cue.end)
        else:
            whole.append(cue)
        _check_length(whole[-1].text, path)
    return whole


def _check_length(cue: str, path: Path) -> None:
    if len(cue) > _MAX_CUE:
        raise AvatarError(f"{path} has a cue of over {_MAX_CUE:,} characters. Split it.")
