"""One material's way of drawing: its shader, textures and uniforms."""

from typing import Any, Literal

import numpy as np

from avatar.rigs.gl.context import GLContext
from avatar.rigs.maths import Array
from avatar.rigs.model.face.controls import UV_CHANGE
from avatar.rigs.model.material import Material, Numbers, Placement
from avatar.rigs.model.render.textures import Textures

_WHITE, _BLACK = (1.0, 1.0, 1.0, 1.0), (0.0, 0.0, 0.0, 1.0)
# Each texture that the shaders know, and its colour where a material has none.
_DEFAULT_MAPS = dict.fromkeys(
    ("base", "emissive", "metal", "occlusion", "shade", "rim", "scroll"), _WHITE
) | {"normal": _WHITE, "shift": _BLACK, "matcap": _BLACK}
_OF_OUTLINES = ("base", "shade")
# A mask's fringe is the pixels just outside its cut, blended in where there is no multisampling.
Layer = Literal["OPAQUE", "MASK", "FRINGE", "BLEND"]


class MaterialShader:
    def __init__(
        self,
        context: GLContext,
        textures: Textures,
        material: Material,
        layer: Layer,
        *,
        outline: bool,
        coloured: bool,
    ) -> None:
        self.material, self.layer, self.outline = material, layer, outline
        self._context = context
        self.blended = layer in ("FRINGE", "BLEND")
        self._values: dict[str, Numbers] = dict(material.factors)
        self._bound: list[tuple[Any, Any]] = []
        self._placements: list[Placement] = []
        switches = {
            material.shading.upper(): True,
            layer: True,
            "SAMPLED": context.samples > 0,
            "COLOURED": coloured and material.shading != "toon",
            "SCROLLS": any(material.factors.get("uv_speed", ())),
            "OUTLINE": outline,
        }
        defines = {name: "1" for name, on in switches.items() if on}
        for name in _DEFAULT_MAPS:
            defines |= self._map(name, textures)
        self.program = context.program("model", defines)
        self._uniforms = {name: self.program[name] for name in self.program}
        self._resting = self._settings({})

    def use(self, shared: dict[str, Any], changes: dict[str, Array]) -> None:
        for unit, (texture, sampler) in enumerate(self._bound):
            texture.use(unit)
            sampler.use(unit)
        for name, value in (
            (self._settings(changes) if changes else self._resting) | shared
        ).items():
            if name in self._uniforms:
                self._uniforms[name].value = value

    def _map(self, name: str, textures: Textures) -> dict[str, str]:
        """Defines that make NAME a texture's colour, or a constant if it has just one."""
        texture, macro = self.material.textures.get(name), name.upper()
        if texture is None or (self.outline and name not in _OF_OUTLINES):
            return {macro: f"vec4{_DEFAULT_MAPS[name]}"}
        loaded = textures[texture.picture]
        info = loaded.info
        if info.flat:
            self._values[f"flat_{name}"] = info.flat
            return {macro: f"flat_{name}"}
        sampler = self._context.sampler(texture.wrap, texture.pixelated)
        unit = _slot(self._bound, (loaded.texture, sampler))
        self._values |= {f"map{unit}": (unit,), f"window{unit}": info.window}
        uv = "matcap_uv" if name == "matcap" else self._coordinates(name, texture.placement)
        return {macro: f"LOOK_UP(map{unit}, window{unit}, {uv})", f"{macro}_UV": uv}

    def _coordinates(self, name: str, placement: Placement) -> str:
        uv = f"uv{placement.uv_set}"
        uv = uv if name == "scroll" else f"scrolled({uv})"
        if placement == Placement(placement.uv_set) and not self.material.animated:
            return uv
        return f"PLACED(place{_slot(self._placements, placement)}, {uv})"

    def _settings(self, changes: dict[str, Array]) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for name, value in self._values.items():
            if name in changes:
                value = tuple(changes[name] + value)
            if name.endswith("_colour"):
                value = (*map(_working, value[:3]), *value[3:])
            settings[name] = value if len(value) > 1 else value[0]
        change = changes.get(UV_CHANGE, np.zeros(4))
        for slot, placement in enumerate(self._placements):
            settings[f"place{slot}"] = _transform(placement, change)
        return settings


def _slot(items: list[Any], item: object) -> int:
    if item not in items:
        items.append(item)
    return items.index(item)


def _working(linear: float) -> float:
    """Into the shaders' colour space, which is sRGB squared."""
    encoded = 12.92 * max(linear, 0) if linear < 0.0031308 else 1.055 * linear ** (1 / 2.4) - 0.055
    return float(encoded**2)


def _transform(placement: Placement, change: Array) -> Numbers:
    offset, scale = change[:2] + placement.offset, change[2:] + placement.scale
    return tuple(placement._replace(offset=tuple(offset), scale=tuple(scale)).matrix().ravel())
