import csv
import errno
import json
import subprocess
import sys
from itertools import groupby

import av
import numpy as np
import pytest
from PIL import Image

from avatar.outputs.video import Mp4
from avatar.resources import asset
from avatar.sources.media import Media
from tests.conversation import avatar, cue, read_curves, silence, speech, write_wav


@pytest.fixture
def clip(tmp_path):
    return write_wav(tmp_path / "café talk.wav", speech(1))


def render(*arguments):
    result = avatar("render", "--size", "96x64", *arguments)
    assert result.exit_code == 0, result.output


def refusal(*arguments):
    result = avatar("render", *arguments)
    assert result.exit_code != 0
    return result.output


def test_the_demo_shows_its_scripted_reactions_in_order(tmp_path):
    assert avatar("demo", "-o", tmp_path / "demo.jsonl").exit_code == 0
    rows = read_curves(tmp_path / "demo.jsonl")
    assert 25 < rows[-1]["t"] < 35
    shown = []
    for gesture, playing in groupby(rows, lambda row: row["gesture"]):
        faces = list(playing)[-1]["expressions"]
        if gesture:
            shown.append((max(faces, key=faces.get), gesture))
    assert shown[0][1] == "wave"
    assert shown[2:5] == [("happy", "nod"), ("happy", "lean"), ("sad", "nod")]


@pytest.mark.parametrize(("seconds", "fps"), [(0.1, "30"), (6.23, "29.97"), (61.01, "5")])
def test_mp4_keeps_all_the_sound_and_its_streams_agree(tmp_path, seconds, fps):
    samples = speech(seconds)
    render(write_wav(tmp_path / "a.wav", samples), "--fps", fps, "-o", tmp_path / "a.mp4")
    with av.open(str(tmp_path / "a.mp4")) as file:
        video, audio = file.streams.video[0], file.streams.audio[0]
        assert (video.name, video.pix_fmt, audio.name) == ("h264", "yuv420p", "aac")
        lengths = [float(stream.duration * stream.time_base) for stream in (video, audio)]
    assert lengths == pytest.approx([seconds, seconds], abs=1 / float(fps))
    heard = np.concatenate([sound.samples for sound in Media(tmp_path / "a.mp4")])
    assert np.corrcoef(heard[: len(samples)], samples)[0, 1] > 0.98


def test_mp4_keeps_its_colours(clip, tmp_path):
    render(clip, "--background", "#20c060", "-o", tmp_path / "a.mp4")
    with av.open(str(tmp_path / "a.mp4")) as file:
        corner = next(file.decode(video=0)).to_ndarray(format="rgb24")[1, 1]
    assert corner == pytest.approx([0x20, 0xC0, 0x60], abs=5)


def test_webm_has_alpha(clip, tmp_path):
    render(clip, "-o", tmp_path / "a.webm")
    decoder = av.CodecContext.create("libvpx-vp9", "r")
    with av.open(str(tmp_path / "a.webm")) as file:
        alpha = decoder.decode(next(file.demux(video=0)))[0].to_ndarray(format="rgba")[..., 3]
    assert (int(alpha[0, 0]), int(alpha[32, 48])) == pytest.approx((0, 255), abs=3)


