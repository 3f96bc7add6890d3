"""A damaged or hostile file gets an AvatarError, and never another exception."""

import copy
import io
import json
import random
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

from avatar.errors import AvatarError
from avatar.pose import Gaze, Head, Pose
from avatar.rigs.model.model import load_model
from tests.rigs.model.figures import vrm0, vrm1
from tests.rigs.model.gltf_builder import Builder, encoded, quad

MTOON = "VRMC_materials_mtoon"
BUSY = Pose(
    0.0,
    {"aa": 0.5, "PP": 0.5},
    {"eyeBlinkLeft": 0.5},
    Head(5, 5, 5),
    Gaze(9, 9),
    expressions={"happy": 1.0},
)


def textured():
    builder = Builder()
    texture = builder.texture(np.arange(48).reshape(4, 4, 3) * 5)
    return builder.show(builder.primitive(material=builder.material(texture=texture)))


def change(document, path, value):
    for key in path[:-1]:
        document = document[key]
    document[path[-1]] = value


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["asset", "version"], "1.0", "not glTF 2.0"),
        (["extensionsRequired"], ["EXT_holograms"], "requires the extension 'EXT_holograms'"),
        (["nodes"], [{"children": [1]}, {"children": [0], "mesh": 0}], "cycle"),
        (["nodes", 0, "children"], [0], "cycle"),
        (["nodes", 0, "children"], [7], "node 7"),
        (["nodes", 0, "mesh"], 3, "mesh 3"),
        (["nodes", 0, "mesh"], -2, "nodes.0.mesh"),
        (["nodes", 0, "scale"], [1e12] * 3, "out of range"),
        (["nodes"], [{}], "no triangles"),
        (["nodes"], [{}] * 20_001, "20,001 nodes"),
        (["nodes"], [{"children": [n + 1]} for n in range(300)] + [{}], "levels of nodes"),
        (["nodes"], [{"mesh": 0}] * 2_001, "primitives"),
        (["accessors", 0, "count"], 2, "a vertex that it does not have"),
        (["accessors", 0, "count"], 400, "past the end"),
        (
            ["accessors", 0],
            {"componentType": 5126, "type": "VEC3", "count": 2**31},
            "decoded geometry",
        ),
        (["accessors", 2, "count"], 2**31, "triangles"),
        (["bufferViews", 0, "byteLength"], 10**6, "cut short"),
        (["images", 0, "bufferView"], 1, "image 0 is damaged"),
        (["textures", 0, "source"], 4, "image 4"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_are_named(save, path, value, message):
    builder = textured()
    change(builder.json, path, value)
    with pytest.raises(AvatarError, match=rf"model0\.glb: .*{message}"):
        load_model(save(builder))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not valid glTF"),
        (b"<html>", "not valid glTF"),
        (b"[" * 100_000, "not valid glTF"),
        (b'{"nodes": [' + b"{}," * 500_000, "JSON objects"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (textured().glb()[:-40], "cut short"),
        (None, "cannot be read"),
    ],
    ids=["empty", "a web page", "deep", "crowded", "a pointer", "half downloaded", "absent"],
)
def test_files_that_are_no_model(tmp_path, content, message):
    if content is not None:
        (tmp_path / "model.glb").write_bytes(content)
    with pytest.raises(AvatarError, match=message):
        load_model(tmp_path / "model.glb")


@pytest.mark.parametrize("kind", ["buffers", "images"])
@pytest.mark.parametrize(
    "uri",
    [
        "../other.bin",
        "%2e%2e/other.bin",
        "..\\other.bin",
        "ABSOLUTE",
        "link.bin",
        "https://example.invalid/a",
    ],
)
def test_nothing_outside_the_folder_is_read(tmp_path, kind, uri):
    builder, folder, outside = textured(), tmp_path / "inside", tmp_path / "other.bin"
    folder.mkdir()
    outside.write_bytes(builder.binary)
    if uri == "link.bin":
        try:
            (folder / uri).symlink_to(outside)
        except OSError:
            pytest.skip("this user may not make links")
    builder.json[kind] = [{"uri": str(outside) if uri == "ABSOLUTE" else uri}]
    with pytest.raises(AvatarError, match="outside its folder"):
        load_model(builder.save(folder / "model.glb"))


