import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import psutil
import pytest
from click.testing import CliRunner
from PIL import Image

from avatar.cli import cli
from avatar.errors import AvatarError
from avatar.pose import Head, Pose
from avatar.rigs import Framing, load_rig
from avatar.rigs.branding.pictures import load_picture
from avatar.rigs.gl import GL_THREAD
from avatar.rigs.model import check
from avatar.rigs.model.render.quality import AdaptiveQuality
from tests.rigs.model.figures import centre, doll, vrm0, vrm1
from tests.rigs.model.gltf_builder import Builder

FRAME_S = 1 / 30


def test_rigs_are_made_drawn_and_closed_on_any_thread(open_rig, save):
    path, poses = save(doll()), [Pose(head=Head(yaw=5 * n)) for n in range(3)]
    alone = open_rig(path, size=(64, 64))
    with ThreadPoolExecutor(3) as pool:
        rigs = list(pool.map(lambda _: open_rig(path, size=(64, 64)), poses))
        drawn = list(pool.map(lambda rig, pose: rig.draw(pose), rigs, poses))
        list(pool.map(lambda rig: rig.close(), rigs))
    for pose, pixels in zip(poses, drawn, strict=True):
        assert np.abs(alone.draw(pose).astype(int) - pixels).mean() < 0.1


def test_a_resized_rig_draws_as_a_new_one_does(open_rig):
    rig = open_rig(doll(), size=(500, 90))
    rig.draw(Pose())
    rig.resize((301, 403))
    pixels = rig.draw(Pose())
    assert pixels.shape == (403, 301, 4)
    assert pixels.flags.c_contiguous
    assert (pixels == open_rig(doll(), size=(301, 403)).draw(Pose())).all()


def test_what_a_caller_draws_on_a_frame_is_gone_from_the_next(open_rig):
    rig = open_rig(doll(), size=(400, 100))
    first = rig.draw(Pose()).copy()
    rig.draw(Pose())[:] = 7
    assert (rig.draw(Pose()) == first).all()


def test_more_rigs_and_refusals_start_no_more_threads(open_rig, tmp_path):
    open_rig(doll())
    before = threading.active_count()
    open_rig(doll())
    with pytest.raises(AvatarError):
        open_rig(tmp_path / "absent.glb")
    assert threading.active_count() == before


def tiled(pixels):
    builder = Builder()
    return builder.show(
        builder.primitive(material=builder.material(texture=builder.texture(pixels)))
    )


def test_rigs_that_are_open_together_draw_as_they_do_alone(open_rig):
    noise = np.random.default_rng(0).integers(0, 255, (2, 8, 8, 3))
    jobs = [
        (tiled(noise[0]), (64, 64), (0, 0, 0, 0)),
        (tiled(noise[0]), (90, 50), (9, 9, 9, 0)),
        (tiled(noise[1]), (400, 330), (255, 0, 0, 255)),
    ]
    pose, alone = Pose(head=Head(roll=9)), []
    for job in jobs:
        with closing(open_rig(*job)) as rig:
            alone.append(rig.draw(pose).copy())
    rigs = [open_rig(*job) for job in jobs]
    for first in range(len(rigs)):
        for rig, expected in zip(rigs[first:], alone[first:], strict=True):
            assert (rig.draw(pose) == expected).all()
        rigs[first].close()


