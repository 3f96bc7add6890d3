"""Reads materials: metallic-roughness, unlit and MToon."""

from typing import Literal

from pydantic import Field

from avatar.rigs.model.gltf import schema
from avatar.rigs.model.gltf.document import Document
from avatar.rigs.model.gltf.schema import MaterialExtension, Number, TextureInfo, Vec3
from avatar.rigs.model.limits import ModelError, pick, within
from avatar.rigs.model.material import Material, Picture, Placement, Texture

MTOON = "VRMC_materials_mtoon"
_NEAREST, _REPEAT = 9728, 10497
_WRAPS = (_REPEAT, 33071, 33648)
_Infos = dict[str, TextureInfo | None]


class MToon(schema.Schema):
    transparent_with_z_write: bool = False
    render_queue_offset_number: int = Field(default=0, ge=-10_000, le=10_000)
    shade_color_factor: Vec3 = (1, 1, 1)
    shade_multiply_texture: TextureInfo | None = None
    shading_shift_factor: Number = 0
    shading_shift_texture: TextureInfo | None = None
    shading_toony_factor: Number = 0.9
    gi_equalization_factor: Number = 0.9
    matcap_factor: Vec3 = (1, 1, 1)
    matcap_texture: TextureInfo | None = None
    parametric_rim_color_factor: Vec3 = (0, 0, 0)
    parametric_rim_fresnel_power_factor: Number = 5
    parametric_rim_lift_factor: Number = 0
    rim_multiply_texture: TextureInfo | None = None
    outline_width_mode: Literal["none", "worldCoordinates", "screenCoordinates"] = "none"
    outline_width_factor: Number = 0
    outline_width_multiply_texture: TextureInfo | None = None
    outline_color_factor: Vec3 = (0, 0, 0)
    outline_lighting_mix_factor: Number = 1
    uv_animation_mask_texture: TextureInfo | None = None
    uv_animation_scroll_x_speed_factor: Number = 0
    uv_animation_scroll_y_speed_factor: Number = 0
    uv_animation_rotation_speed_factor: Number = 0


class MaterialReader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._pictures: dict[int, Picture] = {}

    def read(self, index: int | None) -> Material:
        if index is None:  # the specification's default is fully metallic, which renders dark
            grey = schema.MetallicRoughness(base_color_factor=(0.6, 0.6, 0.6, 1), metallic_factor=0)
            source = schema.Material(pbr_metallic_roughness=grey)
        else:
            source = pick(self._document.gltf.materials, index, "material")
        material = Material(
            alpha_mode=source.alpha_mode,
            double_sided=source.double_sided,
            writes_depth=source.alpha_mode != "BLEND",
        )
        strength = _extension(source, "emissive_strength").emissive_strength
        material.factors = {
            "base_colour": source.pbr_metallic_roughness.base_color_factor,
            "emissive_colour": tuple(strength * channel for channel in source.emissive_factor),
            "cutoff": (source.alpha_cutoff,),
            "normal_scale": (source.normal_texture.scale if source.normal_texture else 1,),
        }
        infos: _Infos = {"base": source.pbr_metallic_roughness.base_color_texture}
        lit = {"normal": source.normal_texture, "emissive": source.emissive_texture}
        if MTOON in source.extensions:
            infos |= _toon(material, MToon.model_validate(source.extensions[MTOON])) | lit
        elif "KHR_materials_unlit" in source.extensions:
            material.shading = "unlit"
        else:
            infos |= _physical(material, source) | lit
        for name, info in infos.items():
            if info and info.index is not None and (texture := self._texture(info.index, info)):
                material.textures[name] = texture
        return material

    def _texture(self, index: int, info: TextureInfo) -> Texture | None:
        gltf = self._document.gltf
        texture = pick(gltf.textures, index, "texture")
        source = texture.source
        for name in ("EXT_texture_webp", "EXT_texture_avif", "KHR_texture_basisu"):
            if source is None and name in texture.extensions:
                source = schema.Texture.model_validate(texture.extensions[name]).source
        if source is None:
            return None
        sampler = schema.Sampler()
        if texture.sampler is not None:
            sampler = pick(gltf.samplers, texture.sampler, "sampler")
        s, t = (wrap if wrap in _WRAPS else _REPEAT for wrap in (sampler.wrap_s, sampler.wrap_t))
        moved = schema.TextureTransform.model_validate(
            info.extensions.get("KHR_texture_transform", {})
        )
        uv_set = info.tex_coord if moved.tex_coord is None else moved.tex_coord
        placement = Placement(min(uv_set or 0, 1), moved.offset, moved.scale, moved.rotation)
        return Texture(self._picture(source), placement, (s, t), sampler.mag_filter == _NEAREST)

    def _picture(self, index: int) -> Picture:
        if index not in self._pictures:
            image = pick(self._document.gltf.images, index, "image")
            if image.buffer_view is not None:
                data = self._document.view(image.buffer_view)
            else:
                data = self._document.fetch(image.uri or "data:,")
            if bytes(data[1:4]) == b"KTX":
                raise ModelError(
                    "its textures are KTX2 (KHR_texture_basisu)",
                    "Convert them: npx @gltf-transform/cli ktxdecompress IN.glb OUT.glb",
                )
            self._document.spend("bytes of decoded geometry", len(data))
            picture = self._pictures[index] = Picture(index, bytes(data))
            width, height = picture.header.size
            within("pixels on a texture's side", max(width, height))
            self._document.spend("pixels of textures", width * height)
        return self._pictures[index]


