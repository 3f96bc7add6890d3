"""The pretrained encoders that the local decider uses, and where their files come from."""

import logging
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from avatar.errors import AvatarError

logger = logging.getLogger(__name__)

_HUB_WAIT_S = 2.0

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Pretrained:
    name: str  # also that of the folder in assets/decider/ that holds its adapter
    repository: str
    revision: str
    tokenizer: str
    megabytes: int
    checksum: int  # of one tensor: other encoders have the same shapes, and would answer nonsense
    folder_variable: str

    @property
    def files(self) -> tuple[str, str]:
        return self.tokenizer, "model.safetensors"

    @property
    def how_to_get(self) -> str:
        return (
            f"On a machine that is online, run `hf download {self.repository} "
            f"{' '.join(self.files)} --local-dir FOLDER`, then set {self.folder_variable} to that "
            f"folder."
        )


ENGLISH = Pretrained(
    name="english",
    repository="intfloat/e5-small-v2",
    revision="ffb93f3bd4047442299a41ebb6fa998a38507c52",
    tokenizer="tokenizer.json",
    megabytes=133,
    checksum=1986622308,
    folder_variable="AVATAR_DECIDER_MODEL",
)
MULTILINGUAL = Pretrained(
    name="multilingual",
    repository="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    tokenizer="sentencepiece.bpe.model",
    megabytes=476,
    checksum=1451437814,
    folder_variable="AVATAR_DECIDER_MULTILINGUAL_MODEL",
)


_fetches: dict[Pretrained, Future[list[Path]]] = {}


def find_files(model: Pretrained) -> list[Path]:
    """The tokenizer and the weights, fetched if need be."""
    return _files_at_hand(model) or _fetch(model)


def has_arrived(model: Pretrained) -> bool:
    """Whether `find_files` needs no download. If it does, one goes on in the background."""
    if _files_at_hand(model):
        return True
    if model not in _fetches:
        _fetches[model] = _in_background(partial(_fetch, model))
    # A failure is raised once, so that a later conversation tries again.
    return _fetches[model].done() and bool(_fetches.pop(model).result())


def _files_at_hand(model: Pretrained) -> list[Path] | None:
    if folder := os.environ.get(model.folder_variable):
        return [Path(folder).expanduser().absolute() / name for name in model.files]
    from huggingface_hub.constants import HF_HUB_CACHE

    # The cache's documented layout, which spares importing the hub's client: 8 MB and 0.2 s.
    cached = Path(HF_HUB_CACHE, f"models--{model.repository.replace('/', '--')}")
    paths = [cached / "snapshots" / model.revision / name for name in model.files]
    return paths if all(path.exists() for path in paths) else None


def _fetch(model: Pretrained) -> list[Path]:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.constants import HF_HUB_CACHE

    try:
        _reach_hub()
        logger.info(
            "Fetching the local decider's model, %s (%d MB), once.",
            model.repository,
            model.megabytes,
        )
        return [
            Path(hf_hub_download(model.repository, name, revision=model.revision))
            for name in model.files
        ]
    except Exception as error:  # the hub's, its HTTP client's or the disk's
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
        raise AvatarError(
            f"The local decider's model could not be fetched from the Hugging Face hub "
            f"({cause or type(error).__name__}). Check the connection, "
            f"and that {HF_HUB_CACHE} can be written to and has room. {model.how_to_get}"
        ) from error


def _reach_hub() -> None:
    """Raise unless the hub answers soon. Its own client would retry for half a minute."""
    from huggingface_hub import constants, get_session

    # In a thread, because no timeout covers the lookup of a name.
    answer = _in_background(
        partial(get_session().head, constants.ENDPOINT, timeout=2 * _HUB_WAIT_S)
    )
    if not wait([answer], _HUB_WAIT_S).done:
        raise TimeoutError(f"no answer in {_HUB_WAIT_S:g} s")
    answer.result()


def _in_background(job: Callable[[], T]) -> Future[T]:
    """In a daemon thread: an executor's would hold up exit."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(job())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="avatar-hub", daemon=True).start()
    return outcome