def test_more_rigs_of_one_model_share_its_textures(open_rig, save):
    path = save(tiled(np.indices((3000, 3000)).sum(0) // 30))  # 48 MB with its mipmaps
    used = []
    for _ in range(4):
        open_rig(path, size=(3000, 3000))
        used.append(psutil.Process().memory_info().rss)
    assert used[-1] - used[0] < 70e6


def test_a_closed_rig_says_so(open_rig):
    rig = open_rig(doll())
    rig.close()
    for use in (lambda: rig.draw(Pose()), lambda: rig.resize((64, 64))):
        with pytest.raises(AvatarError, match="closed"):
            use()


def test_a_face_can_be_closed_as_python_exits(save):
    program = "import atexit, avatar, sys; atexit.register(avatar.Face(sys.argv[1]).close)"
    run = subprocess.run([sys.executable, "-c", program, save(doll())], capture_output=True)
    assert b"Traceback" not in run.stderr and run.returncode == 0


FORKING = """
import os, signal, sys
from avatar import AvatarError, Pose
from avatar.rigs import Framing, load_rig

def load():
    return load_rig(sys.argv[1], Framing((64, 64)))

def in_child(work):
    if os.fork() == 0:
        signal.alarm(60)
        try:
            work()
            print("worked", flush=True)
        except AvatarError as error:
            print("spawn" in str(error), flush=True)
        os._exit(0)
    os.wait()

import avatar.rigs.model
in_child(lambda: load().draw(Pose()))
rig = load()
for work in (load, lambda: rig.draw(Pose()), rig.close):
    in_child(work)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
def test_a_fork_works_before_opengl_starts_and_is_refused_after(opengl, save):
    run = subprocess.run([sys.executable, "-c", FORKING, save(doll())], capture_output=True)
    assert run.stdout.split() == [b"worked", b"True", b"True", b"worked"], run.stderr


def test_a_closed_rig_gives_its_memory_back(open_rig, save):
    path, used = save(doll()), []
    for _ in range(6):
        rig = load_rig(path, Framing((2000, 2000)))  # about 40 MB of buffers
        rig.draw(Pose())
        rig.close()
        used.append(psutil.Process().memory_info().rss)
    assert used[-1] - used[1] < 100e6


def test_over_budget_the_same_picture_is_drawn_more_coarsely(drawer):
    draw = drawer(doll(), frame_budget_s=1e-9)
    first, *_, last = (draw(head=Head(roll=10)) for _ in range(30))
    assert last.shape == first.shape
    assert (last != first).any()
    assert centre(last, "skin") == pytest.approx(centre(first, "skin"), abs=1.5)


def scales(adaptive, cost_s, frames):
    """`cost_s` is that of a frame at full size."""
    seen = []
    for _ in range(frames):
        seen.append(adaptive.quality.scale)
        adaptive.record(cost_s * seen[-1] ** 2)
    return seen


def test_quality_falls_until_frames_fit_and_returns_when_there_is_time():
    adaptive = AdaptiveQuality(FRAME_S, (720, 720))
    loaded = scales(adaptive, 0.06, 600)
    assert set(loaded[20:]) == {0.55}
    assert scales(adaptive, 0.005, 600)[-1] == 1


def test_quality_falls_only_one_step_for_the_sake_of_60_frames_a_second():
    assert set(scales(AdaptiveQuality(1 / 60, (720, 720)), 0.04, 600)[20:]) == {0.75}


def test_quality_ignores_a_hiccup_and_never_falls_offline():
    adaptive = AdaptiveQuality(FRAME_S, (720, 720))
    assert set(
        scales(adaptive, 0.01, 20) + scales(adaptive, 0.5, 2) + scales(adaptive, 0.01, 20)
    ) == {1}
    assert set(scales(AdaptiveQuality(None, (720, 720)), 5, 50)) == {1}


def test_without_opengl_the_message_says_what_to_install(monkeypatch, save, caplog):
    def fail(**_):
        raise Exception("libEGL.so.1 not loaded")

    path = save(doll())
    monkeypatch.setattr(pytest.importorskip("moderngl"), "create_context", fail)
    monkeypatch.setattr(GL_THREAD, "_context", None)
    with pytest.raises(AvatarError, match=r"apt install libegl1|graphics driver"):
        load_rig(path, Framing())
    monkeypatch.setitem(sys.modules, "moderngl", None)
    monkeypatch.setattr(GL_THREAD, "_context", None)
    with pytest.raises(AvatarError, match="pip install moderngl"):
        load_rig(path, Framing())
    assert inspect(path).exit_code == 0
    check(path)
    assert "has no" in caplog.text


def inspect(*arguments):
    return CliRunner().invoke(cli, ["inspect", *map(str, arguments)])


def facts(*arguments):
    lines = (line.split(":", 1) for line in inspect(*arguments).output.splitlines())
    return {label: text.strip() for label, text in lines}


def test_inspect_gives_format_licence_controls_and_gaps(save):
    new, old = facts(save(vrm1())), facts(save(vrm0(presets=["aa"])))
    assert (new["Format"], new["Licence"], new["Authors"]) == ("VRM 1.0", "the licence", "A, B")
    assert new["Visemes"] == "vowels aa, E, ih, oh, ou"
    assert (new["Who may use it"], new["Commercial use"]) == ("onlyAuthor", "personalNonProfit")
    assert (old["Format"], old["Licence"]) == ("VRM 0.x", "CC0")
    assert old["Blinks"] == "MISSING: the eyes stay open"
    plain = facts(save(doll({"Mund\x1b[2J": "open"})), "--names")
    assert (plain["Licence"], plain["Morph targets"]) == ("not stated", "Mund [2J")


def test_inspect_describes_drawings_and_refuses_what_is_absent(tmp_path):
    assert "2D" in inspect("maya").output
    result = inspect(tmp_path / "absent.vrm")
    assert result.exit_code == 1
    assert "Check the path" in result.output


def test_a_model_stands_before_a_picture_as_before_its_colour(drawer, tmp_path):
    Image.new("RGB", (40, 30), (200, 90, 10)).save(tmp_path / "wall.png")
    before_picture = drawer(doll(), background=load_picture(tmp_path / "wall.png"))()
    assert (
        abs(before_picture.astype(int) - drawer(doll(), background=(200, 90, 10, 255))()).max() < 4
    )