@pytest.mark.parametrize("fps", [25, 60])
def test_a_gif_moves_and_lasts_as_long_as_the_sound(clip, tmp_path, fps):
    render(clip, "--fps", fps, "-o", tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as gif:
        delays = [gif.seek(n) or gif.info["duration"] for n in range(gif.n_frames)]
    assert len(delays) > 20
    assert min(delays) >= 20
    assert sum(delays) == pytest.approx(1000, abs=40)


def test_the_csv_is_laid_out_as_live_link_face_writes_it(clip, tmp_path):
    render(clip, "-o", tmp_path / "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert list(rows[0])[:3] == ["Timecode", "BlendShapeCount", "EyeBlinkLeft"]
    assert (len(rows), len(rows[0]), rows[0]["BlendShapeCount"]) == (30, 63, "61")
    assert rows[15]["Timecode"] == "00:00:00:30.000"
    assert max(float(row["JawOpen"]) for row in rows) > 0.2


def test_stereo_is_the_same_as_mono(tmp_path):
    for channels in (1, 2):
        wav = write_wav(tmp_path / f"{channels}.wav", speech(1), channels=channels)
        render(wav, "-o", tmp_path / f"{channels}.jsonl")
    assert read_curves(tmp_path / "1.jsonl") == read_curves(tmp_path / "2.jsonl")


def event_lines(*events):
    return [json.dumps({"at_ms": event.at * 1000, **event.raw}) for event in events]


def test_events_as_people_save_them_give_the_same_curves(tmp_path):
    wav = write_wav(tmp_path / "a.wav", silence(2))
    early, late = event_lines(*cue("input", 0.2, "happy")), event_lines(*cue("input", 1, "sad"))
    (tmp_path / "clean").write_text("\n".join(early + late))
    (tmp_path / "messy").write_text("\n \n".join([*late, *early, ""]), "utf-8-sig", newline="\r\n")
    for name in ("clean", "messy"):
        render(wav, "--events", tmp_path / name, "-o", tmp_path / f"{name}.jsonl")
    rows = read_curves(tmp_path / "clean.jsonl")
    assert rows == read_curves(tmp_path / "messy.jsonl")
    assert rows[25]["expressions"]["happy"] > 0.5
    assert rows[-1]["expressions"]["sad"] > 0.5


@pytest.mark.parametrize(
    "line",
    [
        '{"type": "x", "at_ms": 1',
        "[]",
        '{"type": "x"}',
        '{"type": "x", "at_ms": NaN}',
        "[" * 99_999,
    ],
    ids=["cut", "list", "untimed", "nan", "nested"],
)
def test_a_broken_events_line_is_named(clip, tmp_path, line):
    (tmp_path / "events").write_text(f'{{"type": "x", "at_ms": 0}}\n\n{line}\n')
    assert "line 3" in refusal(clip, "--events", tmp_path / "events", "-o", tmp_path / "a.mp4")


@pytest.mark.parametrize(
    ("right", "typed", "notice"),
    [
        ("", "", None),
        ('"choice": "happy"', '"choice": "Happy"', "'Happy' is none of neutral, happy"),
        ('"gesture"', '"gestures"', "'gestures' is none of expression"),
        ('"source_event_id": "', '"source_event_id": "x', "no input delta"),
        ('"type": "choice"', '"type": "Choice"', "or not like"),
        ('"type": "choice"', '"type": "refusal"', None),
        ('"source_event_type"', '"source_type"', "lacks a transcript's source"),
    ],
)
def test_a_slip_in_a_decision_gets_a_notice(clip, tmp_path, caplog, right, typed, notice):
    events = tmp_path / "events"
    events.write_text("\n".join(event_lines(*cue("input", 0, "happy"))).replace(right, typed))
    render(clip, "--events", events, "-o", tmp_path / "a.csv")
    notices = [message for message in caplog.messages if "line 2" in message]
    assert [notice in message for message in notices] == ([True] if notice else [])


def test_the_agents_untimed_words_are_heard_when_they_arrive(clip, tmp_path):
    delta, decision = cue("output", 0.3, "happy", gesture="nod")
    del delta.raw["start_ms"], delta.raw["end_ms"]
    (tmp_path / "events").write_text("\n".join(event_lines(delta, decision)))
    render(clip, "--events", tmp_path / "events", "-o", tmp_path / "a.jsonl")
    assert next(row["t"] for row in read_curves(tmp_path / "a.jsonl") if row["gesture"]) == 0.3


def test_unusable_inputs_are_refused_and_leave_an_older_output_whole(clip, tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "picture.png")
    write_wav(tmp_path / "no samples.wav", silence(0))
    opus = asset("demo/agent.opus").read_bytes()
    written = {"empty.wav": b"", "text.mp3": b"hello", "cut.opus": opus[:30_000]}
    for name, content in (written | {"cut.wav": clip.read_bytes()[:9000]}).items():
        (tmp_path / name).write_bytes(content)
    older = tmp_path / "older.mp4"
    older.write_text("precious")
    before = set(tmp_path.iterdir())
    for name, cause in {
        "missing.wav": "No such file",
        "empty.wav": "is empty",
        "text.mp3": "not audio",
        "cut.wav": "truncated",
        "cut.opus": "truncated",
        "picture.png": "no sound",
        "no samples.wav": "no sound",
    }.items():
        assert cause in refusal(tmp_path / name, "-o", older)
    assert older.read_text() == "precious"
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    ("fault", "message"),
    [(OSError(errno.ENOSPC, "No space left"), "No space left"), (KeyboardInterrupt, "Interrupted")],
)
def test_a_render_that_fails_half_way_leaves_no_trace(clip, tmp_path, monkeypatch, fault, message):
    def write(self, frame, real=Mp4.write):
        if frame.index == 20:
            raise fault
        real(self, frame)

    monkeypatch.setattr(Mp4, "write", write)
    older = tmp_path / "older.mp4"
    older.write_text("precious")
    assert message in refusal(clip, "--size", "64", "-o", older, "-o", tmp_path / "new.jsonl")
    assert older.read_text() == "precious"
    assert set(tmp_path.iterdir()) == {clip, older}


def test_an_input_is_never_overwritten(clip, tmp_path):
    video, link = tmp_path / "a.mp4", tmp_path / "link.mp4"
    render(clip, "-o", video)
    link.symlink_to(video)
    before = video.read_bytes()
    assert "is an input" in refusal(video, "-o", link)
    assert video.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--size big", "1280x720"),
        ("--size 99999x99999", "4096"),
        ("--size 101x101", "102x102"),
        ("--fps 0", "1 to 240"),
        ("--fps 1e9", "1 to 240"),
        ("--background transparent", ".webm"),
        ("-o nowhere/a.gif", "folder exists"),
    ],
)
def test_a_bad_option_names_its_remedy(clip, tmp_path, options, message):
    assert message in refusal(clip, "-o", tmp_path / "a.mp4", *options.split())
    assert list(tmp_path.iterdir()) == [clip]


