"""Measure from ICT-FaceKit's scans how each vertex of the portrait's mesh moves.

    python -m training.portrait.measure ICT_FOLDER

The folder holds generic_neutral_mesh.obj, and ict_light.npz with the arrays `neutral`,
`expression_names`, `expressions` and `identity` (the last two as offsets from `neutral`).
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial import cKDTree

from avatar.rigs.maths import Array, smoothstep, unit
from training.portrait.layout import Layout, influence, lay_out, outside

# ICT's vertices at the usual 68 landmarks.
_LANDMARKS = np.array([
    1225, 1888, 1052, 367, 1719, 1722, 2199, 1447, 966, 3661, 4390, 3927, 3924, 2608, 3272, 4088,
    3443, 268, 493, 1914, 2044, 1401, 3615, 4240, 4114, 2734, 2509, 978, 4527, 4942, 4857, 1140,
    2075, 1147, 4269, 3360, 1507, 1542, 1537, 1528, 1518, 1511, 3742, 3751, 3756, 3721, 3725, 3732,
    5708, 5695, 2081, 0, 4275, 6200, 6213, 6346, 6461, 5518, 5957, 5841, 5702, 5711, 5533, 6216,
    6207, 6470, 5517, 5966,
])  # fmt: skip
_SKIN_POLYGONS = 11144
_IDENTITY_MODES = 40
_LEFT_OUT = ("Pupil", "eyeLook", "eyeBlink", "eyeWide", "cheekRaiser")  # the rig moves the lids
_LIGHT = unit(np.array([0, 0.6, 0.8]))
_BORDER = 1.1
_EAR_DEPTH, _NECK_DEPTH = 2.5, 4.5
_LIP_REACH = {"upper": [[0.7, 2.3], [1, 0]], "lower": [[1.0, 3.4], [1, 0]]}
_LID_REACH = {"upper": [[0.15, 0.33, 0.6, 1.2], [1, 0.5, 0.14, 0]], "lower": [[0.1, 1.0], [1, 0]]}


def measure(folder: Path) -> dict[str, Array]:
    scans = np.load(folder / "ict_light.npz")
    neutral, skin = scans["neutral"].astype(float), _skin(folder / "generic_neutral_mesh.obj")
    shapes = _arkit(dict(zip(scans["expression_names"], scans["expressions"], strict=True)))
    layout = lay_out(neutral[_LANDMARKS, :2])
    points, outlines = layout.points, layout.outlines
    beyond = outside(layout.face, points)
    # Near its border the face is seen edge on, where rays find erratic places.
    on_face = (beyond == 0) & (cKDTree(layout.face).query(points)[0] > _BORDER)
    on_face[outlines["jaw"]] = True
    surface = _surface(layout, on_face, neutral, skin)

    # Beyond the face, movement dies away over the hair and the neck.
    below = smoothstep(3, 8, -points[:, 1])
    held = on_face | (beyond > 2 + 3.5 * below)
    moves = np.array([_extend(layout, held, surface @ shape) for shape in shapes.values()])
    depths = np.where(
        on_face, surface @ neutral[:, 2], _EAR_DEPTH + (_NECK_DEPTH - _EAR_DEPTH) * below
    )
    depths = _extend(layout, on_face | (beyond > 4), depths[:, None])

    lit = _lit(neutral, skin)
    nearby = _neighbourhoods(surface @ neutral, neutral[: skin.max() + 1])
    fade = on_face * smoothstep(0.3, 1.5, cKDTree(layout.face).query(points)[0])
    shading = [
        2 * fade * (nearby @ (_lit(neutral + shape / 2, skin) - lit)) for shape in shapes.values()
    ]

    table = {
        "points": np.column_stack([points, depths]).astype(np.float32),
        "parted": layout.parted.astype(np.float32),
        "triangles": layout.triangles.astype(np.uint16),
        "head": np.maximum(1 - smoothstep(0, 6, beyond), smoothstep(-8, 3, points[:, 1])).astype(
            np.float16
        ),
        "shape_names": np.array(list(shapes)),
        "shapes": _compact(np.dstack([moves, shading])),
        "landmarks": neutral[_LANDMARKS].astype(np.float32),
        "landmark_shapes": _compact(np.array([shape[_LANDMARKS] for shape in shapes.values()])),
        "landmark_identity": _compact(scans["identity"][:_IDENTITY_MODES, _LANDMARKS]),
    }
    table |= {f"outline_{name}": vertices.astype(np.uint16) for name, vertices in outlines.items()}
    for part, reach in (
        ("{}_lip", _LIP_REACH),
        ("right_{}_lid", _LID_REACH),
        ("left_{}_lid", _LID_REACH),
    ):
        for name, other in (("upper", "lower"), ("lower", "upper")):
            edges = outlines[part.format(name)], outlines[part.format(other)]
            table[f"influence_{part.format(name)}"] = _compact(
                influence(points, *edges, reach[name])
            )
    return table


def _skin(path: Path) -> Array:
    lines = [line.split()[1:] for line in path.read_text().splitlines() if line.startswith("f ")]
    polygons = [[int(corner.split("/")[0]) - 1 for corner in line] for line in lines]
    return np.array([
        (corners[0], corners[n], corners[n + 1])
        for corners in polygons[:_SKIN_POLYGONS]
        for n in range(1, len(corners) - 1)
    ])  # fmt: skip


def _arkit(scanned: dict[str, Array]) -> dict[str, Array]:
    shapes: dict[str, Array] = {}
    for name, offsets in scanned.items():
        if not name.startswith(_LEFT_OUT):
            whole = name.startswith(("browInnerUp", "cheekPuff"))
            name = name[:-2] if whole else name.replace("_L", "Left").replace("_R", "Right")
            shapes[name] = shapes.get(name, 0) + offsets.astype(float)
    return shapes


def _surface(layout: Layout, wanted: Array, scan: Array, skin: Array) -> sparse.csr_array:
    """The matrix that takes values at the scan's vertices to the skin in front of ours."""
    points, outlines = layout.points.copy(), layout.outlines
    # Rays aimed at the very edge of a lip or a lid could pass it.
    for name, vertices in outlines.items():
        if name.endswith(("_lip", "_lid")):
            points[vertices[1:-1], 1] += 0.07 if "upper" in name else -0.09
    skin = skin[scan[skin, 2].min(1) > 1]
    used = np.unique(skin)
    a, b, c = scan[skin, :2].transpose(1, 0, 2)
    inverses = np.linalg.pinv(np.stack([b - a, c - a], axis=2))
    matrix, tree = sparse.lil_array((len(points), len(scan))), cKDTree(scan[used, :2])
    for index in np.flatnonzero(wanted):
        shares = np.einsum("tij,tj->ti", inverses, points[index] - a)
        shares = np.column_stack([1 - shares.sum(1), shares])
        depths = np.where(shares.min(1) > -1e-6, (shares * scan[skin, 2]).sum(1), -np.inf)
        if np.isfinite(depths.max()):
            matrix[index, skin[depths.argmax()]] = shares[depths.argmax()]
        else:
            matrix[index, used[tree.query(points[index])[1]]] = 1
    for index, vertex in zip(outlines["jaw"], _LANDMARKS, strict=False):
        matrix[[index]] = 0
        matrix[index, vertex] = 1
    return matrix.tocsr()


