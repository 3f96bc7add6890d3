"""The pretrained text encoder's files: finding them, and reading them a piece at a time."""

import json
import logging
import math
import os
import threading
import zlib
from concurrent.futures import Future, wait
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from avatar.errors import AvatarError
from avatar.events import Direction

logger = logging.getLogger(__name__)

REPOSITORY = "intfloat/e5-small-v2"
REVISION = "ffb93f3bd4047442299a41ebb6fa998a38507c52"
FOLDER_VARIABLE = "AVATAR_DECIDER_MODEL"
MAX_TOKENS = 44
WORDS = "embeddings.word_embeddings.weight"

_FILES = ("tokenizer.json", "model.safetensors")
# Other encoders have the same shapes, and would answer nonsense under our adapter.
_FINGERPRINT = ("encoder.layer.11.output.LayerNorm.weight", 1986622308)
_MAX_HEADER = 1_000_000
_HUB_WAIT_S = 2.0
_SPEAKERS = {"input": "user", "output": "agent"}
_HOW_TO_GET = (
    f"On a machine that is online, run `hf download {REPOSITORY} {' '.join(_FILES)} "
    f"--local-dir FOLDER`, then set {FOLDER_VARIABLE} to that folder."
)

Floats = NDArray[np.float32]


class Encoder:
    """Weights are read on demand and never mapped, so the 133 MB file stays out of memory."""

    def __init__(self) -> None:
        tokenizer, self._path = _find_files()
        try:
            loaded = Tokenizer.from_file(str(tokenizer))
            # Version 1 compiles first. Transformers, often installed beside us, pins version 0.
            self._tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded
            with self._path.open("rb") as file:
                size = int.from_bytes(file.read(8), "little")
                self._tensors = json.loads(file.read(min(size, _MAX_HEADER)))
            self._start = 8 + size
            self._tensors.pop("__metadata__", None)
            end = self._start + max(entry["data_offsets"][1] for entry in self._tensors.values())
            name, checksum = _FINGERPRINT
            if end != self._path.stat().st_size or zlib.crc32(self.tensor(name).data) != checksum:
                raise ValueError("it is cut short, or is another model")
        except Exception as error:  # the tokenizer raises nothing narrower
            raise AvatarError(
                f"{self._path.parent} does not hold {REPOSITORY}: {error}. {_HOW_TO_GET}"
            ) from error

    def names(self, prefix: str) -> list[str]:
        return [name for name in self._tensors if name.startswith(prefix)]

    def tensor(self, name: str, rows: range | None = None) -> Floats:
        count, *shape = self._tensors[name]["shape"]
        rows = rows or range(count)
        width = math.prod(shape)
        offset = self._start + self._tensors[name]["data_offsets"][0] + 4 * width * rows.start
        return np.fromfile(self._path, "<f4", len(rows) * width, offset=offset).reshape(-1, *shape)

    def positions(self) -> Floats:
        """What is added to the embedding of the token at each place."""
        places = self.tensor("embeddings.position_embeddings.weight", range(MAX_TOKENS))
        return places + self.tensor("embeddings.token_type_embeddings.weight", range(1))

    def tokens(self, direction: Direction, text: str) -> list[int]:
        """The speaker's name, then as much of the end of the text as fits."""
        text = text.replace("\u2019", "'")
        first, speaker, *rest = self._tokenizer.encode(f"{_SPEAKERS[direction]} {text}").ids
        return [first, speaker, *rest[2 - MAX_TOKENS :]]


def _find_files() -> list[Path]:
    if folder := os.environ.get(FOLDER_VARIABLE):
        return [Path(folder).expanduser().absolute() / name for name in _FILES]
    from huggingface_hub.constants import HF_HUB_CACHE

    # The cache's documented layout, which spares importing the hub's client: 8 MB and 0.2 s.
    snapshot = Path(HF_HUB_CACHE, f"models--{REPOSITORY.replace('/', '--')}", "snapshots", REVISION)
    if all((snapshot / name).exists() for name in _FILES):
        return [snapshot / name for name in _FILES]
    from huggingface_hub import hf_hub_download

    try:
        _reach_hub()
        logger.info("Fetching the local decider's model, %s (133 MB), once.", REPOSITORY)
        return [Path(hf_hub_download(REPOSITORY, name, revision=REVISION)) for name in _FILES]
    except Exception as error:  # the hub's, its HTTP client's or the disk's
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
        raise AvatarError(
            f"The local decider's model could not be fetched from the Hugging Face hub "
            f"({cause or type(error).__name__}). Check the connection, "
            f"and that {HF_HUB_CACHE} can be written to and has room. {_HOW_TO_GET}"
        ) from error


def _reach_hub() -> None:
    """Raise unless the hub answers soon. Its own client would retry for half a minute."""
    from huggingface_hub import constants, get_session

    session = get_session()
    answer: Future[object] = Future()

    def ask() -> None:
        try:
            answer.set_result(session.head(constants.ENDPOINT, timeout=2 * _HUB_WAIT_S))
        except Exception as error:
            answer.set_exception(error)

    # In a thread, because no timeout covers the lookup of a name.
    threading.Thread(target=ask, name="avatar-hub", daemon=True).start()
    if not wait([answer], _HUB_WAIT_S).done:
        raise TimeoutError(f"no answer in {_HUB_WAIT_S:g} s")
    answer.result()
