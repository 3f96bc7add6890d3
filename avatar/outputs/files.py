"""File outputs, chosen by extension."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Protocol, Self

from avatar.errors import AvatarError
from avatar.outputs import Frame, Output
from avatar.outputs.atomic import replacing, writing
from avatar.outputs.curves import Curves, LiveLinkCsv
from avatar.outputs.video import Gif, Mp4, WebM


class Writer(Protocol):
    def write(self, frame: Frame) -> None: ...

    def finish(self) -> None:
        """Write what is still held back."""

    def close(self) -> None: ...


_Writers = dict[str, Callable[[Path, Fraction], Writer]]
_VIDEOS: _Writers = {".mp4": Mp4, ".webm": WebM, ".gif": Gif}
_WRITERS: _Writers = {**_VIDEOS, ".jsonl": Curves, ".csv": LiveLinkCsv}


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _VIDEOS


class FileOutput(Output):
    """The file appears when the `with` block ends well. Until then an older one stays whole."""

    def __init__(self, path: str | Path, fps: Fraction) -> None:
        self.path, self._fps = Path(path), fps
        if self.path.suffix.lower() not in _WRITERS:
            raise AvatarError(f"Cannot tell how to write {path}. End it in {', '.join(_WRITERS)}.")
        self._open = ExitStack()
        self._writer: Writer | None = None

    def write(self, frame: Frame) -> None:
        if self._writer is None:
            raise AvatarError(f"{self.path} is not open. Use: with face.file(...) as video:")
        with writing(self.path):
            self._writer.write(frame)
        self._written = True

    def __enter__(self) -> Self:
        self._open.enter_context(self._opened())
        return self

    def __exit__(self, *error: object) -> None:
        self._writer = None
        self._open.__exit__(*error)  # type: ignore[arg-type]

    @contextmanager
    def _opened(self) -> Iterator[None]:
        with replacing(self.path) as scratch:
            with writing(self.path):
                self._writer = writer = _WRITERS[self.path.suffix.lower()](scratch, self._fps)
            self._written = False
            try:
                yield
                if not self._written:
                    raise AvatarError(f"There was no frame to write to {self.path}. Give it sound.")
                with writing(self.path):
                    writer.finish()
                    writer.close()
            except BaseException:
                with suppress(OSError):  # on a full disk, closing fails too
                    writer.close()
                raise
