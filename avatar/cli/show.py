"""From a command's source and shared options to its open outputs and the frame loop."""

import signal
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from avatar.base.picture import TRANSPARENT
from avatar.base.signals import handling_stops
from avatar.cli.options import refuse_overwriting
from avatar.face import Face
from avatar.outputs import Frame, Output
from avatar.outputs.camera import CAMERA_SIZE, CameraOutput
from avatar.outputs.files import is_video
from avatar.rigs import Framing, check_character, load_rig
from avatar.sources import RealTimeSource, Source
from avatar.stage import perform

if TYPE_CHECKING:
    from avatar.desktop.sketch import Panel
    from avatar.desktop.window import Style
    from avatar.outputs.vmc import Shapes

_WINDOW_OPTIONS = ("window", "borderless", "on_top", "key_colour", "no_captions")


def asks_for_window(options: Mapping[str, Any]) -> bool:
    return any(options.get(name) for name in _WINDOW_OPTIONS)


def asks_for_stream(options: Mapping[str, Any]) -> bool:
    return bool(options["vmc"] or options["camera"])


def show(
    source: Source,
    inputs: Iterable[Path | None] = (),
    *,
    files: Sequence[Path],
    panel: "Panel | None" = None,
    vmc: tuple[str, int] | None = None,
    vmc_shapes: "Shapes" = "both",
    camera: bool = False,
    **options: Any,
) -> None:
    """Open everything, the source last since it may cost money, and run until it ends."""
    read = [options[name] for name in ("vocabulary", "background", "logo")]
    refuse_overwriting([*inputs, *read, Path(options["character"])], files)
    real_time = isinstance(source, RealTimeSource)
    defaults: dict[str, Any] = {"decider": "live", "real_time": real_time}
    if files and all(path.suffix.lower() == ".webm" for path in files):
        defaults["background"] = TRANSPARENT
    if camera:
        defaults["size"] = CAMERA_SIZE
    given = {k: v for k, v in options.items() if v is not None and k not in _WINDOW_OPTIONS}
    # The window is then the only output, and the face is its to resize.
    alone = not (files or vmc or camera)
    style = _style(options, panel) if real_time and (alone or asks_for_window(options)) else None
    if style:
        from avatar.desktop.window import FPS

        defaults["fps"] = FPS
        if style.key_colour and alone:
            given["background"] = TRANSPARENT
    elif not (camera or any(map(is_video, files))):
        check_character(options["character"])
        given["character"] = None
    with ExitStack() as stack:
        face = stack.enter_context(Face(**defaults | given))
        written = [stack.enter_context(face.file(path)) for path in files]
        outputs: list[Output] = [*written]
        if vmc:
            from avatar.outputs.vmc import VmcOutput

            outputs.append(stack.enter_context(VmcOutput(vmc, vmc_shapes)))
        if camera:
            outputs.append(stack.enter_context(CameraOutput(face.size, face.fps)))
        if style and isinstance(source, RealTimeSource):
            outputs.append(stack.enter_context(_window(face, source, style, options, alone)))
        if not real_time and sys.stderr.isatty():
            outputs.append(stack.enter_context(_Progress(source.duration, float(face.fps))))
        outputs.append(stop := _StopSignal())
        with handling_stops(stop.handle) if real_time else ExitStack(), source:
            perform(source, face, outputs)
            for file in written:
                file.interrupted = any(output.dismissed for output in outputs)
            stop.dismissed = True  # so that one Ctrl-C breaks off a slow close


def _style(options: Mapping[str, Any], panel: "Panel | None") -> "Style":
    from avatar.desktop.window import Style

    looks = {name: options[name] for name in ("borderless", "on_top", "key_colour")}
    return Style(**looks, captions=not options["no_captions"], panel=panel)


@contextmanager
def _window(
    face: Face, source: RealTimeSource, style: "Style", options: Mapping[str, Any], alone: bool
) -> Iterator[Output]:
    """Beside other outputs it draws a character of its own, so that theirs keeps its size."""
    from avatar.desktop.window import WindowOutput

    with ExitStack() as stack:
        rig = None
        if not alone:
            background = TRANSPARENT if style.key_colour else options["background"]
            budget_s, logo = float(1 / face.fps), options["logo"]
            framing = Framing(face.size, background, options["view"], budget_s, logo, face.name)
            rig = stack.enter_context(closing(load_rig(options["character"], framing)))
        yield stack.enter_context(WindowOutput(face, source, style, rig))


class _StopSignal(Output):
    """In real time Ctrl-C is the way to finish: the current frame completes, and files are kept."""

    def handle(self, number: int, frame: object) -> None:
        """Only a second Ctrl-C aborts: a closing terminal and `timeout` always signal twice."""
        if self.dismissed and number == signal.SIGINT:
            raise KeyboardInterrupt
        self.dismissed = True

    def write(self, frame: Frame) -> None:
        pass


class _Progress(Output):
    def __init__(self, duration: float | None, fps: float) -> None:
        from tqdm import tqdm

        total = None if duration is None else round(duration * fps)
        self._bar = tqdm(total=total, unit="frame", leave=False)

    def write(self, frame: Frame) -> None:
        self._bar.update()

    def __exit__(self, *error: object) -> None:
        self._bar.close()
