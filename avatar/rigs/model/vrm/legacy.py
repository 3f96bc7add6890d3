"""Rewrites VRM 0.x as VRM 1.0. Its vectors are Unity's, with Z reversed."""

from collections import defaultdict
from typing import Any

from pydantic import Field

from avatar.rigs.model.gltf.nodes import Tree
from avatar.rigs.model.gltf.schema import Count, Gltf, Many, MaybeIndex, Name, Number, Schema, Vec3
from avatar.rigs.model.limits import within
from avatar.rigs.model.vrm import schema
from avatar.rigs.model.vrm.legacy_materials import UnityMaterial, linear, uv_transform

LEGACY = "0.x"
_PRESETS = {
    "a": "aa", "i": "ih", "u": "ou", "e": "ee", "o": "oh",
    "joy": "happy", "angry": "angry", "sorrow": "sad", "fun": "relaxed", "neutral": "neutral",
    "blink": "blink", "blink_l": "blinkLeft", "blink_r": "blinkRight",
    "lookup": "lookUp", "lookdown": "lookDown", "lookleft": "lookLeft", "lookright": "lookRight",
}  # fmt: skip
_COLOURS = {
    "_Color": "color", "_EmissionColor": "emissionColor", "_ShadeColor": "shadeColor",
    "_RimColor": "rimColor", "_OutlineColor": "outlineColor",
}  # fmt: skip


class _Vector(Schema):
    x: Number = 0
    y: Number = 0
    z: Number = 0

    def right_handed(self) -> Vec3:
        return self.x, self.y, -self.z


class _Bone(schema.HumanBone):
    bone: str = ""


class _Humanoid(Schema):
    human_bones: Many[_Bone] = Field(default_factory=list)


class _Bind(Schema):
    mesh: MaybeIndex = None
    index: MaybeIndex = None
    weight: Number = 0


class _MaterialValue(Schema):
    material_name: Name = ""
    property_name: str = ""
    target_value: Many[Number] = Field(default_factory=list)


class _Group(Schema):
    name: str = ""
    preset_name: str = ""
    binds: Many[_Bind] = Field(default_factory=list)
    material_values: Many[_MaterialValue] = Field(default_factory=list)
    is_binary: bool = False


class _BlendShapes(Schema):
    blend_shape_groups: Many[_Group] = Field(default_factory=list)


class _Curve(Schema):
    x_range: Number = 90
    y_range: Number = 10

    def upgraded(self) -> schema.RangeMap:
        return schema.RangeMap(input_max_value=self.x_range, output_scale=self.y_range)


class _FirstPerson(Schema):
    look_at_type_name: str = "Bone"
    look_at_horizontal_inner: _Curve = Field(default_factory=_Curve)
    look_at_horizontal_outer: _Curve = Field(default_factory=_Curve)
    look_at_vertical_down: _Curve = Field(default_factory=_Curve)
    look_at_vertical_up: _Curve = Field(default_factory=_Curve)


class _Sphere(Schema):
    offset: _Vector = Field(default_factory=_Vector)
    radius: Number = 0

    def upgraded(self) -> schema.ColliderShape:
        sphere = schema.Capsule(offset=self.offset.right_handed(), radius=self.radius)
        return schema.ColliderShape(sphere=sphere)


class _Colliders(Schema):
    node: MaybeIndex = None
    colliders: Many[_Sphere] = Field(default_factory=list)


class _BoneGroup(Schema):
    stiffiness: Number = 1  # the specification's spelling
    gravity_power: Number = 0
    gravity_dir: _Vector = Field(default_factory=lambda: _Vector(y=-1))
    drag_force: Number = 0.4
    hit_radius: Number = 0
    center: MaybeIndex = None
    bones: Many[MaybeIndex] = Field(default_factory=list)
    collider_groups: Many[MaybeIndex] = Field(default_factory=list)


class _Secondary(Schema):
    bone_groups: Many[_BoneGroup] = Field(default_factory=list)
    collider_groups: Many[_Colliders] = Field(default_factory=list)


class _Vrm(Schema):
    meta: dict[str, Any] = Field(default_factory=dict)
    humanoid: _Humanoid = Field(default_factory=_Humanoid)
    blend_shape_master: _BlendShapes = Field(default_factory=_BlendShapes)
    first_person: _FirstPerson = Field(default_factory=_FirstPerson)
    secondary_animation: _Secondary = Field(default_factory=_Secondary)
    material_properties: Many[UnityMaterial] = Field(default_factory=list)


