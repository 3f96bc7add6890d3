"""Accessors as arrays: strided, sparse, quantised, or compressed with Draco."""

import numpy as np

from avatar.rigs.maths import Array
from avatar.rigs.model.gltf.document import Document
from avatar.rigs.model.gltf.draco import DAMAGED, stated_counts
from avatar.rigs.model.gltf.schema import Accessor, Draco, Primitive
from avatar.rigs.model.limits import ModelError, pick, within

_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}
_TRIANGLES, _STRIP, _FAN = 4, 5, 6
SURFACE_MODES = (_TRIANGLES, _STRIP, _FAN)


def read_accessor(document: Document, index: int, rows: Array | None = None) -> Array:
    """One row per element, or only the given `rows`. Normalised integers become floats."""
    accessor = pick(document.gltf.accessors, index, "accessor")
    shape = accessor.count, _WIDTHS[accessor.type]
    kind = accessor.component_type
    whole = accessor.buffer_view is None or accessor.sparse
    count = accessor.count if whole or rows is None else len(rows)
    document.spend("bytes of decoded geometry", 4 * shape[1] * count)
    if accessor.buffer_view is None:
        values = np.zeros(shape, _TYPES[kind])
    else:
        values = _table(document, accessor.buffer_view, accessor.byte_offset, shape, kind)
    if (sparse := accessor.sparse) and sparse.count:
        at, new = sparse.indices, sparse.values
        places = _table(
            document, at.buffer_view, at.byte_offset, (sparse.count, 1), at.component_type
        )
        if sparse.count > accessor.count or places.max() >= accessor.count:
            raise ModelError(f"sparse accessor {index} has an index out of range")
        values = values.copy()
        values[places[:, 0]] = _table(
            document, new.buffer_view, new.byte_offset, (sparse.count, shape[1]), kind
        )
    return _scaled(values if rows is None else _select(values, rows), accessor)


class Vertices:
    """The triangles of a primitive, and the attributes of just the vertices that they use.

    Unity's exporters give every primitive the whole mesh's vertices, so most may go unused.
    """

    def __init__(self, document: Document, primitive: Primitive) -> None:
        self._document = document
        self._accessors = {
            name: index for name, index in primitive.attributes.items() if index is not None
        }
        self._decoded: dict[str, Array] = {}
        if draco := primitive.extensions.get("KHR_draco_mesh_compression"):
            corners = self._decompress(Draco.model_validate(draco))
        else:
            corners = self._corners(primitive)
        if "NORMAL" in self:
            self.rows, corners = np.unique(corners.ravel(), return_inverse=True)
        else:  # flat shading, which needs each triangle to own its corners
            self.rows, corners = corners.ravel(), np.arange(corners.size)
        self.triangles = corners.reshape(-1, 3)
        document.spend("vertices", len(self.rows))

    def __contains__(self, name: str) -> bool:
        return name in self._accessors

    def read(self, name: str, *widths: int) -> Array:
        index = self._accessors[name]
        if name in self._decoded:
            accessor = pick(self._document.gltf.accessors, index, "accessor")
            values = _scaled(_select(self._decoded[name], self.rows), accessor)
        else:
            values = read_accessor(self._document, index, self.rows)
        if values.shape[1] not in widths:
            raise ModelError(f"accessor {index} has the wrong type for {name}")
        return values

    def _corners(self, primitive: Primitive) -> Array:
        source = self._accessors["POSITION"] if primitive.indices is None else primitive.indices
        count = pick(self._document.gltf.accessors, source, "accessor").count
        listed = primitive.mode == _TRIANGLES
        self._document.spend("triangles", count // 3 if listed else count)
        if primitive.indices is None:
            indices = np.arange(count)
        else:
            indices = read_accessor(self._document, source)[:, 0]
        if indices.dtype.kind == "f":
            raise ModelError(f"accessor {source} has the wrong type for indices")
        if listed:
            return indices[: count // 3 * 3].reshape(-1, 3)
        i = np.arange(max(count - 2, 0))
        strip = primitive.mode == _STRIP
        return indices[
            np.c_[i, i + 1 + i % 2, i + 2 - i % 2] if strip else np.c_[i + 1, i + 2, 0 * i]
        ]

    def _decompress(self, draco: Draco) -> Array:
        import DracoPy

        data = bytes(self._document.view(draco.buffer_view))
        vertices, triangles = stated_counts(data)
        within("vertices", vertices)
        self._document.spend("triangles", triangles)
        try:
            mesh = DracoPy.decode(data)
            found = {attribute["unique_id"]: attribute["data"] for attribute in mesh.attributes}
            self._decoded = {
                name: found[key].reshape(len(found[key]), -1)
                for name, key in draco.attributes.items()
            }
            corners: Array = mesh.faces.reshape(-1, 3)
        except Exception as error:  # DracoPy raises many types, and its own have no other base
            raise ModelError(DAMAGED) from error
        return corners


def _table(document: Document, view: int, offset: int, shape: tuple[int, int], kind: int) -> Array:
    data, dtype = document.view(view), np.dtype(_TYPES[kind])
    if not shape[0]:
        return np.zeros(shape, dtype)
    size = shape[1] * dtype.itemsize
    stride = document.gltf.buffer_views[view].byte_stride or size
    if offset + stride * (shape[0] - 1) + size > len(data):
        raise ModelError(f"an accessor runs past the end of buffer view {view}")
    return np.ndarray(shape, dtype, data, offset, (stride, dtype.itemsize))


def _select(values: Array, rows: Array) -> Array:
    if len(rows) and not 0 <= rows.min() <= rows.max() < len(values):
        raise ModelError("a triangle refers to a vertex that it does not have")
    return values[rows]


def _scaled(values: Array, accessor: Accessor) -> Array:
    if accessor.normalized and values.dtype.kind in "iu":
        scaled: Array = np.maximum(values.astype(np.float32) / np.iinfo(values.dtype).max, -1)
        return scaled
    return values
