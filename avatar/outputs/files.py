"""File outputs, chosen by extension."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from fractions import Fraction
from pathlib import Path
from typing import Protocol, Self

from av import FFmpegError

from avatar.errors import AvatarError
from avatar.outputs import Frame, Output
from avatar.outputs.atomic import PartFile, cannot_write, replacing, unused_name, writing
from avatar.outputs.curves import Curves, LiveLinkCsv
from avatar.outputs.video import Gif, Mp4, WebM, defragment

log = logging.getLogger(__name__)

_BUFFERED_S = 1.2  # encoders and muxers hold back less than this


class Writer(Protocol):
    def write(self, frame: Frame) -> None: ...

    def finish(self) -> None:
        """Write what is still held back."""

    def close(self) -> None: ...


_Writers = dict[str, Callable[[Path, Fraction, bool], Writer]]
_VIDEOS: _Writers = {".mp4": Mp4, ".webm": WebM, ".gif": Gif}
_WRITERS: _Writers = {**_VIDEOS, ".jsonl": Curves, ".csv": LiveLinkCsv}


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _VIDEOS


class FileOutput(Output):
    """The file appears when the `with` block ends well. Until then an older one stays whole.

    A call cannot be rendered again. So in real time the file is playable at every moment, takes
    its name once something is said, and is then kept whatever happens. A write that fails ends
    the file and not the call, and is raised when the block ends.
    """

    def __init__(self, path: str | Path, fps: Fraction, real_time: bool = False) -> None:
        self.path, self._fps, self._real_time = Path(path), fps, real_time
        if self.path.suffix.lower() not in _WRITERS:
            raise AvatarError(f"Cannot tell how to write {path}. End it in {', '.join(_WRITERS)}.")
        self._open = False

    def __enter__(self) -> Self:
        self.interrupted = False  # set by a caller that ends the block early without an error
        self._frames = self._whole_bytes = 0
        self._has_speech = self._named = False
        self._failure: AvatarError | None = None
        self._part, create = PartFile(self.path), _WRITERS[self.path.suffix.lower()]
        self._has_older = self.path.exists()
        with self._part.removed_on_error(), writing(self.path):
            self._writer = create(self._part.path, self._fps, self._real_time)
        self._open = True
        return self

    def write(self, frame: Frame) -> None:
        if not self._open:
            raise AvatarError(f"{self.path} is not open. Use: with face.file(...) as video:")
        if self._failure:
            return
        with self._writing():
            self._writer.write(frame)
            self._frames += 1
            if self._real_time:
                self._whole_bytes = self._part.path.stat().st_size
        self._has_speech = self._has_speech or bool(frame.notes or frame.audio.any())
        if self._real_time and not self._named and not self._failure:
            is_playable = self._frames > _BUFFERED_S * self._fps
            if not self._has_older or (self._has_speech and is_playable):
                self._named = True
                with suppress(OSError):  # Windows renames no open file, so there it waits
                    self._part.rename()

    def __exit__(self, *details: object) -> None:
        self._open, error = False, details[1]
        self.interrupted |= error is not None and not isinstance(error, Exception)
        salvage = self._real_time and (self._has_speech or self.interrupted)
        if self._frames and (salvage or not error) and (self._named or not self._failure):
            self._keep()
        else:
            self._close()
            self._part.remove()
        if not error and (self._failure or not self._frames):
            raise self._failure or AvatarError(
                f"There was no frame to write to {self.path}. Give it sound."
            )

    def _keep(self) -> None:
        if self.interrupted and self._has_older and not self._has_speech:
            log.info("Nothing was said, so %s is left as it was.", self.path)
            self.path = self._part.target = unused_name(self.path)
        with nullcontext() if self._real_time else self._part.removed_on_error():
            try:
                with self._writing():
                    if not self._failure:
                        self._writer.finish()
                        self._writer.close()
            finally:
                self._close()
            with self._writing():
                if self._failure:  # half of a row or of a fragment would trip its reader
                    os.truncate(self._part.path, self._whole_bytes)
                self._part.commit()
        if self._real_time and isinstance(self._writer, Mp4):
            # If there is no room for the copy, the file still plays as it is.
            with suppress(AvatarError, OSError, FFmpegError), replacing(self.path) as whole:
                defragment(self.path, whole)
        log.info("Wrote %s", self.path)

    def _close(self) -> None:
        with suppress(OSError):  # on a full disk, closing fails too
            self._writer.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not self._real_time:
                raise cannot_write(self.path, error) from error
            if not self._failure:
                self._failure = cannot_write(self.path, error)
                log.warning("%s The call goes on without it.", self._failure)
