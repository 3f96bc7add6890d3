"""Portraits: how soon they start, what a frame costs, and what Google's face models read in them.

The face models come from AVATAR_FACE_MODELS, or are fetched.
"""

import argparse
import subprocess
import sys
import time
import zipfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from avatar import Face
from avatar.base.images import read_image
from avatar.pose import Pose, sided
from avatar.rigs import Framing, load_rig
from avatar.rigs.portrait import load_character
from avatar.rigs.portrait.fitting.downloads import model_files
from avatar.rigs.portrait.fitting.faces import around, eye_distance, find_faces
from avatar.rigs.portrait.fitting.networks import Network, Networks, Pyramid
from avatar.sources.demo import demo
from avatar.stage import frames
from benchmarks.report import table

FRAMING = Framing((512, 512))
# The landmarks that the blend-shape model takes.
SUBSET = [
    0, 1, 4, 5, 6, 7, 8, 10, 13, 14, 17, 21, 33, 37, 39, 40, 46, 52, 53, 54, 55, 58, 61, 63, 65, 66,
    67, 70, 78, 80, 81, 82, 84, 87, 88, 91, 93, 95, 103, 105, 107, 109, 127, 132, 133, 136, 144,
    145, 146, 148, 149, 150, 152, 153, 154, 155, 157, 158, 159, 160, 161, 162, 163, 168, 172, 173,
    176, 178, 181, 185, 191, 195, 197, 234, 246, 249, 251, 263, 267, 269, 270, 276, 282, 283, 284,
    285, 288, 291, 293, 295, 296, 297, 300, 308, 310, 311, 312, 314, 317, 318, 321, 323, 324, 332,
    334, 336, 338, 356, 361, 362, 365, 373, 374, 375, 377, 378, 379, 380, 381, 382, 384, 385, 386,
    387, 388, 389, 390, 397, 398, 400, 402, 405, 409, 415, 454, 466, *range(468, 478),
]  # fmt: skip
# Each still's blend shapes, and the model's outputs that should read them.
STILLS = {
    "smile": (sided({"mouthSmile": 1}), [44, 45]),
    "blink": (sided({"eyeBlink": 1}), [9, 10]),
    "raised brows": (sided({"browInnerUp": 1, "browOuterUp": 1}), [3, 4, 5]),
    "brows down, on the same": (sided({"browInnerUp": 1, "browOuterUp": 1}), [1, 2]),
    "open jaw": (sided({"jawOpen": 1}), [25]),
}
_FIRST_FRAME = """
import avatar, sys
avatar.Face(sys.argv[1], size=(512, 512)).frame().pixels
print(flush=True)
"""


class Reader:
    def __init__(self):
        files = model_files()
        self._networks = Networks(*files)
        with zipfile.ZipFile(files[0]) as bundle:
            self._shapes = Network(bundle.read("face_blendshapes.tflite"))
        self._last = None

    def landmarks(self, pixels, *, tracking=False):
        picture = Pyramid(Image.fromarray(pixels[..., :3]))
        if tracking:
            self._last = self._networks.landmarks(picture, around(self._last))[0]
        else:
            self._last = find_faces(self._networks, picture)[0]
        return self._last

    def lip_gap(self, pixels, *, tracking=False):
        points = self.landmarks(pixels, tracking=tracking)
        return np.linalg.norm(points[13, :2] - points[14, :2]) / eye_distance(points)

    def shapes(self, pixels):
        return self._shapes(self.landmarks(pixels)[SUBSET, :2])[0]


def demo_poses():
    with Face(None, fps=30) as face, demo() as source:
        return [frame.pose for frame in frames(source, face)]


def opening(pose):
    """How far the pose parts the lips, by the ARKit weights that other renderers are sent."""
    shapes = pose.arkit()
    lips = sum(shapes.get(name, 0) for name in sided({"mouthLowerDown": 1, "mouthUpperUp": 1}))
    return shapes.get("jawOpen", 0) + 0.1 * lips


def ssim(one, other):
    """Wang and others' structural similarity of the luma, with their Gaussian window."""
    x, y = (np.asarray(image.convert("L"), float) for image in (one, other))
    mx, my, xx, yy, xy = (gaussian_filter(v, 1.5) for v in (x, y, x * x, y * y, x * y))
    c1, c2 = 2.55**2, 7.65**2
    return np.mean(
        (2 * mx * my + c1)
        * (2 * (xy - mx * my) + c2)
        / ((mx**2 + my**2 + c1) * (xx - mx**2 + yy - my**2 + c2))
    )


def first_frame_s(character):
    """From starting Python, with the files in the disk's cache."""
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-c", _FIRST_FRAME, character], stdout=subprocess.PIPE
    ) as process:
        if not process.stdout.readline():
            sys.exit(f"{character} did not open.")
        return time.perf_counter() - started


def draw_ms(rig, poses):
    rig.draw(poses[0])
    started = time.process_time()
    for pose in poses:
        rig.draw(pose)
    return 1e3 * (time.process_time() - started) / len(poses)


def measure(picture, reader, poses, model):
    portrait, mesh, _ = load_character(picture)
    with TemporaryDirectory() as folder:
        portrait.save(Path(folder))
        row = {"picture, s": first_frame_s(picture), "stored, s": first_frame_s(folder)}
    with closing(load_rig(picture, FRAMING)) as rig:
        row["CPU ms"] = draw_ms(rig, poses[::12])
        row["of the model's"] = row["CPU ms"] / draw_ms(model, poses[::12]) if model else np.nan
        rest = rig.draw(Pose()).copy()
        original = read_image(picture).resize(FRAMING.size, Image.Resampling.LANCZOS)
        row["SSIM"] = np.nan if mesh.parted else ssim(Image.fromarray(rest), original)
        row["gap on PP, %"] = 100 * reader.lip_gap(rig.draw(Pose(visemes={"PP": 1.0})))
        gaps = [reader.lip_gap(rig.draw(pose), tracking=True) for pose in poses[::3]]
        row["lip gap, r"] = np.corrcoef(gaps, [opening(pose) for pose in poses[::3]])[0, 1]
        resting = reader.shapes(rest)
        for name, (shapes, outputs) in STILLS.items():
            shown = reader.shapes(rig.draw(Pose(blendshapes=shapes)))
            row[name] = resting[outputs].mean(), shown[outputs].mean()
    return row


def _cell(name, value):
    if isinstance(value, tuple):
        return "{:.2f} → {:.2f}".format(*value)
    return "" if np.isnan(value) else f"{value:.{3 if name == 'SSIM' else 2}f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faces", type=Path, required=True, help="square, tightly cropped JPEGs")
    parser.add_argument("--model", type=Path, help="a 3D model to draw in the same run")
    arguments = parser.parse_args()
    reader, poses = Reader(), demo_poses()
    model = arguments.model and load_rig(arguments.model, FRAMING)
    rows = {
        picture.stem: measure(picture, reader, poses, model)
        for picture in sorted(arguments.faces.glob("*.jpg"))
    }
    cells = [[face, *(_cell(*item) for item in row.items())] for face, row in rows.items()]
    print(table(["face", *next(iter(rows.values()))], cells))


if __name__ == "__main__":
    main()
