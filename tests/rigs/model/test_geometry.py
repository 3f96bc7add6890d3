"""However a mesh is stored, it loads as the same triangles."""

import base64
import json
from contextlib import suppress

import DracoPy
import meshopt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.errors import AvatarError
from avatar.pose import Pose
from avatar.rigs.model.gltf.draco import stated_counts
from avatar.rigs.model.limits import LIMITS, ModelError
from avatar.rigs.model.model import load_model
from tests.rigs.model.gltf_builder import COMPONENTS, CORNERS, Builder, quad

SQUARE = quad()[CORNERS].reshape(2, 3, 3)


def triangles(path):
    mesh = load_model(path).mesh
    return np.concatenate([mesh.points[part.triangles, :3] for part in mesh.parts])


def square(builder, position, **primitive):
    return builder.show(
        {"attributes": {"POSITION": position}, "indices": builder.accessor(CORNERS)} | primitive
    )


@given(
    st.sampled_from(["int8", "uint8", "int16", "uint16", "float32"]),
    st.integers(0, 3),
    st.integers(0, 3),
)
def test_strided_and_quantised_positions(tmp_path_factory, kind, before, after):
    builder, unit = Builder(), quad(0, 0, 1, 1)
    values = (unit * (1 if kind == "float32" else np.iinfo(kind).max)).astype(kind)
    rows = np.pad(values.view(np.uint8), ((0, 0), (4 * before, 4 * after)), constant_values=77)
    view = builder.view(rows.tobytes(), byteStride=rows.shape[1])
    position = builder.accessor(values, bufferView=view, byteOffset=4 * before, normalized=True)
    path = square(builder, position).save(tmp_path_factory.mktemp("strided") / "model.glb")
    assert triangles(path) == pytest.approx(unit[CORNERS].reshape(2, 3, 3))


def sparse(builder, places, values):
    indices = {"bufferView": builder.view(np.uint8(places)), "componentType": COMPONENTS["uint8"]}
    return {
        "count": len(places),
        "indices": indices,
        "values": {"bufferView": builder.view(values.tobytes())},
    }


def test_sparse_values_replace_those_of_the_view(save):
    builder, wrong = Builder(), quad()
    wrong[[1, 3]] = 9
    position = builder.accessor(wrong, sparse=sparse(builder, [1, 3], quad()[[1, 3]]))
    assert triangles(save(square(builder, position))) == pytest.approx(SQUARE)


def test_a_sparse_morph_needs_no_view(save):
    builder = Builder()
    lift = sparse(builder, [2], np.float32([[0, 5, 0]]))
    target = {"POSITION": builder.accessor(quad(), bufferView=None, sparse=lift)}
    square(builder, builder.accessor(quad()), targets=[target]).json["meshes"][0]["weights"] = [0.5]
    assert triangles(save(builder))[0, :, 1] == pytest.approx([-1, -1, 3.5])


def test_a_driven_morph_starts_from_zero_whatever_the_editor_left(save):
    builder = Builder()
    square(builder, builder.accessor(quad()), targets=[{"POSITION": builder.accessor(quad())}])
    builder.json["meshes"][0] |= {"weights": [1], "extras": {"targetNames": ["jawOpen"]}}
    assert triangles(save(builder)) == pytest.approx(SQUARE)


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_strips_and_fans_face_the_front(save, mode, order):
    builder = Builder()
    builder.show({"attributes": {"POSITION": builder.accessor(quad()[order])}, "mode": mode})
    a, b, c = triangles(save(builder)).transpose(1, 0, 2)
    assert np.cross(b - a, c - a).tolist() == [[0, 0, 4]] * 2


def draco_square(**settings):
    return DracoPy.encode(quad(), CORNERS.reshape(2, 3), **settings)


def with_draco(packed):
    builder = Builder()
    draco = {"bufferView": builder.view(packed), "attributes": {"POSITION": 0}}
    position = builder.accessor(quad(), bufferView=None)
    square(builder, position, extensions={"KHR_draco_mesh_compression": draco})
    builder.json["extensionsRequired"] = ["KHR_draco_mesh_compression"]
    return builder


