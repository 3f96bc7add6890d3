"""The cost of drawing 3D models with no GPU, beside TalkingHead in Chromium."""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageDraw

from avatar.rigs import Size
from avatar.rigs.model.camera import aim
from avatar.rigs.model.model import load_model
from benchmarks.model_costs import FRAMES, WARM_UP
from benchmarks.peers import talkinghead
from benchmarks.peers.talkinghead import Run
from benchmarks.report import publish, table

SIZES = ((512, 512), (1280, 720))
BOTH_LOAD = "rpm_brunette-t.glb"  # TalkingHead 1.7 reads neither VRM nor meshopt
OTHERS = ("th_vroid.glb", "Godette_vrm_v4.vrm", "v1r4_avatar.vrm", "cryptovoxels.vrm")
PICTURES = Path("build/models-side-by-side.png")


def _environment(folder: Path) -> dict[str, str]:
    """Mesa's software driver, with an empty shader cache."""
    return os.environ | {
        "LIBGL_ALWAYS_SOFTWARE": "1",
        "MESA_SHADER_CACHE_DIR": tempfile.mkdtemp(dir=folder),
    }


def _ours(folder: Path, model: Path, size: Size) -> Run:
    picture = folder / "frame.rgba"
    job = json.dumps([model, size, picture], default=str)
    command, started = [sys.executable, "-m", "benchmarks.model_costs", job], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=_environment(folder)) as child:
        child.stdout.readline()
        first = time.perf_counter() - started
        cpu_ms, memory_mb = json.loads(child.stdout.readline())
    pixels = np.fromfile(picture, np.uint8).reshape(size[1], size[0], 4)
    pixels[(pixels == pixels[0, 0]).all(2)] = 0  # the background, as the peer's is
    return Run(cpu_ms, memory_mb, first, Image.fromarray(pixels), "")


def _theirs(folder: Path, path: Path, size: Size) -> Run:
    model = load_model(path)
    camera = aim(model, model.standing(), "bust", size)
    from_camera = np.eye(4)
    from_camera[:3, 3] = camera.position
    job = {
        "size": size,
        "frames": FRAMES,
        "warm_up": WARM_UP,
        "from_head": (camera.position - model.tree.positions[model.bones["head"]]).tolist(),
        "projection": (camera.matrix((0, 0, *size)) @ from_camera).ravel().tolist(),
    }
    run = talkinghead.run(folder, path, job, _environment(folder))
    if "llvmpipe" not in run.renderer:
        raise click.ClickException(f"Chromium drew with {run.renderer}, not llvmpipe.")
    return run


def _cells(run: Run) -> list[str]:
    covered = np.asarray(run.picture.getchannel("A")).mean() / 255
    return [
        f"{run.cpu_ms:.1f}",
        f"{run.memory_mb:.0f}",
        f"{run.first_frame_s:.2f}",
        f"{covered:.0%}",
    ]


def _save_pictures(ours: Run, theirs: Run) -> None:
    width, height = SIZES[0]
    sheet = Image.new("RGB", (2 * width, height), "#ced9e6")
    for left, name, run in ((0, "avatar", ours), (width, "TalkingHead", theirs)):
        sheet.paste(run.picture, (left, 0), run.picture)
        ImageDraw.Draw(sheet).text((left + 8, 8), name, fill="black")
    PICTURES.parent.mkdir(exist_ok=True)
    sheet.save(PICTURES)
    print(f"Both pictures are in {PICTURES}.")


@click.command()
@click.option("--models", required=True, type=click.Path(exists=True, path_type=Path))
def main(models: Path) -> None:
    """Measure the models in a folder."""
    compared, others, pairs = [], [], []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        talkinghead.install(folder)
        for size in SIZES:
            pairs.append([draw(folder, models / BOTH_LOAD, size) for draw in (_ours, _theirs)])
            for name, run in ("TalkingHead 1.7", pairs[-1][1]), ("avatar", pairs[-1][0]):
                compared.append(["{}x{}".format(*size), name, *_cells(run)])
        for name, size in product(OTHERS, SIZES):
            run = _ours(folder, models / name, size)
            others.append([name, "{}x{}".format(*size), *_cells(run)[:-1]])
    costs = "CPU ms a frame", "memory, MB", "first frame, s"
    publish("README", table(["size", "drawn by", *costs, "frame covered"], compared), "models")
    publish("speed", table(["model", "size", *costs], others), "models")
    _save_pictures(*pairs[0])


if __name__ == "__main__":
    main()
