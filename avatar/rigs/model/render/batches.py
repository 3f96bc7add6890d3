"""Which triangles are drawn, and in what order."""

from collections import defaultdict
from typing import Literal, NamedTuple

import numpy as np

from avatar.rigs.model.camera import Camera
from avatar.rigs.model.material import Material, Picture
from avatar.rigs.model.maths import TINY, Array
from avatar.rigs.model.model import Model
from avatar.rigs.model.render.textures import Textures

Groups = dict[int | None, Array]  # triangles by material
Coverage = Literal["OPAQUE", "MASK", "BLEND"]

_MARGIN = 0.2  # of the frame's height: how far outside it a triangle may be and still swing in
_DEPTH_STEPS = 60  # in the frame's height


class Batch(NamedTuple):
    material: int | None
    coverage: Coverage
    triangles: Array


def in_frame(model: Model, camera: Camera, standing: Array) -> Groups:
    x, y = camera.project(*standing.T)
    margin, (width, height) = _MARGIN * camera.size[1], camera.size
    beyond = np.c_[x < -margin, y < -margin, x > width + margin, y > height + margin]
    found = defaultdict(list)
    for material, triangles in model.mesh.parts:
        if len(seen := triangles[~beyond[triangles].all(1).any(1)]):
            found[material].append(seen)
    return {material: np.concatenate(lists) for material, lists in found.items()}


def texture_spans(model: Model, groups: Groups, pixels: Array) -> dict[Picture, float]:
    """How many pixels each picture's side spans, on the tenth of its surface where that is most."""
    spans: dict[Picture, float] = defaultdict(float)
    for index, triangles in groups.items():
        a, b, c = pixels[triangles.T]
        areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
        for name, texture in model.materials[index].textures.items():
            a, b, c = texture.placement.apply(model.mesh.uvs[triangles.T])
            texels = np.abs((b - a)[:, 0] * (c - a)[:, 1] - (b - a)[:, 1] * (c - a)[:, 0])
            each = np.sqrt(areas / np.maximum(texels, TINY))
            order = each.argsort()
            shares = areas[order].cumsum()
            span = 256 if name == "matcap" else each[order[shares.searchsorted(0.9 * shares[-1])]]
            spans[texture.picture] = max(spans[texture.picture], float(span))
    return spans


def batches(model: Model, groups: Groups, textures: Textures, depths: Array) -> list[Batch]:
    """Solid surfaces from the front, so that what they hide is never shaded; then blended ones.

    `depths` are the vertices' Z, in heights of the frame.
    """
    found = []
    for index, triangles in groups.items():
        material = model.materials[index]
        solid, empty = _alpha_extremes(model, material, triangles, textures)
        if material.alpha_mode == "BLEND":
            found.append(Batch(index, "BLEND", triangles[~empty]))
            continue
        nearest_first = np.round(depths[triangles].mean(1) * -_DEPTH_STEPS).argsort(kind="stable")
        triangles, solid, empty = (rows[nearest_first] for rows in (triangles, solid, empty))
        found.append(Batch(index, "OPAQUE", triangles[solid]))
        found.append(Batch(index, "MASK", triangles[~solid & ~empty]))

    def order(batch: Batch) -> tuple[bool, bool, int, float]:
        material, depth = model.materials[batch.material], float(depths[batch.triangles].mean())
        if batch.coverage == "BLEND":
            return True, not material.writes_depth, material.queue, depth
        return False, False, 0, -depth

    return sorted((batch for batch in found if len(batch.triangles)), key=order)


def _alpha_extremes(
    model: Model, material: Material, triangles: Array, textures: Textures
) -> tuple[Array, Array]:
    """Which triangles have no holes, and which are all hole.

    A shader that may discard is slow, and VRoid cuts clothes out of far larger meshes.
    """
    everything = np.ones(len(triangles), bool)
    if material.alpha_mode == "OPAQUE":
        return everything, ~everything
    if material.animated or (model.mesh.colours[triangles, 3] < 1).any():
        return ~everything, ~everything
    cutoff = material.factors["cutoff"][0] if material.alpha_mode == "MASK" else 0.004
    cutoff /= max(material.factors["base_colour"][3], TINY)
    if (base := material.textures.get("base")) is None:
        return everything & (cutoff <= 1), everything & (cutoff > 1)
    return textures[base.picture].sides_of(cutoff, base.placement.apply(model.mesh.uvs[triangles]))
