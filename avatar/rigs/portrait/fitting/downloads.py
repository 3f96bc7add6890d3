"""The two face models, which come from their maker at first use."""

import hashlib
import logging
import os
from pathlib import Path

from avatar.errors import AvatarError

FOLDER_VARIABLE = "AVATAR_FACE_MODELS"
HOST = "https://storage.googleapis.com"
# Each file's address on the host, and its SHA-256.
MODELS = {
    "face_landmarker.task": (
        "/mediapipe-models/face_landmarker/face_landmarker/float16/1/face_landmarker.task",
        "64184e229b263107bc2b804c6625db1341ff2bb731874b0bcc2fe6544e0bc9ff",
    ),
    "selfie_segmentation.tflite": (
        "/mediapipe-assets/selfie_segmentation.tflite?generation=1683332563830600",
        "9ee168ec7c8f2a16c56fe8e1cfbc514974cbbb7e434051b455635f1bd1462f5c",
    ),
}
_TIMEOUT_S = 5


def model_files() -> list[Path]:
    """The landmarker and the segmenter, checked."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        files = [Path(folder).expanduser().absolute() / name for name in MODELS]
        for file in files:
            if not _is_intact(file):
                raise AvatarError(f"{file} is missing, or is not the expected model. {_by_hand()}")
        return files
    from platformdirs import user_cache_path

    files = [user_cache_path("avatar", appauthor=False) / "face-models" / name for name in MODELS]
    if missing := [file for file in files if not _is_intact(file)]:
        logging.getLogger(__name__).info("Fetching Google's face models (4 MB), once.")
        for file in missing:
            _download(file)
    return files


def _is_intact(file: Path) -> bool:
    try:
        with file.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest() == MODELS[file.name][1]
    except OSError:
        return False


def _download(file: Path) -> None:
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    address, digest = MODELS[file.name]
    try:
        pooch.retrieve(
            HOST + address,
            digest,
            file.name,
            file.parent,
            downloader=pooch.HTTPDownloader(timeout=_TIMEOUT_S),
        )
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        cause = "what arrived had the wrong hash" if type(error) is ValueError else cause
        raise AvatarError(
            f"A face model could not be fetched ({cause}). Check the connection, and that "
            f"{file.parent} can be written to. {_by_hand()}"
        ) from error


def _by_hand() -> str:
    addresses = " and ".join(HOST + address for address, _ in MODELS.values())
    return (
        f"To do it by hand, save {addresses} in a folder as {' and '.join(MODELS)}, "
        f"and set {FOLDER_VARIABLE} to that folder."
    )
