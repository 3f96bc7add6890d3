"""Which triangles are drawn, and in what order."""

from collections.abc import Callable
from typing import Literal, NamedTuple, cast

import numpy as np

from avatar.rigs.maths import TINY, Array
from avatar.rigs.model.camera import Camera
from avatar.rigs.model.material import Material, Picture
from avatar.rigs.model.model import Model
from avatar.rigs.model.render.images import Footprint
from avatar.rigs.model.render.textures import Textures

Groups = dict[int | None, Array]  # triangles by material
Coverage = Literal["OPAQUE", "MASK", "BLEND"]

_MARGIN = 0.2  # of the frame's height: how far outside it a triangle may be and still swing in
_MATCAP_SPAN = 256
_DEPTH_STEPS = 120  # in the frame's height


class Batch(NamedTuple):
    material: int | None
    coverage: Coverage
    triangles: Array


def near_frame(camera: Camera, standing: Array) -> Callable[[Array], Array]:
    """A test of which triangles are in the frame at rest, or could swing into it."""
    x, y = camera.project(*standing.T)
    margin, (width, height) = _MARGIN * camera.size[1], camera.size
    beyond = np.c_[x < -margin, y < -margin, x > width + margin, y > height + margin]
    sides = np.packbits(beyond, axis=1)[:, 0]
    return lambda triangles: np.bitwise_and.reduce(sides[triangles.T]) == 0


def texture_footprints(model: Model, groups: Groups, pixels: Array) -> dict[Picture, Footprint]:
    """`pixels` are the vertices' positions at the scale of the screen."""
    uses: dict[Picture, Footprint] = {}
    whole = Footprint(_MATCAP_SPAN, np.zeros(2), np.ones(2))
    for index, triangles in groups.items():
        material, (a, b, c) = model.materials[index], pixels[triangles.T]
        areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
        for name, texture in material.textures.items():
            uvs = texture.placement.apply(model.mesh.uvs[triangles.T])
            use = Footprint(_span(areas, uvs), uvs.min((0, 1)), uvs.max((0, 1)))
            use = whole if name == "matcap" else use.joined(whole) if material.animated else use
            uses[texture.picture] = use.joined(uses.get(texture.picture, use))
    return uses


def _span(areas: Array, uvs: Array) -> float:
    """How many pixels a texture's side spans, on the tenth of the surface where that is most."""
    (u1, v1), (u2, v2) = (uvs[1:] - uvs[0]).transpose(0, 2, 1)
    spans = np.sqrt(areas / np.maximum(np.abs(u1 * v2 - u2 * v1), TINY))
    order = spans.argsort()
    shares = areas[order].cumsum()
    return float(spans[order[shares.searchsorted(0.9 * shares[-1])]])


def batches(model: Model, groups: Groups, textures: Textures, depths: Array) -> list[Batch]:
    """Solid surfaces from the front, so that what they hide is never shaded; then blended ones.

    `depths` are the vertices' Z, in heights of the frame.
    """
    found = []
    for index, triangles in groups.items():
        material = model.materials[index]
        solid, empty = _alpha_extremes(model, material, triangles, textures)
        if material.alpha_mode == "BLEND" and material.shading == "toon":
            found.append(Batch(index, "BLEND", triangles[~empty]))  # in the order of its author
            continue
        # Exporters mark whole bodies as blended. Drawn that way, they would show their insides.
        for coverage, chosen in (("OPAQUE", solid), (material.alpha_mode, ~solid & ~empty)):
            steps = np.round(depths[triangles[chosen]].mean(1) * _DEPTH_STEPS)
            ranks = (steps if coverage == "BLEND" else -steps).argsort(kind="stable")
            found.append(Batch(index, cast(Coverage, coverage), triangles[chosen][ranks]))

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
    cutoff, factor = material.factors["cutoff"][0], max(material.factors["base_colour"][3], TINY)
    solid, empty = (cutoff, cutoff) if material.alpha_mode == "MASK" else (0.995, 0.004)
    if (base := material.textures.get("base")) is None:
        return everything & (factor >= solid), everything & (factor < empty)
    uvs = base.placement.apply(model.mesh.uvs[triangles])
    return textures[base.picture].info.alpha_beyond(solid / factor, empty / factor, uvs)
