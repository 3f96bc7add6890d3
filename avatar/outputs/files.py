"""File outputs, chosen by extension."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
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


_WRITERS: dict[str, Callable[[Path, Fraction], Writer]] = {
    ".mp4": Mp4,
    ".webm": WebM,
    ".gif": Gif,
    ".jsonl": Curves,
    ".csv": LiveLinkCsv,
}


class FileOutput(Output):
    """The file appears when the `with` block ends well. Until then an older one stays whole."""

    def __init__(self, path: str | Path, fps: Fraction) -> None:
        self.path, self._fps = Path(path), fps
        if self.path.suffix.lower() not in _WRITERS:
            raise AvatarError(f"Cannot tell how to write {path}. End it in {', '.join(_WRITERS)}.")
        self._open: AbstractContextManager[object] = ExitStack()

    def write(self, frame: Frame) -> None:
        with writing(self.path):
            self._writer.write(frame)
        self._written = True

    def __enter__(self) -> Self:
        self._open = self._opened()
        self._open.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._open.__exit__(*error)  # type: ignore[arg-type]

    @contextmanager
    def _opened(self) -> Iterator[None]:
        with replacing(self.path) as scratch:
            with writing(self.path):
                self._writer = _WRITERS[self.path.suffix.lower()](scratch, self._fps)
            self._written = False
            try:
                yield
                if not self._written:
                    raise AvatarError(f"There was no frame to write to {self.path}. Give it sound.")
                with writing(self.path):
                    self._writer.finish()
                    self._writer.close()
            except BaseException:
                with suppress(OSError):  # on a full disk, closing fails too
                    self._writer.close()
                raise