def test_ktx2_is_refused_with_a_command_unless_there_is_a_fallback(save):
    builder = textured()
    ktx = builder.add("images", {"bufferView": builder.view(b"\xabKTX 20\xbb\r\n\x1a\n")})
    builder.json["textures"][0]["extensions"] = {"KHR_texture_basisu": {"source": ktx}}
    assert load_model(save(builder)).materials[0].textures
    del builder.json["textures"][0]["source"]
    with pytest.raises(AvatarError, match=r"KHR_texture_basisu.*gltf-transform.* ktxdecompress"):
        load_model(save(builder))


def test_a_huge_texture_is_refused_before_it_is_decoded(save):
    builder, file = textured(), io.BytesIO()
    Image.new("1", (9000, 8)).save(file, "PNG")
    builder.json["images"][0]["bufferView"] = builder.view(file.getvalue())
    with pytest.raises(AvatarError, match="9,000 pixels on a texture's side"):
        load_model(save(builder))


def test_a_texture_that_is_cut_short_is_refused(open_rig):
    builder = textured()
    builder.json["bufferViews"][0]["byteLength"] = 50
    with pytest.raises(AvatarError, match="image 0 is damaged"):
        open_rig(builder)


def test_a_webp_texture_with_damaged_pixels_is_refused(open_rig):
    builder, data = textured(), encoded(np.arange(192).reshape(8, 8, 3), "WEBP")
    builder.json["images"][0]["bufferView"] = builder.view(data[:25].ljust(len(data), b"\xff"))
    with pytest.raises(AvatarError, match="image 0 is damaged"):
        open_rig(builder)


def test_positions_must_be_numbers(save):
    builder = Builder()
    with pytest.raises(AvatarError, match="positions are out of range"):
        load_model(save(builder.show(builder.primitive(quad(z=np.nan)))))


def rich(make):
    """A doll that uses most of what is read."""
    builder = make(presets=("aa", "ih", "ou", "blink", "happy"))
    texture = builder.texture(np.arange(64).reshape(4, 4, 4) * 4)
    texture["extensions"] = {
        "KHR_texture_transform": {"offset": [0, 0], "scale": [1, 1], "rotation": 0}
    }
    toon = {
        "outlineWidthMode": "worldCoordinates",
        "outlineWidthFactor": 0.01,
        "outlineWidthMultiplyTexture": texture,
    }
    builder.json["materials"][0] |= {
        "extensions": {MTOON: toon},
        "alphaMode": "MASK",
        "alphaCutoff": 0.5,
    }
    builder.json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"] = texture
    builder.json["materials"][2]["extensions"] = {}
    if old := builder.json["extensions"].get("VRM"):
        unity = {"shader": "VRM/MToon", "renderQueue": 2000, "textureProperties": {"_MainTex": 0}}
        unity |= {
            "floatProperties": {"_ShadeShift": 0},
            "vectorProperties": {"_Color": [1, 1, 1, 1]},
        }
        old["materialProperties"] = [unity]
    builder.json = json.loads(json.dumps(builder.json))
    return builder


def places(value, path=()):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield (*path, key)
        yield from places(value[key], (*path, key))


def damaged(original, seed):
    """Each kind of field is as likely as any other to be hit, however many there are of it."""
    chance, builder = random.Random(seed), copy.deepcopy(original)
    if seed % 5 == 0:
        data = bytearray(builder.binary)
        for _ in range(chance.choice([1, 30])):
            data[chance.randrange(len(data))] = chance.choice([0, 127, 255, chance.randrange(256)])
        builder.binary = bytes(data)
        return builder
    kinds = {}
    for path in places(builder.json):
        kinds.setdefault(tuple(key for key in path if isinstance(key, str)), []).append(path)
    values = [
        None,
        -1,
        0,
        0,
        1,
        2,
        3,
        16,
        2**31,
        1e11,
        -1e11,
        1e300,
        float("nan"),
        "",
        "VEC2",
        [],
        {},
        [0],
        True,
    ]
    change(builder.json, chance.choice(chance.choice(list(kinds.values()))), chance.choice(values))
    return builder


@pytest.mark.parametrize("make", [vrm0, vrm1])
def test_fuzzed_files_are_drawn_or_refused(tmp_path, open_rig, make):
    original, loaded = rich(make), 0
    for seed in range(90):
        path = damaged(original, seed).save(tmp_path / f"seed{seed}.vrm")
        with suppress(AvatarError):
            load_model(path).face.evaluate(BUSY)
            loaded += 1
            if loaded % 5 == 0:
                assert open_rig(path, size=(32, 32)).draw(BUSY).shape == (32, 32, 4)
    assert 20 < loaded < 80