def upgrade(gltf: Gltf, tree: Tree) -> schema.Vrm:
    """The VRM 1.0 description. The materials of `gltf` are rewritten in place."""
    old = _Vrm.model_validate(gltf.extensions["VRM"])
    for properties, material in zip(old.material_properties, gltf.materials, strict=False):
        properties.rewrite(material)
    eyes = old.first_person
    return schema.Vrm(
        spec_version=LEGACY,
        meta=old.meta,
        humanoid=schema.Humanoid(human_bones={b.bone: b for b in old.humanoid.human_bones}),
        expressions=_expressions(old.blend_shape_master.blend_shape_groups, gltf),
        look_at=schema.LookAt(
            type="expression" if eyes.look_at_type_name == "BlendShape" else "bone",
            range_map_horizontal_inner=eyes.look_at_horizontal_inner.upgraded(),
            range_map_horizontal_outer=eyes.look_at_horizontal_outer.upgraded(),
            range_map_vertical_down=eyes.look_at_vertical_down.upgraded(),
            range_map_vertical_up=eyes.look_at_vertical_up.upgraded(),
        ),
        spring_bones=_springs(old.secondary_animation, tree),
    )


def _expressions(groups: list[_Group], gltf: Gltf) -> schema.Expressions:
    users: dict[int | None, list[int]] = defaultdict(list)
    for index, node in enumerate(gltf.nodes):
        if node.mesh is not None:
            users[node.mesh].append(index)
    binds = sum(len(users[bind.mesh]) for group in groups for bind in group.binds)
    within("morph target binds", binds)
    materials = {material.name: index for index, material in enumerate(gltf.materials)}
    expressions = schema.Expressions()
    for group in groups:
        expression = schema.Expression(is_binary=group.is_binary)
        expression.morph_target_binds = [
            schema.MorphBind(node=node, index=bind.index, weight=bind.weight / 100)
            for bind in group.binds
            if bind.index is not None
            for node in users[bind.mesh]
        ]
        for value in group.material_values:
            if value.material_name in materials and len(value.target_value) == 4:
                _bind_material(expression, materials[value.material_name], value)
        if preset := _PRESETS.get(group.preset_name.lower()):
            expressions.preset[preset] = expression
        else:
            expressions.custom[group.name] = expression
    return expressions


def _bind_material(expression: schema.Expression, material: Count, value: _MaterialValue) -> None:
    if value.property_name in _COLOURS:
        kind, colour = _COLOURS[value.property_name], linear(value.target_value)
        bind = schema.ColourBind(material=material, type=kind, target_value=colour)
        expression.material_color_binds.append(bind)
    elif value.property_name.startswith("_MainTex_ST"):
        moved = uv_transform(value.target_value[2:], value.target_value[:2])
        expression.texture_transform_binds.append(schema.TextureBind(material=material, **moved))


def _springs(old: _Secondary, tree: Tree) -> schema.SpringBones:
    new = schema.SpringBones()
    for spheres in old.collider_groups:
        first = len(new.colliders)
        new.colliders += [
            schema.Collider(node=spheres.node, shape=sphere.upgraded())
            for sphere in spheres.colliders
            if spheres.node is not None
        ]
        members = list(range(first, len(new.colliders)))
        new.collider_groups.append(schema.ColliderGroup(colliders=members))
    swinging: set[int] = set()
    for group in old.bone_groups:
        touched = sorted({index for index in group.collider_groups if index is not None})
        for root in group.bones:
            if root is None or root in swinging:
                continue
            for node in set(tree.below(tree.checked(root))) - swinging:
                swinging.add(node)
                within("spring joints", len(swinging))
                joints = [_joint(end, group) for end in (node, *tree.children[node][:1])]
                spring = schema.Spring(joints=joints, center=group.center)
                spring.collider_groups = touched
                new.springs.append(spring)
    return new


def _joint(node: int, group: _BoneGroup) -> schema.SpringJoint:
    return schema.SpringJoint(
        node=node,
        hit_radius=group.hit_radius,
        stiffness=group.stiffiness,
        gravity_power=group.gravity_power,
        # Gravity is given in world space, where the model has already been turned to face +Z.
        gravity_dir=(-group.gravity_dir.x, group.gravity_dir.y, group.gravity_dir.z),
        drag_force=group.drag_force,
    )