def test_help_loads_no_heavy_library():
    check = "import avatar.cli.files, sys; assert not {'numpy', 'av', 'pydantic'} & {*sys.modules}"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_transcript_adds_to_the_events_decisions_and_drops_none(tmp_path):
    wav, events, words = (
        write_wav(tmp_path / "a.wav", silence(4)),
        tmp_path / "e",
        tmp_path / "a.srt",
    )
    events.write_text("\n".join(event_lines(*cue("input", 0.2, "skeptical"))))
    words.write_text("1\n00:00:02,000 --> 00:00:03,000\nCongratulations!\n")
    render(wav, "--events", events, "--transcript", words, "-o", tmp_path / "a.jsonl")
    rows = read_curves(tmp_path / "a.jsonl")
    assert rows[45]["expressions"].get("skeptical", 0) > 0.5
    assert rows[-1]["expressions"].get("happy", 0) > 0.4


def test_curves_need_no_graphics_library_but_a_wrong_character_is_still_named(clip, tmp_path):
    arguments = ["render", str(clip), "-o", str(tmp_path / "a.csv")]
    without = "import sys; sys.modules['skia'] = None; from avatar.cli import main; main()"
    assert subprocess.run([sys.executable, "-c", without, *arguments]).returncode == 0
    for character in ("mia", "missing.vrm"):
        result = avatar(*arguments, "--avatar", character)
        assert result.exit_code == 1
        assert character in result.output


def test_subtitles_that_start_after_the_sound_has_ended_get_a_notice(clip, tmp_path, caplog):
    subtitles = tmp_path / "talk.srt"
    for hour, is_late in ("00", False), ("01", True):  # where editors start their timelines
        subtitles.write_text(f"1\n{hour}:00:00,100 --> {hour}:00:01,000\nHello.\n")
        avatar("render", clip, "--transcript", subtitles, "-o", tmp_path / "a.csv")
        assert ("after the sound's end" in caplog.text) == is_late
