import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.errors import AvatarError
from avatar.sources.media import Media
from avatar.sources.transcript import read_transcript
from tests.conversation import avatar, read_curves, silence, speech, write_wav

SRT = """\
1
00:00:00,500 --> 00:00:02,000
I got the job!

2
00:00:04,000 --> 00:00:06,000
But my dog
died at 14.
"""
EDITED_SRT = """

1
0:00:00.500 --> 0:00:02.000  X1:10 X2:90
{\\an8}<i>- I got <font color="red">the</font> job!</i>


2
00:00:02,500 --> 00:00:03,000
♪ [MUSIC] ♪

3
00:00:03,000 --> 00:00:03,500

4
00:00:04,000 --> 00:00:06,000
But my dog died at
14.
"""
VTT = """\
WEBVTT - a talk

STYLE
::cue { color: red }

intro
00:00.500 --> 00:02.000 align:start
<v Anna>I got the&nbsp;job!</v>

NOTE checked by ear,
twice

sad-part
00:00:04.000 --> 00:00:06.000
But my dog died at 14.
"""
ROLLING_VTT = """\
WEBVTT
Kind: captions

00:00:00.500 --> 00:00:02.000 align:start position:0%
\x20
I<00:00:00.800><c> got</c><00:00:01.100><c> the job!</c>

00:00:02.000 --> 00:00:02.010
I got the job!
\x20

00:00:04.000 --> 00:00:06.000
I got the job!
&gt;&gt; But<00:00:04.300><c> my dog died at 14.</c>

00:00:06.000 --> 00:00:06.010
&gt;&gt; But my dog died at 14.
\x20
"""
HIGHLIGHTED_SRT = """\
1
00:00:00,500 --> 00:00:01,000
[SPEAKER_00]: <u>I got</u> the job!

2
00:00:01,000 --> 00:00:02,000
[SPEAKER_00]: I got <u>the job!</u>

3
00:00:04,000 --> 00:00:06,000
[SPEAKER_01]: But my dog died at 14.
"""
TEAMS_VTT = """\
WEBVTT
\x20
0:0:0.500 --> 0:0:2.0
<v Smith, Joy (Guest)>I got the job!</v>
\x20
3f2a-11/13-0
0:0:4.0 --> 0:0:6.0
<v Bo>But my dog
died at 14.</v>
"""
SEGMENTS = [(0.5, 2, " I got the job!"), (4, 6, " But my dog died at 14.")]
WHISPER = [{"start": a, "end": b, "text": text} for a, b, text in SEGMENTS]
OFFSETS = [{"offsets": {"from": int(a * 1e3), "to": b * 1000}, "text": t} for a, b, t in SEGMENTS]
SAME = {
    "windows": "\ufeff" + SRT.replace("\n", "\r\n"),
    "edited": EDITED_SRT,
    "vtt": VTT,
    "rolling": ROLLING_VTT,
    "rolling, trimmed": ROLLING_VTT.replace("\n \n", "\n\n"),
    "rolling, as SRT": ROLLING_VTT.partition("\n\n")[2],
    "highlighted": HIGHLIGHTED_SRT,
    "no-break spaces": SRT.replace("my dog", "my\u00a0dog"),
    "words on the timing's line": SRT.replace("000\n", "000 "),
    "words after the settings": VTT.replace("align:start\n", "align:start "),
    "Whisper's console": "[00:00.500 --> 00:02.000]  I got the job!\n"
    "[00:04.000 --> 00:06.000]  But my dog died at 14.\n",
    "double spaced": SRT.replace("\n", "\r\r\n"),
    "line breaks as tags": SRT.replace("dog\n", "dog<br>"),
    "word left out": json.dumps([s | {"words": [s | {"text": "I"}]} for s in WHISPER]),
    "joined": SRT.replace("\n2\n", "\n\ufeff1\n"),
    "joined WebVTT": "WEBVTT\n\n" + SRT.replace("\n2\n", "\ufeffWEBVTT\nKind: captions\n\n"),
    "teams": TEAMS_VTT,
    "typed": VTT.replace("00:00.500", "00:00,5"),
    "microseconds": SRT.replace("00\n", "00000\n").replace("00 -->", "00000 -->"),
    "numbered on the line": SRT.replace("1\n00", "1 00").replace("2\n00", "2 00"),
    "long arrows": SRT.replace("-->", "--->"),
    "marks of direction": SRT.replace("\n00", "\n\u200e00"),
    "time in a note": VTT.replace("twice", "00:01:02.500 twice"),
    "whisper": json.dumps({"text": "...", "segments": WHISPER}),
    "out of order": json.dumps(WHISPER[::-1]),
    "untimed word": json.dumps({"segments": [s | {"words": [{"word": "14"}]} for s in WHISPER]}),
    "whisper.cpp": json.dumps({"transcription": OFFSETS}),
    "chunks": json.dumps({"chunks": [{"timestamp": [a, b], "text": t} for a, b, t in SEGMENTS]}),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("subtitles") / "my café talk"

    def read(text):
        path.write_bytes(text.encode())
        return list(read_transcript(path))

    return read


def test_words_share_their_cues_time_and_know_their_sentence(read):
    events = read(SRT)
    assert "".join(word.text for word in events) == " I got the job! But my dog died at 14."
    assert [events[0].start, events[3].end, events[4].start] == [0.5, 2, 4]
    assert [events[0].upcoming, events[3].upcoming] == [" got the job!", ""]
    assert len({word.id for word in events}) == len(events)
    assert events[4].at == 4


@pytest.mark.parametrize("form", SAME)
def test_every_form_reads_the_same(read, form):
    assert read(SAME[form]) == read(SRT)


def test_whispers_word_times_are_kept(read):
    words = [{"word": " Hi", "start": 1, "end": 1.2}, {"word": " you", "start": 1.9, "end": 2}]
    for result in (
        {"words": words},
        {"segments": [WHISPER[0] | {"text": " Hi you", "words": words}]},
    ):
        assert [event.at for event in read(json.dumps(result))] == [1, 1.9]


def said(events):
    return "".join(event.text for event in events).strip()


def test_whisper_cpps_pieces_make_words(read):
    pieces = ["", " I", " didn", "'t", " get", " the", " schol", "arship", "."]
    entries = [
        {"offsets": {"from": 300 * max(0, n - 1), "to": 300 * n}, "text": piece}
        for n, piece in enumerate(pieces)
    ]
    assert said(read(json.dumps({"transcription": entries}))) == "I didn't get the scholarship."


def test_a_word_is_not_joined_to_the_sentence_before_it(read):
    segments = [*WHISPER, {"start": 6, "end": 7, "text": "Sorry."}]
    assert said(read(json.dumps(segments))).endswith("at 14. Sorry.")


def test_cues_that_overlap_keep_their_words_in_order(read):
    events = read(SRT.replace("00:00:02,000", "00:00:09,000"))
    assert said(events) == said(read(SRT))
    assert [event.at for event in events] == sorted(event.at for event in events)


def test_a_cue_that_was_shifted_to_before_the_sound_starts_with_it(read):
    assert read(SRT.replace("00:00:00,500", "-00:00:00,500"))[0].at == 0


def test_teams_counts_milliseconds_without_padding(read):
    assert read(TEAMS_VTT.replace("0.500", "0.90"))[0].at == pytest.approx(0.09)


@pytest.mark.parametrize(
    ("header", "lines", "words"),
    [
        ("WEBVTT\n\n", ["No.", "No."], "No. No."),
        ("WEBVTT\n\n", ["if a&lt;b and c&gt;d"], "if a<b and c>d"),
        ("", ["It was in", "1999"], "It was in 1999"),
        ("", ["She ran", "2:14:04.5 in Chicago"], "She ran 2:14:04.5 in Chicago"),
        ("", ["Step one: sit.", "Bad news: no."], "Step one: sit. Bad news: no."),
        ("", ["-5 degrees", "\u2013 MAN 2: Yes"], "-5 degrees MAN 2: Yes"),
        ("WEBVTT\n\n", ["He left a note: bye.", "PS: no"], "He left a note: bye. PS: no"),
        ("", ["WARNING: it is hot"], "WARNING: it is hot"),
        ("", ["No.", "No.", "No."], "No. No. No."),
        ("", ["<i>No.</i>", "<u>No.</u>", "<u>No.</u>", "No."], "No. No. No. No."),
        ("", ["<u>Go</u> on", "Go on", "Go <u>on</u>", "<u>Go</u> on"], "Go on Go on"),
        ("", ["Wait.\nNo.", "No.\nStop."], "Wait. No. No. Stop."),
        ("", ["One", "One\nTwo", "Two\nThree"], "One Two Three"),
        ("", ["[sighs] Use items[index]"], "Use items[index]"),
        ("", ["if a <b and c> d"], "if a <b and c> d"),
        ("", ["Bad news: it broke.", "Oh."], "Bad news: it broke. Oh."),
    ],
)
def test_speech_is_not_taken_for_markup(read, header, lines, words):
    cues = (f"{n}\n00:00:0{n}.000 --> 00:00:0{n + 1}.000\n{line}\n" for n, line in enumerate(lines))
    assert said(read(header + "\n".join(cues))) == words


def test_a_number_is_a_word_where_cues_have_none(read):
    cues = "00:01.000 --> 00:02.000\nIt was\n1999\n\n00:02.000 --> 00:03.000\n42\n\n"
    assert said(read(cues * 2)) == "It was 1999 It was 1999 42 42"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_any_encoding_is_read(tmp_path, encoding):
    words = "Café \u2014 it\u2019s mine!"
    (tmp_path / "a.srt").write_text(SRT.replace("I got the job!", words), encoding)
    assert said(read_transcript(tmp_path / "a.srt")).startswith(words)


def test_a_script_is_spread_over_the_speech_and_not_its_pauses(tmp_path):
    sound = np.concatenate([silence(3), speech(1.4), silence(4), speech(1.4), silence(2)])
    (tmp_path / "a.txt").write_text("We got the job, how wonderful!\n\nBut my dog died.")
    words = ("--transcript", tmp_path / "a.txt", "-o", tmp_path / "a.jsonl")
    avatar("render", wav := write_wav(tmp_path / "a.wav", sound), *words)
    times = [event.at for event in read_transcript(tmp_path / "a.txt", Media(wav))]
    assert [times[0], times[6]] == pytest.approx([3, 8.4], abs=0.15)
    assert times[5] < 4.4
    at = {round(row["t"], 1): row["expressions"] for row in read_curves(tmp_path / "a.jsonl")}
    assert not at[2.8]
    assert at[4.0]["happy"] > 0.4
    assert at[9.5]["sad"] > 0.4


def test_an_arrow_in_the_words_is_no_timing(read):
    assert read(SRT.replace("my dog", "-->"))[5].text == " -->"


def test_a_sentence_runs_on_across_cues(read):
    text = SRT.replace("job!", "job,").replace("00:00:04", "00:00:02")
    assert read(text)[0].upcoming.endswith("died at 14.")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no timed words"),
        ("Just some prose.", "no timed words"),
        ('{"text": "Hi"}', "verbose_json"),
        ('{"segments": [', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ('{"segments": [{"text": "Hi", "start": NaN, "end": 1}]}', "Segment 1"),
        (SRT.replace("00:00:04,000", "four"), "four -->"),
        (SRT.replace("04,000 -->", "04,000 ->"), "04,000 ->"),
        ("[Script Info]\nScriptType: v4.00+", "no timed words. Give SRT"),
        (json.dumps([{"offsets": {"from": -(9**400), "to": 9**400 + 1}, "text": "a"}]), "Segment"),
        (json.dumps([{"start": 0, "end": 1, "text": "a" * 20_001}]), "Split it"),
        (SRT + "word " * 10_000, "Split it"),
        ("00:00:01,000 --> 00:00:02,000\n" * 200_001, "in parts"),
    ],
    ids=range(13),
)
def test_a_bad_file_gets_its_cause(read, text, cause):
    with pytest.raises(AvatarError, match=cause):
        read(text)


