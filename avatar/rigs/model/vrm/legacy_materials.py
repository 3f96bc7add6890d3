"""Rewrites the Unity shader properties of VRM 0.x as glTF materials."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from avatar.rigs.model.gltf.materials import MTOON, MToon
from avatar.rigs.model.gltf.schema import Material, MaybeIndex, Number, Schema, TextureInfo, Vec4

_BLEND_MODES = {
    "VRM/UnlitTexture": 0,
    "VRM/UnlitCutout": 1,
    "VRM/UnlitTransparent": 2,
    "VRM/UnlitTransparentZWrite": 3,
}
_WHITE, _BLACK = (1, 1, 1, 1), (0, 0, 0, 1)


def linear(colour: Sequence[float]) -> Vec4:
    """Unity's colours are sRGB."""
    r, g, b = (
        c / 12.92 if c < 0.04045 else ((min(c, 10) + 0.055) / 1.055) ** 2.4 for c in colour[:3]
    )
    return r, g, b, colour[3]


def uv_transform(offset: Sequence[float], scale: Sequence[float]) -> dict[str, Any]:
    """Unity's V runs upwards."""
    return {"offset": (offset[0], 1 - offset[1] - scale[1]), "scale": tuple(scale)}


class UnityMaterial(Schema):
    shader: str = ""
    render_queue: Number = 0
    float_properties: dict[str, Number | None] = Field(default_factory=dict)
    vector_properties: dict[str, list[Number] | None] = Field(default_factory=dict)
    texture_properties: dict[str, MaybeIndex] = Field(default_factory=dict)
    keyword_map: dict[str, Any] = Field(default_factory=dict)

    def rewrite(self, material: Material) -> None:
        if self.shader != "VRM/MToon" and self.shader not in _BLEND_MODES:
            return
        mode = self._blend_mode()
        material.alpha_mode = "OPAQUE" if mode == 0 else "MASK" if mode == 1 else "BLEND"
        material.alpha_cutoff = self._number("_Cutoff", 0.5)
        material.double_sided = self._number("_CullMode", 0 if material.double_sided else 2) == 0
        pbr = material.pbr_metallic_roughness
        pbr.base_color_factor = self._colour("_Color", _WHITE)
        pbr.base_color_texture = self._texture("_MainTex") or pbr.base_color_texture
        material.emissive_factor = self._colour("_EmissionColor", _BLACK)[:3]
        material.emissive_texture = self._texture("_EmissionMap")
        material.normal_texture = self._texture("_BumpMap", self._number("_BumpScale", 1))
        if self.shader == "VRM/MToon":
            toon = self._toon()
        else:  # unlit, yet with a render queue: a toon whose shade is its light
            toon = MToon(shade_color_factor=pbr.base_color_factor[:3], gi_equalization_factor=1)
            toon.shade_multiply_texture = pbr.base_color_texture
        toon.transparent_with_z_write = mode == 3
        toon.render_queue_offset_number = (
            int(self.render_queue) - 3000 if self.render_queue > 0 else 0
        )
        material.extensions = {MTOON: toon}

    def _blend_mode(self) -> float:
        if self.shader in _BLEND_MODES:
            return _BLEND_MODES[self.shader]
        if self.keyword_map.get("_ALPHABLEND_ON"):
            return 3 if self._number("_ZWrite") else 2
        return 1 if self.keyword_map.get("_ALPHATEST_ON") else self._number("_BlendMode")

    def _toon(self) -> MToon:
        # The old ramp runs from `start` to `end`; the new one is given by its middle and width.
        start = self._number("_ShadeShift")
        end = 1 + (start - 1) * self._number("_ShadeToony", 0.9)
        on_screen = self._number("_OutlineWidthMode") == 2
        width = self._number("_OutlineWidth") if self._number("_OutlineWidthMode") else 0
        mixed = self._number("_OutlineColorMode") == 1
        return MToon(
            shade_color_factor=self._colour("_ShadeColor", (0.97, 0.81, 0.86, 1))[:3],
            shade_multiply_texture=self._texture("_ShadeTexture") or self._texture("_MainTex"),
            shading_shift_factor=-(start + end) / 2,
            shading_toony_factor=1 - (end - start) / 2,
            gi_equalization_factor=1 - self._number("_IndirectLightIntensity", 0.1),
            matcap_texture=self._texture("_SphereAdd"),
            parametric_rim_color_factor=self._colour("_RimColor", _BLACK)[:3],
            parametric_rim_fresnel_power_factor=self._number("_RimFresnelPower", 1),
            parametric_rim_lift_factor=self._number("_RimLift"),
            rim_multiply_texture=self._texture("_RimTexture"),
            outline_width_mode="screenCoordinates" if on_screen else "worldCoordinates",
            # Centimetres, or hundredths of half the screen's height.
            outline_width_factor=width * (0.005 if on_screen else 0.01),
            outline_width_multiply_texture=self._texture("_OutlineWidthTexture"),
            outline_color_factor=self._colour("_OutlineColor", _BLACK)[:3],
            outline_lighting_mix_factor=self._number("_OutlineLightingMix", 1) if mixed else 0,
            uv_animation_mask_texture=self._texture("_UvAnimMaskTexture"),
            uv_animation_scroll_x_speed_factor=self._number("_UvAnimScrollX"),
            uv_animation_scroll_y_speed_factor=-self._number("_UvAnimScrollY"),
            uv_animation_rotation_speed_factor=self._number("_UvAnimRotation") * 6.2832,
        )

    def _number(self, name: str, default: float = 0) -> float:
        value = self.float_properties.get(name)
        return default if value is None else value

    def _vector(self, name: str, default: Sequence[float]) -> Sequence[float]:
        value = self.vector_properties.get(name)
        return value if value and len(value) == 4 else default

    def _colour(self, name: str, default: Sequence[float]) -> Vec4:
        return linear(self._vector(name, default))

    def _texture(self, name: str, scale: float = 1) -> TextureInfo | None:
        if (index := self.texture_properties.get(name)) is None:
            return None
        main = self._vector("_MainTex", (0, 0, 1, 1))
        extensions = {"KHR_texture_transform": uv_transform(main[:2], main[2:])}
        return TextureInfo(index=index, scale=scale, extensions=extensions)
