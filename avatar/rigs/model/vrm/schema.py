"""The parts of VRM 1.0 that are read. Names and defaults are the specification's."""

from typing import Any, Literal

from pydantic import Field

from avatar.rigs.model.gltf.nodes import Tree
from avatar.rigs.model.gltf.schema import Count, Many, MaybeIndex, Number, Schema, Vec2, Vec3, Vec4

Override = Literal["none", "block", "blend"]


class HumanBone(Schema):
    node: MaybeIndex = None


class Humanoid(Schema):
    human_bones: dict[str, HumanBone | None] = Field(default_factory=dict)

    def nodes(self, tree: Tree) -> dict[str, int]:
        return {
            name: tree.checked(bone.node)
            for name, bone in self.human_bones.items()
            if bone and bone.node is not None
        }


class MorphBind(Schema):
    node: Count
    index: Count
    weight: Number


class ColourBind(Schema):
    material: Count
    type: str
    target_value: Vec4


class TextureBind(Schema):
    material: Count
    scale: Vec2 = (1, 1)
    offset: Vec2 = (0, 0)


class Expression(Schema):
    is_binary: bool = False
    morph_target_binds: Many[MorphBind] = Field(default_factory=list)
    material_color_binds: Many[ColourBind] = Field(default_factory=list)
    texture_transform_binds: Many[TextureBind] = Field(default_factory=list)
    override_blink: Override = "none"
    override_look_at: Override = "none"
    override_mouth: Override = "none"


class Expressions(Schema):
    preset: dict[str, Expression] = Field(default_factory=dict)
    custom: dict[str, Expression] = Field(default_factory=dict)


class RangeMap(Schema):
    input_max_value: Number = 90
    output_scale: Number = 10


class LookAt(Schema):
    type: str = "bone"
    range_map_horizontal_inner: RangeMap = Field(default_factory=RangeMap)
    range_map_horizontal_outer: RangeMap = Field(default_factory=RangeMap)
    range_map_vertical_down: RangeMap = Field(default_factory=RangeMap)
    range_map_vertical_up: RangeMap = Field(default_factory=RangeMap)


class Capsule(Schema):
    offset: Vec3 = (0, 0, 0)
    radius: Number = 0
    tail: Vec3 = (0, 0, 0)


class ColliderShape(Schema):
    sphere: Capsule = Field(default_factory=Capsule)  # its tail is unused
    capsule: Capsule | None = None


class Collider(Schema):
    node: Count
    shape: ColliderShape


class ColliderGroup(Schema):
    colliders: Many[Count] = Field(default_factory=list)


class SpringJoint(Schema):
    node: Count
    hit_radius: Number = 0
    stiffness: Number = 1
    gravity_power: Number = 0
    gravity_dir: Vec3 = (0, -1, 0)
    drag_force: Number = 0.5


class Spring(Schema):
    """Each joint swings the next. A lone joint swings a short tail of its own, as in VRM 0.x."""

    joints: Many[SpringJoint] = Field(default_factory=list)
    collider_groups: Many[Count] = Field(default_factory=list)
    center: MaybeIndex = None


class SpringBones(Schema):
    colliders: Many[Collider] = Field(default_factory=list)
    collider_groups: Many[ColliderGroup] = Field(default_factory=list)
    springs: Many[Spring] = Field(default_factory=list)


class Constraint(Schema):
    source: Count
    weight: Number = 1
    roll_axis: Literal["X", "Y", "Z"] | None = None
    aim_axis: (
        Literal["PositiveX", "NegativeX", "PositiveY", "NegativeY", "PositiveZ", "NegativeZ"] | None
    ) = None


class ConstraintKinds(Schema):
    roll: Constraint | None = None
    aim: Constraint | None = None
    rotation: Constraint | None = None


class NodeConstraint(Schema):
    constraint: ConstraintKinds


class Vrm(Schema):
    spec_version: str = ""
    meta: dict[str, Any] = Field(default_factory=dict)
    humanoid: Humanoid = Field(default_factory=Humanoid)
    expressions: Expressions = Field(default_factory=Expressions)
    look_at: LookAt | None = None
    spring_bones: SpringBones = Field(default_factory=SpringBones)
