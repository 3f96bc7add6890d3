"""The cost of drawing 3D models with no GPU, beside TalkingHead in Chromium and their floors."""

import json
import os
import subprocess
import sys
import tempfile
import time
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
SMALLEST, LARGEST = "Box_Draco.glb", "th_vroid.glb"
FLOOR_SIZES = ((256, 256), (1280, 720), (3840, 2160))
PICTURES = Path("build/models-side-by-side.png")


def _environment(folder: Path) -> dict[str, str]:
    """Mesa's software driver, with an empty shader cache."""
    return os.environ | {
        "LIBGL_ALWAYS_SOFTWARE": "1",
        "MESA_SHADER_CACHE_DIR": tempfile.mkdtemp(dir=folder),
    }


def _command(job: str, *arguments: object) -> list[str]:
    return [sys.executable, "-m", "benchmarks.model_costs", job, json.dumps(arguments, default=str)]


def _ours(folder: Path, model: Path, size: Size) -> Run:
    picture = folder / "frame.rgba"
    command, started = _command("alone", model, size, picture), time.perf_counter()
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


def _floors(folder: Path, models: Path) -> str:
    rows = []
    for name in (SMALLEST, LARGEST):
        for size in FLOOR_SIZES:
            # With no threads of the driver's own, its work falls within the calls that are timed.
            environment = _environment(folder) | {
                "LP_NUM_THREADS": "0",
                "OPENBLAS_NUM_THREADS": "1",
            }
            output = subprocess.check_output(
                _command("floors", models / name, size), env=environment
            )
            load, load_floor, frame, frame_floor, second, resize = json.loads(output)
            rows.append([
                name,
                "{}x{}".format(*size),
                f"{1000 * load:.0f} ({load / load_floor:.1f}x)",
                f"{1000 * frame:.1f} ({frame / frame_floor:.1f}x)",
                f"{1000 * second:.0f}",
                f"{1000 * resize:.0f}",
            ])  # fmt: skip
    header = ["model", "size", "loading", "a frame", "a second face", "resizing"]
    return "CPU ms, and in brackets the ratio to the floor:\n\n" + table(header, rows)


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
    rows, pairs = [], []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        talkinghead.install(folder)
        for name in (BOTH_LOAD, *OTHERS):
            for size in SIZES:
                label, ours = [name, "{}x{}".format(*size)], _ours(folder, models / name, size)
                ratio = ""
                if name == BOTH_LOAD:
                    theirs = _theirs(folder, models / name, size)
                    rows.append([*label, "TalkingHead 1.7", *_cells(theirs), ""])
                    ratio = f"**{theirs.cpu_ms / ours.cpu_ms:.1f}x**"
                    pairs.append((ours, theirs))
                rows.append([*label, "avatar", *_cells(ours), ratio])
        floors = _floors(folder, models)
    header = ["model", "size", "drawn by", "CPU ms a frame", "memory, MB", "first frame, s"]
    publish("models", table([*header, "frame covered", "cheaper by"], rows) + "\n\n" + floors)
    _save_pictures(*pairs[0])


if __name__ == "__main__":
    main()