def test_draco(save):
    builder = with_draco(draco_square(preserve_order=True))
    assert triangles(save(builder)) == pytest.approx(SQUARE, abs=1e-3)


@pytest.mark.parametrize("preserve_order", [False, True])
@pytest.mark.parametrize("create_metadata", [False, True])
def test_draco_is_counted_before_it_is_decoded(save, monkeypatch, preserve_order, create_metadata):
    packed = draco_square(preserve_order=preserve_order, create_metadata=create_metadata)
    assert stated_counts(packed) == (4, 2)
    monkeypatch.delattr(DracoPy, "decode")
    monkeypatch.setitem(LIMITS, "triangles", 1)
    with pytest.raises(AvatarError, match="2 triangles"):
        triangles(save(with_draco(packed)))


@given(st.binary(max_size=40))
def test_a_damaged_draco_header_is_refused(rest):
    with suppress(ModelError):
        assert min(stated_counts(b"DRACO\2\2\1\1\0\x80" + rest)) >= 0


def test_meshopt(save):
    builder = Builder()
    square(builder, builder.accessor(quad()))
    for view, values, mode in ((0, quad(), "ATTRIBUTES"), (1, CORNERS, "TRIANGLES")):
        packed = builder.json["bufferViews"][builder.view(meshopt.encode_gltf_buffer(values, mode))]
        fields = {"mode": mode, "count": len(values), "byteStride": values.nbytes // len(values)}
        builder.json["bufferViews"][view] |= {
            "buffer": 1,
            "extensions": {"EXT_meshopt_compression": packed | fields},
        }
    assert triangles(save(builder)) == pytest.approx(SQUARE)


@pytest.mark.parametrize("embedded", [True, False])
def test_a_text_file_with_its_buffer(tmp_path, embedded):
    builder = Builder()
    square(builder, builder.accessor(quad()))
    (tmp_path / "più dati.bin").write_bytes(builder.binary)
    data = "data:application/octet-stream;base64," + base64.b64encode(builder.binary).decode()
    builder.json["buffers"] = [{"uri": data if embedded else "pi%C3%B9%20dati.bin"}]
    path = tmp_path / "model.gltf"
    path.write_text(json.dumps(builder.json, indent=1), encoding="utf-8-sig", newline="\r\n")
    assert triangles(path) == pytest.approx(SQUARE)


def test_transforms_nest_and_only_the_scene_is_shown(save):
    builder = Builder()
    square(builder, builder.accessor(quad())).json["nodes"][0] |= {
        "scale": [2, 1, 1],
        "rotation": [0, 0, 1, 0],
    }
    shifted = np.eye(4)
    shifted[3, :3] = 10, 0, 0
    builder.add("nodes", {"matrix": shifted.ravel().tolist(), "children": [0]})
    builder.add("nodes", {"mesh": 0})
    builder.json["scenes"] = [{"nodes": [1]}]
    assert triangles(save(builder)) == pytest.approx(SQUARE * [-2, -1, 1] + [10, 0, 0])


def test_a_mirrored_node_still_shows_its_front(drawer):
    builder = Builder()
    builder.show(builder.primitive(), scale=[-1, 1, 1])
    assert drawer(builder)(Pose())[164, 164].tolist() == [255] * 4


def test_a_skin_of_600_joints_with_eight_to_a_vertex(save):
    builder = Builder()
    joints = [builder.add("nodes", {"translation": [n, 0, 0]}) for n in range(600)]
    eighth = np.full((4, 4), 1 / 8, np.float32)
    primitive = builder.primitive(
        JOINTS_0=np.full((4, 4), 599, np.uint16),
        JOINTS_1=np.full((4, 4), 301, np.uint16),
        WEIGHTS_0=eighth,
        WEIGHTS_1=eighth,
    )
    # A skinned mesh ignores its own node's transform.
    builder.show(primitive, skin=builder.add("skins", {"joints": joints}), translation=[0, 50, 0])
    assert triangles(save(builder)) == pytest.approx(SQUARE + np.array([450, 0, 0]))
