"""The lengths that WAV, AIFF and Ogg files state. FFmpeg reports no error in them."""

import logging
import struct
from pathlib import Path
from typing import BinaryIO

from avatar.errors import AvatarError

log = logging.getLogger(__name__)

_PLACEHOLDER = 100_000_000  # a writer that cannot seek back states a huge size
_MOST_CHUNKS = 1000
_TAGS = (b"TAG", b"ID3", b"APE")
_AIFF_HEADER = 100  # one written to a pipe states no more, and FFmpeg reads it all
_OGG_PAGE = 65_307  # the longest


def fault(path: Path, cause: str) -> AvatarError:
    return AvatarError(f"{path} {cause}. Copy or export it again.")


def misstates_length(path: Path) -> bool:
    """Whether a WAV file's sound runs to its end, whatever it states. A cut file is refused."""
    if not path.is_file():
        return False
    size = path.stat().st_size
    with path.open("rb") as file:
        header = file.read(36).ljust(36)
        if header.startswith(b"OggS") and _is_cut_ogg(file, size):
            raise fault(path, "is truncated")
        end = 8 + int.from_bytes(header[4:8])
        if header.startswith(b"FORM") and end > _AIFF_HEADER and not _is_metadata(file, end, size):
            raise fault(path, "holds more sound than its header states")
        if header[:4] not in (b"RIFF", b"RF64") or header[8:12] != b"WAVE":
            return False
        file.seek(12)
        chunks = (_skip_chunk(file) for _ in range(_MOST_CHUNKS))
        if (stated := next((n for name, n in chunks if name == b"data"), None)) is None:
            return False
        start = file.tell() - stated - stated % 2
        if header.startswith(b"RF64"):
            stated = int.from_bytes(header[28:], "little")
        end = start + stated
        if end > size and stated < _PLACEHOLDER:
            raise fault(path, "is truncated")
        if end > size:
            log.info("%s is shorter than its header says. It is read to its end.", path)
            return True
        return not any(_is_metadata(file, place, size) for place in (end, end + stated % 2))


def _skip_chunk(file: BinaryIO) -> tuple[bytes, int]:
    name, length = struct.unpack("<4sI", file.read(8).ljust(8, b"\0"))
    file.seek(length + length % 2, 1)
    return name, length


def _is_metadata(file: BinaryIO, place: int, size: int) -> bool:
    """Otherwise it is more sound: its recorder stopped before it could correct the header."""
    file.seek(place)
    name, length = _skip_chunk(file)
    is_chunk = all(32 <= letter < 127 for letter in name) and place + 8 + length <= size
    return size - place < 8 or name.startswith(_TAGS) or (is_chunk and name != b"RIFF")


def _is_cut_ogg(file: BinaryIO, size: int) -> bool:
    file.seek(max(0, size - _OGG_PAGE))
    _, found, page = file.read().rpartition(b"OggS\0")
    segments = page[21] if len(page) > 21 else 0
    return bool(found) and len(page) < 22 + segments + sum(page[22 : 22 + segments])
