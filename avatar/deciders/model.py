"""The reaction model: a pretrained encoder, changed by our adapter, under our head."""

import json
import os
import threading
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avatar.deciders.encoder import WORDS, Encoder, Floats
from avatar.deciders.hub import ENGLISH, MULTILINGUAL, Pretrained
from avatar.deciders.smoother import Opinion
from avatar.events import Direction
from avatar.resources import asset

# Seven bits: with eight, the products overflow on x86 processors that lack VNNI.
_LARGEST_WEIGHT = 63

_loading = {ENGLISH: threading.Lock(), MULTILINGUAL: threading.Lock()}


class Model:
    def __init__(self, pretrained: Pretrained = ENGLISH) -> None:
        self._encoder = encoder = Encoder(pretrained)
        folder = asset(f"decider/{pretrained.name}")
        # ONNX Runtime reports usage to Microsoft, unless told otherwise before it starts.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        self._positions = encoder.positions()
        self._embedding = lru_cache(1024)(lambda id_: encoder.tensor(WORDS, range(id_, id_ + 1)))
        # Given as inputs at each run: as initializers they would be held in memory twice.
        self._weights = _adapted_weights(encoder, folder / "adapter.npz")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(
            (folder / "graph.onnx").read_bytes(), options, ["CPUExecutionProvider"]
        )
        labels = self._session.get_modelmeta().custom_metadata_map["labels"]
        self._labels: dict[str, list[str]] = json.loads(labels)
        # A transcript file asks about one sentence at each of its words.
        self.opinion = lru_cache(8)(self._opinion)
        self.rank = lru_cache(1024)(encoder.rank)

    def _opinion(self, direction: Direction, text: str, question: str = "") -> Opinion:
        tokens = self._encoder.tokens(direction, text, question)
        embedded = np.concatenate([self._embedding(token) for token in tokens])
        embedded += self._positions[: len(tokens)]
        outputs = self._session.run(
            list(self._labels), self._weights | {"embedded": embedded[None]}
        )
        expression, intensity, gesture, age, topic = (
            {name: round(chance, 4) for name, chance in zip(names, row[0].tolist(), strict=True)}
            for names, row in zip(self._labels.values(), outputs, strict=True)
        )
        return Opinion(expression, intensity, gesture, topic, age["fresh"])


def shared_model(pretrained: Pretrained = ENGLISH) -> Model:
    """The process's one copy of a model, loaded and if need be fetched on the first call."""
    with _loading[pretrained]:
        return _load(pretrained)


@cache
def _load(pretrained: Pretrained) -> Model:
    return Model(pretrained)


def _adapted_weights(encoder: Encoder, path: Path) -> dict[str, NDArray[Any]]:
    weights: dict[str, NDArray[Any]] = {}
    with np.load(path) as adapter:
        for name in encoder.names("encoder.") + encoder.names("embeddings.LayerNorm"):
            tensor = encoder.tensor(name)
            if tensor.ndim == 1:
                weights[name] = tensor
                continue
            down, up = (adapter[f"{name}.{part}"].astype(np.float32) for part in ("down", "up"))
            weights[name], weights[f"{name}.scale"] = _quantise(tensor.T + down @ up)
    return weights


def _quantise(matrix: Floats) -> tuple[NDArray[np.int8], Floats]:
    scale = np.abs(matrix).max(axis=0) / _LARGEST_WEIGHT
    return np.rint(matrix / scale).astype(np.int8, order="C"), scale
