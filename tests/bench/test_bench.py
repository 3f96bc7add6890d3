import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from avatar.bench.probe import Shown
from avatar.bench.results import Measure
from avatar.bench.sync import Signal, held, lead_s, loudness
from avatar.bench.twin import first_changed
from avatar.events import Sound
from avatar.rigs import Framing, load_rig
from tests.conversation import RATE, avatar, cue, engine_with, speech


def round_with(events, **settings):
    """A second of speech at 30 fps, with `events` fed just before the tenth frame."""
    engine, shown = engine_with(**settings), []
    for index in range(30):
        fed = {0: [Sound("output", speech(1), RATE)], 10: events}.get(index, [])
        for event in fed:
            engine.feed(event)
        shown.append(Shown(fed, engine.pose(index / 30), None, index, index, index))
    return shown


def change(events, **settings):
    rig, source_id = load_rig("maya", Framing((360, 360))), events[0].id
    frame = first_changed(round_with(events, **settings), source_id, engine_with(), rig)
    return frame and frame.done


def test_the_twin_sees_a_decision_when_it_shows_and_is_blind_to_other_motion():
    assert change(cue("output", 0.3, "surprised", "high")) == 10
    assert change(cue("output", 0.3, "surprised", "high", heard=0.61)) in (19, 20)
    assert change(cue("output", 0.3, "no such face")) is None


def test_a_twin_that_is_no_twin_fails_the_run():
    with pytest.raises(RuntimeError, match="before its decision"):
        change(cue("output", 0.3, "happy"), seed=1)


@settings(max_examples=5)
@given(st.integers(-150, 150))
def test_a_known_lead_is_found(lead_ms):
    sound = loudness(speech(1.4), RATE)
    early = Signal(sound.times - lead_ms / 1000, sound.values)
    assert lead_s(early, sound) * 1000 == pytest.approx(lead_ms, abs=2)


def test_a_frame_on_screen_is_late_by_half_its_time():
    sound, starts = loudness(speech(1.4), RATE), np.arange(0, 1.4, 0.02)
    assert lead_s(held(starts, np.interp(starts, *sound)), sound) == pytest.approx(-0.01, abs=0.002)


def test_a_target_is_judged_at_its_percentile():
    samples = [10.0] * 90 + [30.0] * 10
    assert Measure("local", "x", "ms", samples, (0, 20), 50).row()[-1] == "yes"
    assert Measure("local", "x", "ms", samples, (0, 20), 99).row()[-1] == "NO"


def test_the_command_gives_a_table_json_and_a_plot(tmp_path, monkeypatch):
    monkeypatch.setattr("avatar.bench.start._RUNS", 1)
    files = tmp_path / "figures.json", tmp_path / "plot.png"
    result = avatar("bench", "--decisions", 4, "--size", 160, "-o", files[0], "-o", files[1])
    measures = {entry["name"]: entry for entry in json.loads(files[0].read_text())["measures"]}
    assert all(name in result.output for name in measures)
    first, half = measures["decision to first changed frame"], measures["decision to half-way"]
    assert 0 < first["p50"] <= half["p50"]
    assert measures["memory after the demo"]["p50"] > 10
    assert Image.open(files[1]).width > 800


@pytest.mark.parametrize("wrong", [("--scenario", "pigeon"), ("-o", "pigeon.txt")])
def test_a_wrong_option_is_refused_before_measuring(wrong):
    result = avatar("bench", *wrong)
    assert result.exit_code == 1 and "pigeon" in result.output
