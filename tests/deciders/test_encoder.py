import os
import shutil
import socket
import subprocess
import sys

import pytest
from huggingface_hub import hf_hub_download
from huggingface_hub.constants import HF_HUB_CACHE

from avatar.deciders.encoder import MAX_TOKENS, Encoder
from avatar.deciders.hub import ENGLISH
from avatar.errors import AvatarError

FOLDER_VARIABLE, REPOSITORY = "AVATAR_DECIDER_MODEL", ENGLISH.repository


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = tmp_path / "my modèle"
    folder.mkdir()
    for name in ("tokenizer.json", "model.safetensors"):
        shutil.copyfile(hf_hub_download(REPOSITORY, name, revision=ENGLISH.revision), folder / name)
    monkeypatch.setenv(FOLDER_VARIABLE, str(folder))
    yield folder
    shutil.rmtree(folder)


def test_a_folder_serves_in_place_of_the_hub(folder):
    assert len(Encoder(ENGLISH).tokens("input", "many words " * 100)) == MAX_TOKENS


def test_a_relative_folder_outlasts_a_change_of_directory(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    monkeypatch.setenv(FOLDER_VARIABLE, folder.name)
    encoder = Encoder(ENGLISH)
    monkeypatch.chdir(folder)
    assert encoder.positions().any()


@pytest.mark.parametrize("lost", ["the end", "the weights"])
def test_a_damaged_or_different_model_is_refused(folder, lost):
    weights = folder / "model.safetensors"
    size = weights.stat().st_size
    os.truncate(weights, size - 1 if lost == "the end" else 100_000)
    if lost == "the weights":
        os.truncate(weights, size)
    with pytest.raises(AvatarError, match="cut short, or is another model"):
        Encoder(ENGLISH)


def test_offline_with_no_model_it_says_how_to_get_one(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path), FOLDER_VARIABLE: ""}
    command = [sys.executable, "-m", "avatar", "decide", "Hello"]
    result = subprocess.run(command, env=os.environ | offline, capture_output=True, text=True)
    assert result.returncode == 1
    assert f"hf download {REPOSITORY}" in result.stderr
    assert f"{tmp_path} can be written to" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(("listens", "cause"), [(False, "refused"), (True, "no answer in 2 s")])
def test_a_hub_out_of_reach_is_reported_without_retries(tmp_path, listens, cause):
    with socket.socket() as hub:
        hub.bind(("127.0.0.1", 0))
        if listens:
            hub.listen()
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}",
            "HF_HUB_CACHE": str(tmp_path),
            "no_proxy": "127.0.0.1",
            FOLDER_VARIABLE: "",
        }
        command = [sys.executable, "-m", "avatar", "decide", "Hello"]
        result = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert result.returncode == 1
    [message] = result.stderr.splitlines()
    assert cause in message
    assert f"hf download {REPOSITORY}" in message


def test_once_fetched_it_needs_no_hub_and_starts_no_telemetry(tmp_path):
    Encoder(ENGLISH)
    script = (
        "import sys; from avatar.deciders.model import shared_model; shared_model();"
        "sys.exit('huggingface_hub.file_download' in sys.modules)"
    )
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "HF_HUB_CACHE": HF_HUB_CACHE}
    assert subprocess.run([sys.executable, "-c", script], env=os.environ | home).returncode == 0
    assert not list(tmp_path.rglob("Microsoft"))  # where its device identifier would go
