import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import platformdirs
import pytest

from avatar.errors import AvatarError
from avatar.rigs.portrait.fitting import downloads

FILES = {"one.task": b"first", "two.tflite": b"second"}


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder that a server on this machine offers as the models' host."""
    (root := tmp_path / "host").mkdir()
    for name, data in FILES.items():
        (root / name).write_bytes(data)
    models = {name: (f"/{name}", hashlib.sha256(data).hexdigest()) for name, data in FILES.items()}
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(downloads, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(downloads, "MODELS", models)
        monkeypatch.setattr(platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "cache")
        monkeypatch.delenv(downloads.FOLDER_VARIABLE, raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield root
        server.shutdown()


def contents():
    return {file.name: file.read_bytes() for file in downloads.model_files()}


def test_models_are_fetched_once_and_again_if_damaged(served):
    assert contents() == FILES
    (served / "one.task").unlink()
    downloads.model_files()[1].write_bytes(b"cut")
    assert contents() == FILES


def test_a_download_with_the_wrong_hash_is_not_kept(served, tmp_path):
    (served / "one.task").write_bytes(b"tampered")
    with pytest.raises(AvatarError, match="wrong hash"):
        downloads.model_files()
    assert not [file for file in (tmp_path / "cache").rglob("*") if file.is_file()]


def test_a_failed_download_says_how_to_do_it_by_hand(served):
    (served / "two.tflite").unlink()
    with pytest.raises(AvatarError, match=r"/two\.tflite.*AVATAR_FACE_MODELS"):
        downloads.model_files()


def test_a_named_folder_is_checked_and_nothing_is_fetched(served, tmp_path, monkeypatch):
    monkeypatch.setenv(downloads.FOLDER_VARIABLE, str(served))
    assert contents() == FILES
    (served / "two.tflite").write_bytes(b"another")
    with pytest.raises(AvatarError, match=r"two\.tflite is missing, or is not the expected"):
        downloads.model_files()
    assert not (tmp_path / "cache").exists()
