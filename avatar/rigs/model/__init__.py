"""glTF and VRM models, drawn with OpenGL."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from avatar.errors import AvatarError
from avatar.pose import Pose
from avatar.rigs import Framing, Pixels, Size
from avatar.rigs.model.camera import aim
from avatar.rigs.model.limits import refusing
from avatar.rigs.model.mapping import mapping_path
from avatar.rigs.model.model import load_model
from avatar.rigs.model.render.canvas import Canvas
from avatar.rigs.model.render.context import Graphics
from avatar.rigs.model.render.painter import Painter
from avatar.rigs.model.render.quality import Governor

_BACKGROUND = (206, 217, 230, 255)


class ModelRig:
    """A rig that any thread may call.

    An OpenGL context belongs to one thread, and a window's toolkit may have its own there. So each
    rig keeps a thread for its context, and every call is handed to it.
    """

    def __init__(self, path: Path, framing: Framing) -> None:
        self._path, self._framing = path, framing
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="avatar-gl")
        self._graphics = self._thread.submit(Graphics)  # the driver starts while the file is read
        self._closed = False
        try:
            self._model = load_model(path)
            self._standing = self._model.standing()
            self._thread.submit(self._start).result()
        except BaseException:
            self.close()
            raise
        self._report_missing()

    def draw(self, pose: Pose) -> Pixels:
        if self._closed:
            raise AvatarError("This face is closed. Use a frame's pixels before closing it.")
        return self._thread.submit(self._draw, pose).result()

    def resize(self, size: Size) -> None:
        self._thread.submit(self._frame, size).result()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            if not self._graphics.exception():
                self._thread.submit(self._graphics.result().release)
            self._thread.shutdown()

    def _start(self) -> None:
        graphics = self._graphics.result()
        self._canvas = Canvas(graphics, self._framing.background or _BACKGROUND)
        self._painter = Painter(graphics, self._model)
        self._frame(self._framing.size)
        if self._framing.frame_budget_s:  # shaders compile on first use, which must not be on air
            self._draw(Pose(t=-1.0))

    def _frame(self, size: Size) -> None:
        self._canvas.resize(size)
        self._governor = Governor(self._framing.frame_budget_s, size)
        camera = aim(self._model, self._standing, self._framing.view, size)
        with refusing(self._path):
            self._painter.frame(camera, self._standing)
        self._model.springs.watch(self._painter.nodes)

    def _draw(self, pose: Pose) -> Pixels:
        started, model = time.perf_counter(), self._model
        look = model.face.look(pose)
        moves = model.springs.swing(model.posture.moves(look.head, pose.body, look.turns), pose.t)
        pixels = self._painter.paint(self._canvas, moves, look, pose.t, self._governor.quality)
        self._governor.record(time.perf_counter() - started)
        return pixels

    def _report_missing(self) -> None:
        features = self._model.features.items()
        if missing := [f"no {name} ({found.how})" for name, found in features if found.missing]:
            logging.getLogger(__name__).warning(
                "%s has %s. If it has them under other names, list those in %s.",
                self._path.name,
                ", ".join(missing),
                mapping_path(self._path).name,
            )
