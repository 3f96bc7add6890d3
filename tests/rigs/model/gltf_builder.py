"""Writes small glTF files."""

import io
import json
import struct

import numpy as np
from PIL import Image

COMPONENTS = {
    "int8": 5120,
    "uint8": 5121,
    "int16": 5122,
    "uint16": 5123,
    "uint32": 5125,
    "float32": 5126,
}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
CORNERS = np.array([0, 1, 2, 0, 2, 3], np.uint16)
UVS = np.array([[0, 1], [1, 1], [1, 0], [0, 0]], np.float32)
UNLIT = {"KHR_materials_unlit": {}}


def quad(left=-1, bottom=-1, right=1, top=1, z=0):
    return np.array(
        [[left, bottom, z], [right, bottom, z], [right, top, z], [left, top, z]], np.float32
    )


def encoded(pixels, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray(np.array(pixels, np.uint8)).save(file, kind, lossless=True, quality=100)
    return file.getvalue()


class Builder:
    def __init__(self):
        self.json = {"asset": {"version": "2.0"}}
        self.binary = b""

    def add(self, kind, item):
        self.json.setdefault(kind, []).append(item)
        return len(self.json[kind]) - 1

    def view(self, data, **fields):
        data, self.binary = bytes(data), self.binary + b"\0" * (-len(self.binary) % 4)
        view = {"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data), **fields}
        self.binary += data
        return self.add("bufferViews", view)

    def accessor(self, values, **fields):
        """A field of None is left out."""
        rows = values.reshape(len(values), -1)
        accessor = {
            "bufferView": self.view(rows.tobytes()),
            "componentType": COMPONENTS[rows.dtype.name],
            "count": len(rows),
            "type": TYPES[rows.shape[1]],
            **fields,
        }
        return self.add("accessors", {k: v for k, v in accessor.items() if v is not None})

    def texture(self, pixels, kind="PNG", **sampler):
        source = self.add("images", {"bufferView": self.view(encoded(pixels, kind))})
        sampler = self.add("samplers", {"magFilter": 9728, **sampler})
        return {"index": self.add("textures", {"source": source, "sampler": sampler})}

    def material(self, colour=(1, 1, 1, 1), texture=None, extensions=UNLIT, **fields):
        pbr = {"baseColorFactor": list(colour), "metallicFactor": 0}
        pbr |= {"baseColorTexture": texture} if texture else {}
        return self.add(
            "materials", {"pbrMetallicRoughness": pbr, "extensions": extensions, **fields}
        )

    def primitive(self, positions=None, material=None, **attributes):
        attributes = {
            "POSITION": quad() if positions is None else positions,
            "TEXCOORD_0": UVS,
        } | attributes
        return {
            "attributes": {name: self.accessor(values) for name, values in attributes.items()},
            "indices": self.accessor(CORNERS),
            "material": self.material() if material is None else material,
        }

    def show(self, primitive, **node):
        self.add("nodes", {"mesh": self.add("meshes", {"primitives": [primitive]}), **node})
        return self

    def glb(self):
        text = json.dumps({"buffers": [{"byteLength": len(self.binary)}], **self.json}).encode()
        text, binary = text + b" " * (-len(text) % 4), self.binary + b"\0" * (-len(self.binary) % 4)
        body = struct.pack("<I4s", len(text), b"JSON") + text
        body += struct.pack("<I4s", len(binary), b"BIN\0") + binary
        return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body

    def save(self, path):
        path.write_bytes(self.glb())
        return path
