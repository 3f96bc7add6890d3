"""A model's JSON and the bytes that it points to. Nothing outside its folder is read."""

import base64
import struct
from codecs import BOM_UTF8
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

from avatar.rigs.model.gltf.schema import BufferView, Gltf, MeshoptView
from avatar.rigs.model.limits import ModelError, pick, within

_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
# Prefixes of the extensions that a file may require. KTX2 is judged texture by texture.
_UNDERSTOOD = (
    *_MESHOPT, "KHR_draco_mesh_compression", "KHR_mesh_quantization", "KHR_texture_transform",
    "EXT_texture_webp", "EXT_texture_avif", "KHR_texture_basisu", "KHR_materials_",
    "KHR_lights_punctual", "VRM",
)  # fmt: skip
_EMBED = "Export it as one .glb file, or keep its files in the model's folder."


class Document:
    def __init__(self, path: Path) -> None:
        self._folder = path.parent.resolve()
        self._spent: Counter[str] = Counter()
        self._buffers: dict[int, memoryview] = {}
        self._views: dict[int, memoryview] = {}
        chunk, self._binary = _split(self._read(path, "it", "Check the path."))
        text = bytes(chunk).removeprefix(BOM_UTF8)
        within("JSON objects", text.count(b"{"))
        within("JSON values", text.count(b","))
        self.gltf = Gltf.model_validate_json(text)
        if not self.gltf.asset.version.startswith("2."):
            raise ModelError("it is not glTF 2.0", "Export it as glTF 2.0.")
        for name in self.gltf.extensions_required:
            if not name.startswith(_UNDERSTOOD):
                raise ModelError(f"it requires the extension {name!r}", "Export it without that.")

    def spend(self, limit: str, amount: int) -> None:
        """Count towards a limit that holds for the whole model."""
        self._spent[limit] += amount
        within(limit, self._spent[limit])

    def view(self, index: int) -> memoryview:
        if index not in self._views:
            view = pick(self.gltf.buffer_views, index, "buffer view")
            packed = next(
                (view.extensions[key] for key in _MESHOPT if key in view.extensions), None
            )
            self._views[index] = (
                self._unpack(MeshoptView.model_validate(packed)) if packed else self._slice(view)
            )
        return self._views[index]

    def fetch(self, uri: str) -> memoryview:
        if uri.startswith("data:"):
            try:
                return memoryview(base64.b64decode(uri.partition(",")[2]))
            except ValueError as error:
                raise ModelError("a data URI in it is damaged") from error
        name, shown = unquote(uri).replace("\\", "/"), repr(uri[:120])
        outside = ModelError(f"it points outside its folder, to {shown}", _EMBED)
        # Checked before the path is resolved, since on Windows that alone can reach a server.
        if ":" in name or name.startswith("/") or not name.isprintable():
            raise outside
        try:
            path = (self._folder / name).resolve()
        except (OSError, RuntimeError) as error:
            raise outside from error
        if not path.is_relative_to(self._folder):
            raise outside
        return self._read(path, f"its file {shown}", _EMBED)

    def _read(self, path: Path, subject: str, remedy: str) -> memoryview:
        try:
            self.spend("bytes of files", path.stat().st_size)
            if not path.is_file():
                raise ModelError(f"{subject} is not a regular file", remedy)
            return memoryview(path.read_bytes())
        except OSError as error:
            raise ModelError(f"{subject} cannot be read ({error.strerror})", remedy) from error

    def _slice(self, view: BufferView) -> memoryview:
        if view.buffer not in self._buffers:
            uri = pick(self.gltf.buffers, view.buffer, "buffer").uri
            self._buffers[view.buffer] = self.fetch(uri) if uri else self._binary
        data = self._buffers[view.buffer][view.byte_offset : view.byte_offset + view.byte_length]
        if len(data) < view.byte_length:
            raise ModelError(f"buffer {view.buffer} is cut short")
        return data

    def _unpack(self, view: MeshoptView) -> memoryview:
        import meshopt

        self.spend("bytes of decoded geometry", view.count * view.byte_stride)
        data = bytes(self._slice(view))
        try:
            rows = meshopt.decode_gltf_buffer(
                data, view.count, view.byte_stride, view.mode, view.filter
            )
        except (ValueError, RuntimeError) as error:
            raise ModelError("its meshopt data is damaged") from error
        return memoryview(rows.tobytes())


def _split(data: memoryview) -> tuple[memoryview, memoryview]:
    """The JSON, and a GLB's binary chunk."""
    start = bytes(data[:24])
    if start == b"version https://git-lfs.":
        raise ModelError("it is a Git LFS pointer, not the model", "Run `git lfs pull`.")
    if start[:4] != b"glTF":
        return data, data[:0]
    if start[4:8] == b"\1\0\0\0":
        raise ModelError("it is glTF 1.0", "Export it as glTF 2.0.")
    text, rest = _chunk(data[12:])
    return text, _chunk(rest)[0] if bytes(rest[4:8]) == b"BIN\0" else rest[:0]


def _chunk(data: memoryview) -> tuple[memoryview, memoryview]:
    end = 8 + struct.unpack_from("<I", data)[0] if len(data) >= 8 else 8
    if end > len(data):
        raise ModelError("it is cut short")
    return data[8:end], data[end:]
