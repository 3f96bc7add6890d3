"""Finds a model's controls: in its mapping file, its VRM expressions and its morphs' names."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from avatar.pose import VISEMES
from avatar.rigs.maths import Array
from avatar.rigs.model.face.names import (
    EMOTIONS,
    SHAPES,
    SUBSTITUTES,
    VRM_PRESETS,
    plain,
    spellings,
)
from avatar.rigs.model.face.profiles import find_profile
from avatar.rigs.model.gltf.meshes import Morph, Morphs
from avatar.rigs.model.limits import within
from avatar.rigs.model.mapping import Mapping
from avatar.rigs.model.material import Material
from avatar.rigs.model.mesh import Shape
from avatar.rigs.model.vrm.schema import Expression, Expressions, MorphBind

Changes = dict[tuple[int, str], Array]  # (material, factor): what is added to it

_COLOURS = {
    "color": "base_colour", "emissionColor": "emissive_colour", "shadeColor": "shade_colour",
    "matcapColor": "matcap_colour", "rimColor": "rim_colour", "outlineColor": "outline_colour",
}  # fmt: skip
UV_CHANGE = "uv_change"  # of the textures' offset and scale
_KNOWN = (*VISEMES, *SHAPES, *EMOTIONS)


@dataclass(frozen=True, eq=False)
class Control:
    """One thing that a face can do, from 0 to 1."""

    shape: Shape
    changes: Changes = field(default_factory=dict)
    rules: Expression = field(default_factory=Expression)

    def part(self, mask: Array | float, changes: Changes) -> "Control":
        return replace(self, shape=self.shape.times(mask), changes=changes)

    def __bool__(self) -> bool:
        return bool(len(self.shape.vertices) or self.changes)


Weights = dict[Control, float]


def blend(weights: Weights) -> Control:
    """The shapes added up, with every change of material that any of them makes."""
    shape = Shape.total([control.shape.times(weight) for control, weight in weights.items()])
    return Control(shape, {key: v for control in weights for key, v in control.changes.items()})


class Controls:
    """Controls by the names of visemes, ARKit shapes and expressions. They are built on demand."""

    def __init__(
        self,
        morphs: Morphs,
        expressions: Expressions,
        mapping: Mapping,
        materials: dict[int | None, Material],
    ) -> None:
        within("expressions", len(expressions.preset) + len(expressions.custom))
        self._morphs, self._materials = morphs, materials
        self._built: dict[str, Control] = {}
        self._sources = _by_morph_name(morphs) | _by_vrm_name(expressions)
        self.substitutes = _substitutes(morphs, self._sources)
        self._sources |= self.substitutes
        for name, recipe in (mapping.visemes | mapping.shapes | mapping.expressions).items():
            mapping.require(recipe, set(morphs.names.values()), "a morph target of the model")
            binds = {m: recipe[own] for m, own in morphs.names.items() if own in recipe}
            self._sources[name] = _expression(binds)
        self.driven = {
            Morph(bind.node, bind.index)
            for name, source in self._sources.items()
            if name in _KNOWN or name in mapping.expressions
            for bind in source.morph_target_binds
        }

    @property
    def expressions(self) -> list[str]:
        return [name for name in self._sources if name not in VISEMES and name not in SHAPES]

    def __contains__(self, name: str) -> bool:
        return name in self._sources and bool(self[name])

    def __getitem__(self, name: str) -> Control:
        if name not in self._built:
            self._built[name] = self._build(self._sources[name])
        return self._built[name]

    def _build(self, source: Expression) -> Control:
        changes: Changes = {}
        for tint in source.material_color_binds:
            material, factor = self._materials.get(tint.material), _COLOURS.get(tint.type, "")
            if material and (rest := material.factors.get(factor)):
                changes[tint.material, factor] = np.subtract(tint.target_value[: len(rest)], rest)
                material.animated |= factor == "base_colour" and tint.target_value[3] != rest[3]
        for move in source.texture_transform_binds:
            if material := self._materials.get(move.material):
                material.animated = True
                rest = (*material.placement.offset, *material.placement.scale)
                changes[move.material, UV_CHANGE] = np.subtract((*move.offset, *move.scale), rest)
        binds = {Morph(bind.node, bind.index): bind.weight for bind in source.morph_target_binds}
        return Control(self._morphs.shape(binds), changes, source)


def _expression(binds: dict[Morph, float]) -> Expression:
    return Expression(
        morph_target_binds=[
            MorphBind(node=morph.node, index=morph.target, weight=weight)
            for morph, weight in binds.items()
        ]
    )


def _by_plain_name(morphs: Morphs) -> dict[str, list[Morph]]:
    named = defaultdict(list)
    for morph, name in morphs.names.items():
        named[plain(name)].append(morph)
    return named


def _by_morph_name(morphs: Morphs) -> dict[str, Expression]:
    named, found = _by_plain_name(morphs), {}
    for control in _KNOWN:
        if name := next((name for name in spellings(control) if name in named), None):
            found[control] = _expression(dict.fromkeys(named[name], 1.0))
    for control, recipe in find_profile(named).items():
        if binds := {m: weight for name, weight in recipe.items() for m in named.get(name, ())}:
            found[control] = _expression(binds)
    return found


def _by_vrm_name(expressions: Expressions) -> dict[str, Expression]:
    """Custom expressions carry ARKit's shapes in "perfect sync" models."""
    known = {name: control for control in reversed(_KNOWN) for name in spellings(control)}
    custom = {known.get(plain(name), plain(name)): e for name, e in expressions.custom.items()}
    preset = {VRM_PRESETS.get(name, name): e for name, e in expressions.preset.items()}
    return {
        name: e
        for name, e in (*custom.items(), *preset.items())
        if e.morph_target_binds or e.material_color_binds or e.texture_transform_binds
    }


def _substitutes(morphs: Morphs, found: dict[str, Expression]) -> dict[str, Expression]:
    named = _by_plain_name(morphs)
    if "mouthSmileLeft" in found and "browDownLeft" in found:
        return {}
    return {
        shape: _expression(dict.fromkeys(named[name], weight))
        for shape, options in SUBSTITUTES.items()
        for name, weight in options.items()
        if name in named and shape not in found and shape + "Left" not in found
    }
