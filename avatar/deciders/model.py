"""The reaction model: a pretrained encoder, changed by our adapter, under our head."""

import json
import os
import threading
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avatar.deciders.encoder import MAX_TOKENS, WORDS, Encoder, Floats
from avatar.deciders.smoother import Opinion
from avatar.events import Direction
from avatar.resources import asset

# Seven bits: with eight, the products overflow on x86 processors that lack VNNI.
_LARGEST_WEIGHT = 63

_loading = threading.Lock()


class Model:
    def __init__(self) -> None:
        self._encoder = encoder = Encoder()
        # ONNX Runtime reports usage to Microsoft, unless told otherwise before it starts.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        self._positions = encoder.positions()
        self._embedding = lru_cache(1024)(lambda id_: encoder.tensor(WORDS, range(id_, id_ + 1)))
        # Given as inputs at each run: as initializers they would be held in memory twice.
        self._weights = _adapted_weights(encoder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(
            asset("decider/graph.onnx").read_bytes(), options, ["CPUExecutionProvider"]
        )
        labels = self._session.get_modelmeta().custom_metadata_map["labels"]
        self._labels: dict[str, list[str]] = json.loads(labels)
        # A transcript file asks about one sentence at each of its words.
        self.opinion = lru_cache(8)(self._opinion)

    def reads_all(self, direction: Direction, text: str) -> bool:
        return len(self._encoder.tokens(direction, text)) < MAX_TOKENS

    def _opinion(self, direction: Direction, text: str) -> Opinion:
        tokens = self._encoder.tokens(direction, text)
        embedded = np.concatenate([self._embedding(token) for token in tokens])
        embedded += self._positions[: len(tokens)]
        outputs = self._session.run(
            list(self._labels), self._weights | {"embedded": embedded[None]}
        )
        expression, intensity, gesture, age = (
            {name: round(chance, 4) for name, chance in zip(names, row[0].tolist(), strict=True)}
            for names, row in zip(self._labels.values(), outputs, strict=True)
        )
        return Opinion(expression, intensity, gesture, age["fresh"])


def shared_model() -> Model:
    """The process's one model, loaded and if need be fetched on the first call."""
    with _loading:
        return _load()


@cache
def _load() -> Model:
    return Model()


def _adapted_weights(encoder: Encoder) -> dict[str, NDArray[Any]]:
    weights: dict[str, NDArray[Any]] = {}
    with np.load(asset("decider/adapter.npz")) as adapter:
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