def _extension(source: schema.Material, name: str) -> MaterialExtension:
    return MaterialExtension.model_validate(source.extensions.get(f"KHR_materials_{name}", {}))


def _physical(material: Material, source: schema.Material) -> _Infos:
    pbr, occlusion = source.pbr_metallic_roughness, source.occlusion_texture
    specular = _extension(source, "specular").specular_factor
    material.factors |= {
        "metallic": (pbr.metallic_factor,),
        "roughness": (pbr.roughness_factor,),
        "specular": (max(specular) if isinstance(specular, tuple) else specular,),
        "occlusion_strength": (occlusion.strength if occlusion else 1,),
    }
    infos: _Infos = {"metal": pbr.metallic_roughness_texture, "occlusion": occlusion}
    if "KHR_materials_pbrSpecularGlossiness" in source.extensions:
        glossy = _extension(source, "pbrSpecularGlossiness")
        material.factors |= {
            "base_colour": glossy.diffuse_factor,
            "metallic": (0,),
            "roughness": (max(1 - glossy.glossiness_factor, 0.5),),
        }
        infos |= {"base": glossy.diffuse_texture, "metal": None}
    if (clear := _extension(source, "transmission").transmission_factor) > 0:
        # Lenses and corneas would hide the eyes if they were drawn solid.
        *colour, alpha = material.factors["base_colour"]
        material.factors["base_colour"] = (*colour, alpha * (1 - 0.9 * min(clear, 1)))
        material.alpha_mode, material.writes_depth = "BLEND", False
    return infos


def _toon(material: Material, toon: MToon) -> _Infos:
    material.shading = "toon"
    material.writes_depth |= toon.transparent_with_z_write
    material.queue = toon.render_queue_offset_number
    material.outline = toon.outline_width_mode if toon.outline_width_factor > 0 else "none"
    shift = toon.shading_shift_texture
    material.factors |= {
        "shade_colour": toon.shade_color_factor,
        "shading_shift": (toon.shading_shift_factor, shift.scale if shift else 0),
        "toony": (toon.shading_toony_factor,),
        "equalisation": (toon.gi_equalization_factor,),
        "matcap_colour": toon.matcap_factor,
        "rim_colour": toon.parametric_rim_color_factor,
        "rim_shape": (toon.parametric_rim_fresnel_power_factor, toon.parametric_rim_lift_factor),
        "outline_width": (toon.outline_width_factor,),
        "outline_colour": toon.outline_color_factor,
        "outline_mix": (toon.outline_lighting_mix_factor,),
        "uv_speed": (
            toon.uv_animation_scroll_x_speed_factor,
            toon.uv_animation_scroll_y_speed_factor,
            toon.uv_animation_rotation_speed_factor,
        ),
    }
    material.animated = any(material.factors["uv_speed"])
    return {
        "shade": toon.shade_multiply_texture,
        "shift": shift,
        "matcap": toon.matcap_texture,
        "rim": toon.rim_multiply_texture,
        "width": toon.outline_width_multiply_texture,
        "scroll": toon.uv_animation_mask_texture,
    }