@given(st.sampled_from(sorted(SAME.values())), st.integers(0, 250), st.text(max_size=5))
def test_a_damaged_file_is_read_in_order_or_refused(read, text, place, damage):
    try:
        times = [event.at for event in read(text[:place] + damage + text[place + 3 :])]
    except AvatarError:
        return
    assert times == sorted(times)


def test_the_face_fits_each_sentence_from_its_start(tmp_path):
    subtitles, curves = tmp_path / "talk.srt", tmp_path / "talk.jsonl"
    subtitles.write_text(SRT)
    avatar(
        "render",
        write_wav(tmp_path / "talk.wav", speech(6)),
        "--transcript",
        subtitles,
        "-o",
        curves,
    )
    at = {round(row["t"], 2): row.get("expressions", {}) for row in read_curves(curves)}
    assert not at[0.4]
    assert at[1.0]["happy"] > 0.4
    assert at[4.6]["sad"] > 0.4
    assert at[5.0].get("happy", 0) < 0.05


def test_a_character_reference_that_is_far_too_long_is_left_out(read):
    cue = "1\n00:00:01,000 --> 00:00:02,000\nCaf&#233;{} au lait\n"
    assert read(cue.format("&#" + "9" * 5000 + ";")) == read(cue.format(""))


@pytest.mark.parametrize(("start", "again"), [(1, "<u>Go</u> home."), (2, "Go home.")])
def test_a_repeated_line_with_a_stressed_word_is_not_a_moving_highlight(read, start, again):
    text = f"00:00.000 --> 00:01.000\n<u>Go</u> home.\n\n00:0{start}.000 --> 00:03.000\n{again}"
    assert said(read(text)) == "Go home. Go home."
