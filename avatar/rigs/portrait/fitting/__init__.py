"""Fits the mesh to a picture.

It runs in a process of its own, so that a server neither keeps scipy and the models in memory nor
stalls its calls.
"""

import logging
import os
import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from avatar.errors import AvatarError
from avatar.rigs.portrait.fitting.downloads import model_files
from avatar.rigs.portrait.stored import Portrait


def fit(path: Path) -> Portrait:
    if not find_spec("ai_edge_litert"):
        raise AvatarError(
            "Fitting a picture needs ai-edge-litert, which has no build for this system. Run "
            "`avatar new DIR --avatar PICTURE` on another machine: the folder opens anywhere."
        )
    command = [sys.executable, "-P", "-m", __name__, str(path), *map(str, model_files())]
    # BLAS's threads take longer to start than they save.
    settings = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    child = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, env=os.environ | settings
    )
    if child.returncode:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise AvatarError(
            f"Fitting {path} failed ({cause or f'status {child.returncode}'}). Try another picture."
        )
    result: tuple[Portrait, list[str]] | AvatarError = pickle.loads(child.stdout)
    if isinstance(result, AvatarError):
        raise result
    for notice in result[1]:
        logging.getLogger(__name__).warning("%s", notice)
    return result[0]
