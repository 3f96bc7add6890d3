"""The parts of glTF's JSON that are read. Names and defaults are the specification's."""

from functools import partial
from typing import Annotated, Any, Literal, TypeVar
from unicodedata import normalize

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

Item = TypeVar("Item")
# Stopping at the first fault keeps a list of a million faults quick to refuse.
Many = Annotated[list[Item], Field(fail_fast=True)]
Number = Annotated[float, Field(ge=-1e12, le=1e12)]
Count = Annotated[int, Field(ge=0, lt=2**32)]
# Unity's exporters write -1 for "none".
MaybeIndex = Annotated[Count | None, BeforeValidator(lambda index: None if index == -1 else index)]
# Accents are composed, so that a name typed on one system matches one saved on another.
composed = partial(normalize, "NFC")
Name = Annotated[str, AfterValidator(lambda name: composed(name))]
Vec2 = tuple[Number, Number]
Vec3 = tuple[Number, Number, Number]
Vec4 = tuple[Number, Number, Number, Number]


class Schema(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, fields: Any) -> Any:
        if isinstance(fields, dict):
            return {name: value for name, value in fields.items() if value is not None}
        return fields


class Extensible(Schema):
    name: Name = ""
    extensions: dict[str, Any] = Field(default_factory=dict)
    extras: Any = None


class Buffer(Extensible):
    uri: str | None = None


class BufferView(Extensible):
    buffer: Count
    byte_offset: Count = 0
    byte_length: Count
    byte_stride: Count = 0


class MeshoptView(BufferView):
    count: Count
    mode: Literal["ATTRIBUTES", "TRIANGLES", "INDICES"]
    filter: Literal["NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", "COLOR"] = "NONE"


class SparseValues(Schema):
    buffer_view: Count
    byte_offset: Count = 0


class SparseIndices(SparseValues):
    component_type: Literal[5121, 5123, 5125]


class Sparse(Schema):
    count: Count
    indices: SparseIndices
    values: SparseValues


class Accessor(Schema):
    name: object = None
    buffer_view: MaybeIndex = None
    byte_offset: Count = 0
    component_type: Literal[5120, 5121, 5122, 5123, 5125, 5126]
    normalized: bool = False
    count: Count
    type: Literal["SCALAR", "VEC2", "VEC3", "VEC4", "MAT2", "MAT3", "MAT4"]
    sparse: Sparse | None = None


class Draco(Schema):
    buffer_view: Count
    attributes: dict[str, Count]


class Target(Schema):
    position: MaybeIndex = Field(None, alias="POSITION")
    normal: MaybeIndex = Field(None, alias="NORMAL")


class Primitive(Extensible):
    attributes: dict[str, MaybeIndex]
    indices: MaybeIndex = None
    material: MaybeIndex = None
    mode: int = 4
    targets: Many[Target] = Field(default_factory=list)


class Mesh(Extensible):
    primitives: Many[Primitive]
    weights: Many[Number] = Field(default_factory=list)


class Node(Extensible):
    children: Many[Count] = Field(default_factory=list)
    mesh: MaybeIndex = None
    skin: MaybeIndex = None
    matrix: Annotated[list[Number], Field(min_length=16, max_length=16)] | None = None
    translation: Vec3 = (0, 0, 0)
    rotation: Vec4 = (0, 0, 0, 1)
    scale: Vec3 = (1, 1, 1)
    weights: Many[Number] = Field(default_factory=list)


class Skin(Schema):
    joints: Many[Count]
    inverse_bind_matrices: MaybeIndex = None


class Scene(Schema):
    nodes: Many[Count] = Field(default_factory=list)


class Image(Schema):
    uri: str | None = None
    buffer_view: MaybeIndex = None


class Sampler(Schema):
    mag_filter: int = 9729
    wrap_s: int = 10497
    wrap_t: int = 10497


class Texture(Extensible):
    source: MaybeIndex = None
    sampler: MaybeIndex = None


class TextureTransform(Schema):
    offset: Vec2 = (0, 0)
    rotation: Number = 0
    scale: Vec2 = (1, 1)
    tex_coord: MaybeIndex = None


class TextureInfo(Extensible):
    index: MaybeIndex = None
    tex_coord: MaybeIndex = 0
    scale: Number = 1
    strength: Number = 1


class MetallicRoughness(Schema):
    base_color_factor: Vec4 = (1, 1, 1, 1)
    base_color_texture: TextureInfo | None = None
    metallic_factor: Number = 1
    roughness_factor: Number = 1
    metallic_roughness_texture: TextureInfo | None = None


class MaterialExtension(Schema):
    """The fields that are used from the KHR_materials_* family, whose names do not clash."""

    diffuse_factor: Vec4 = (1, 1, 1, 1)
    diffuse_texture: TextureInfo | None = None
    glossiness_factor: Number = 1
    emissive_strength: Number = 1
    specular_factor: Number | Vec3 = 1
    transmission_factor: Number = 0


class Material(Extensible):
    pbr_metallic_roughness: MetallicRoughness = Field(default_factory=MetallicRoughness)
    normal_texture: TextureInfo | None = None
    occlusion_texture: TextureInfo | None = None
    emissive_texture: TextureInfo | None = None
    emissive_factor: Vec3 = (0, 0, 0)
    alpha_mode: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    alpha_cutoff: Number = 0.5
    double_sided: bool = False


class AnimationTarget(Schema):
    node: MaybeIndex = None
    path: str


class AnimationChannel(Schema):
    sampler: Count
    target: AnimationTarget


class AnimationSampler(Schema):
    input: Count
    output: Count
    interpolation: Literal["LINEAR", "STEP", "CUBICSPLINE"] = "LINEAR"


class Animation(Extensible):
    channels: Many[AnimationChannel]
    samplers: Many[AnimationSampler]


class Asset(Extensible):
    version: str
    generator: str = ""
    copyright: str = ""


class Gltf(Extensible):
    asset: Asset
    extensions_used: Many[str] = Field(default_factory=list)
    extensions_required: Many[str] = Field(default_factory=list)
    scene: MaybeIndex = None
    scenes: Many[Scene] = Field(default_factory=list)
    nodes: Many[Node] = Field(default_factory=list)
    meshes: Many[Mesh] = Field(default_factory=list)
    skins: Many[Skin] = Field(default_factory=list)
    accessors: Many[Accessor] = Field(default_factory=list)
    buffer_views: Many[BufferView] = Field(default_factory=list)
    buffers: Many[Buffer] = Field(default_factory=list)
    materials: Many[Material] = Field(default_factory=list)
    textures: Many[Texture] = Field(default_factory=list)
    images: Many[Image] = Field(default_factory=list)
    samplers: Many[Sampler] = Field(default_factory=list)
    animations: Any = None  # checked only in a clip: a fault here is no reason to refuse a model
