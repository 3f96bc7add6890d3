"""A pretrained text encoder's tokenizer, and its weights read a piece at a time."""

import json
import math
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from avatar.deciders.hub import Pretrained, find_files
from avatar.errors import AvatarError
from avatar.events import Direction

MAX_TOKENS = 44
SHORT_ANSWER_WORDS = 4  # up to this many of the user's are read with the words that they answer
WORDS = "embeddings.word_embeddings.weight"

_QUESTION_TOKENS = 18
_CHECKED = "encoder.layer.11.output.LayerNorm.weight"
_MAX_HEADER = 1_000_000
_SPEAKERS = {"input": "user", "output": "agent"}

Floats = NDArray[np.float32]


class Encoder:
    """Weights are read on demand and never mapped, so their file stays out of memory."""

    def __init__(self, pretrained: Pretrained) -> None:
        tokenizer, self._path = find_files(pretrained)
        try:
            self._encode = _load_tokenizer(tokenizer)
            with self._path.open("rb") as file:
                size = int.from_bytes(file.read(8), "little")
                self._tensors = json.loads(file.read(min(size, _MAX_HEADER)))
            self._start = 8 + size
            self._tensors.pop("__metadata__", None)
            end = self._start + max(entry["data_offsets"][1] for entry in self._tensors.values())
            is_whole = end == self._path.stat().st_size
            if not is_whole or zlib.crc32(self.tensor(_CHECKED).data) != pretrained.checksum:
                raise ValueError("it is cut short, or is another model")
        except Exception as error:  # the tokenizers raise nothing narrower
            raise AvatarError(
                f"{self._path.parent} does not hold {pretrained.repository}: {error}. "
                f"{pretrained.how_to_get}"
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

    def rank(self, word: str) -> int | None:
        """A word's number in the vocabulary, which for English is in order of frequency."""
        _, *pieces, _ = self._encode(word)
        return pieces[0] if len(pieces) == 1 else None

    def tokens(self, direction: Direction, text: str, question: str = "") -> list[int]:
        """The speaker's name, as much of the end of the text as fits, then what it answers."""
        first, speaker, *rest = self._encode(f"{_SPEAKERS[direction]} {_plain_apostrophes(text)}")
        if question:
            rest += self._encode(_plain_apostrophes(question))[1:][-_QUESTION_TOKENS:]
        return [first, speaker, *rest[2 - MAX_TOKENS :]]


def _plain_apostrophes(text: str) -> str:
    return text.replace("\u2019", "'")


def _load_tokenizer(path: Path) -> Callable[[str], list[int]]:
    """A function from text to tokens, with those that mark its start and end."""
    if path.suffix == ".json":
        from tokenizers import Tokenizer

        loaded = Tokenizer.from_file(str(path))
        # Version 1 compiles first. Transformers, often installed beside us, pins version 0.
        tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded
        return lambda text: list(tokenizer.encode(text).ids)
    # `tokenizers` reads this vocabulary too, but takes several times the memory.
    from sentencepiece import SentencePieceProcessor

    pieces = SentencePieceProcessor(model_proto=path.read_bytes())
    # XLM-R numbers the pieces one higher, after its start (0), end (2) and unknown (3).
    return lambda text: [0, *(piece + 1 if piece else 3 for piece in pieces.encode(text)), 2]