def _extend(layout: Layout, held: Array, values: Array) -> Array:
    """Replace the values that are not held by a harmonic blend of those that are."""
    starts, ends = layout.triangles.ravel(), layout.triangles[:, (1, 2, 0)].ravel()
    closeness = 1 / np.linalg.norm(layout.parted[starts] - layout.parted[ends], axis=1)
    links = sparse.csr_array((closeness, (starts, ends)), shape=(len(held),) * 2)
    laplacian = sparse.csgraph.laplacian(links + links.T).tocsr()[~held]
    extended = values.copy()
    solved = spsolve(laplacian[:, ~held], -laplacian[:, held] @ values[held])
    extended[~held] = solved.reshape(-1, values.shape[1])
    return extended


def _lit(scan: Array, skin: Array) -> Array:
    a, b, c = scan[skin.T]
    normals = np.zeros((skin.max() + 1, 3))
    np.add.at(normals, skin, np.cross(b - a, c - a)[:, None])
    return np.asarray((unit(normals) @ _LIGHT).clip(0))


def _neighbourhoods(places: Array, scan: Array) -> Array:
    weights = np.exp(-0.5 * ((places[:, None] - scan) ** 2).sum(-1) / 0.25**2)
    return np.asarray(weights / (weights.sum(1, keepdims=True) + 1e-30))


def _compact(values: Array) -> Array:
    return np.asarray((np.round(values * 1024) / 1024 + 0.0).astype(np.float16))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ict", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("assets/portrait/mesh.npz"))
    arguments = parser.parse_args()
    measured = measure(arguments.ict)
    np.savez_compressed(arguments.output, **measured)
    print(f"{len(measured['points'])} vertices, {len(measured['triangles'])} triangles")
