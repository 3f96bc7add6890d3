"""The sizes that Draco data states, read first because its decoder takes no limits."""

import io
import struct

from avatar.rigs.model.limits import ModelError

DAMAGED = "its Draco data is damaged"

_MESH, _SEQUENTIAL, _HAS_METADATA = 1, 0, 0x8000
_MOST_METADATA = 10_000  # tables, and entries in all


def stated_counts(data: bytes) -> tuple[int, int]:
    """Vertices and triangles. Seams may split the vertices further, up to three a triangle."""
    stream = io.BytesIO(data)
    magic, major, minor, kind, method, flags = struct.unpack("<5s4BH", stream.read(11).ljust(11))
    if magic != b"DRACO" or kind != _MESH:
        raise ModelError(DAMAGED)
    if (major, minor) != (2, 2):
        raise ModelError(f"its Draco data is version {major}.{minor}, and glTF's is 2.2")
    if flags & _HAS_METADATA:
        _skip_metadata(stream)
    if method == _SEQUENTIAL:
        triangles = _number(stream)
        return _number(stream), triangles
    stream.read(1)  # the order in which its edges are walked
    return _number(stream), _number(stream)


def _skip_metadata(stream: io.BytesIO) -> None:
    """A numbered table for some attributes, then the mesh's. Each may nest named ones."""
    attributes, nested = _number(stream), 0
    work, last = 0, False
    while nested or not last:
        if nested:
            nested -= 1
            _skip_name(stream)
        elif attributes:
            attributes -= 1
            _number(stream)
        else:
            last = True
        entries = _number(stream)
        if (work := work + 1 + entries) > _MOST_METADATA:
            raise ModelError(DAMAGED)
        for _ in range(entries):
            _skip_name(stream)
            stream.seek(_number(stream), io.SEEK_CUR)
        nested += _number(stream)


def _skip_name(stream: io.BytesIO) -> None:
    stream.read(int.from_bytes(stream.read(1)))


def _number(stream: io.BytesIO) -> int:
    """Seven bits a byte, low ones first."""
    value = 0
    for shift in range(0, 35, 7):
        if not (byte := stream.read(1)):
            break
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return value
    raise ModelError(DAMAGED)
