"""python -m training.decider.average RUN RUN... -o FOLDER [--strength S]

Runs that start from the same weights make different mistakes, and their mean makes fewer. So
does a weaker adapter on unfamiliar text, since it keeps more of what the encoder knew.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from training.decider.network import RANK


def average(runs: Sequence[Path], folder: Path, strength: float) -> None:
    adapters = [np.load(run / "adapter.npz") for run in runs]
    merged = {}
    for name in (key.removesuffix(".down") for key in adapters[0] if key.endswith(".down")):
        down = np.hstack([adapter[f"{name}.down"] for adapter in adapters]).astype(np.float32)
        up = np.vstack([adapter[f"{name}.up"] for adapter in adapters]).astype(np.float32)
        basis, weights = np.linalg.qr(down)
        left, sizes, right = np.linalg.svd(weights @ up * strength / len(runs), full_matrices=False)
        merged[f"{name}.down"] = (basis @ (left * sizes)[:, :RANK]).astype(np.float16)
        merged[f"{name}.up"] = right[:RANK].astype(np.float16)

    models = [onnx.load(run / "graph.onnx") for run in runs]
    for heads in zip(*(model.graph.initializer for model in models), strict=True):
        mean = np.mean([numpy_helper.to_array(head) for head in heads], axis=0)
        heads[0].CopyFrom(numpy_helper.from_array(mean, heads[0].name))
    np.savez_compressed(folder / "adapter.npz", **merged)
    onnx.save(models[0], folder / "graph.onnx")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--strength", type=float, default=1.0)
    arguments = parser.parse_args()
    average(arguments.runs, arguments.output, arguments.strength)
