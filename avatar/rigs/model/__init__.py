"""glTF and VRM models, drawn with OpenGL."""

import ctypes
import logging
import sys
import time
from pathlib import Path

from avatar.errors import AvatarError
from avatar.pose import Pose
from avatar.rigs import Framing, Pixels, Size
from avatar.rigs.model.camera import aim
from avatar.rigs.model.limits import refusing
from avatar.rigs.model.mapping import mapping_path
from avatar.rigs.model.model import Model, load_model
from avatar.rigs.model.render.canvas import Canvas
from avatar.rigs.model.render.painter import Painter
from avatar.rigs.model.render.quality import Governor
from avatar.rigs.model.render.scene import Scene
from avatar.rigs.model.render.studio import STUDIO
from avatar.rigs.model.render.textures import Textures

_BACKGROUND = (206, 217, 230, 255)
_CLOSED = "This face is closed. Use a frame's pixels before closing it."


class ModelRig:
    """It loads and poses on the caller's thread, which may be any, and draws on the studio's."""

    def __init__(self, path: Path, framing: Framing) -> None:
        self._path, self._framing = path, framing
        self._textures: Textures = {}
        self._painter: Painter | None = None
        STUDIO.start()  # while the file is read
        self._model = load_model(path)
        self._standing = self._model.standing()
        self._frame(framing.size)
        if framing.frame_budget_s:  # shaders compile on first use, which must not be on air
            self.draw(Pose(t=-1.0))
        _report_missing(self._model, path)
        _return_freed_memory()

    def draw(self, pose: Pose) -> Pixels:
        if (painter := self._painter) is None:
            raise AvatarError(_CLOSED)
        started, model = time.perf_counter(), self._model  # a wait for other rigs counts too
        look = model.face.look(pose)
        moves = model.springs.swing(model.posture.moves(look.head, pose.body, look.turns), pose.t)
        pixels = STUDIO.run(painter.paint, moves, look, pose.t, self._governor.quality)
        self._governor.record(time.perf_counter() - started)
        return pixels

    def resize(self, size: Size) -> None:
        if self._painter is None:
            raise AvatarError(_CLOSED)
        self._frame(size)

    def close(self) -> None:
        if self._painter is not None:
            self._painter, self._textures = None, {}
            STUDIO.collect()
            _return_freed_memory()

    def _frame(self, size: Size) -> None:
        camera = aim(self._model, self._standing, self._framing.view, size)
        with refusing(self._path):
            scene = Scene(self._model, camera, self._standing, self._textures)
        STUDIO.run(self._show, scene)

    def _show(self, scene: Scene) -> None:
        graphics, size = STUDIO.graphics, scene.camera.size
        canvas = Canvas(graphics, size, self._framing.background or _BACKGROUND)
        self._painter, self._textures = Painter(graphics, scene, canvas), scene.textures
        self._governor = Governor(self._framing.frame_budget_s, size)
        self._model.springs.watch(scene.nodes)


def check(path: Path) -> None:
    """Refuse a bad model and name what a good one lacks, with no OpenGL and no image decoded."""
    _report_missing(load_model(path), path)


def _report_missing(model: Model, path: Path) -> None:
    features = model.features.items()
    if missing := [f"no {name} ({found.how})" for name, found in features if found.missing]:
        logging.getLogger(__name__).warning(
            "%s has %s. If it has them under other names, list those in %s.",
            path.name,
            ", ".join(missing),
            mapping_path(path).name,
        )


def _return_freed_memory() -> None:
    """glibc keeps what decoding frees, which can be more than the model itself."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
