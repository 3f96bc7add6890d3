"""A model ready to be posed. Nothing here needs OpenGL."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from avatar.pose import Head, Pose
from avatar.rigs.maths import Array, from_euler
from avatar.rigs.model.body.humanoid import Bones, facing, find_bones, straighten_hierarchy
from avatar.rigs.model.body.neck import grow_neck
from avatar.rigs.model.body.posture import Posture
from avatar.rigs.model.body.skeleton import Skeleton
from avatar.rigs.model.body.springs import SpringChains
from avatar.rigs.model.face.controls import Controls
from avatar.rigs.model.face.rig import FaceRig, Feature
from avatar.rigs.model.gltf.document import Document
from avatar.rigs.model.gltf.materials import MaterialReader
from avatar.rigs.model.gltf.meshes import read_mesh
from avatar.rigs.model.gltf.nodes import Tree, read_tree
from avatar.rigs.model.gltf.schema import Asset, Gltf
from avatar.rigs.model.limits import refusing
from avatar.rigs.model.mapping import Mapping
from avatar.rigs.model.material import Material
from avatar.rigs.model.mesh import Deformer, Mesh
from avatar.rigs.model.sides import faces_away, with_own_sides
from avatar.rigs.model.vrm import read_vrm
from avatar.rigs.model.vrm.legacy import LEGACY
from avatar.rigs.model.vrm.schema import Vrm


@dataclass
class Model:
    asset: Asset
    extensions: list[str]
    vrm: Vrm
    tree: Tree
    bones: Bones
    mesh: Mesh
    morph_names: list[str]
    materials: dict[int | None, Material]
    face: FaceRig
    posture: Posture
    springs: SpringChains

    @property
    def features(self) -> dict[str, Feature]:
        head = Feature("the whole model turns", missing=True)
        if (node := self.bones.get("head")) is None:
            head = Feature("the neck turns", missing=True) if "neck" in self.bones else head
        elif node > self.tree.root:
            head = Feature("one is made, from where the mouth is", missing=True)
        else:
            head = Feature(self.tree.names[node] or "unnamed")
        return self.face.features | {"head bone": head}

    def standing(self) -> Array:
        """Where every vertex is when the model stands at ease."""
        deform = Deformer(self.mesh, np.arange(len(self.mesh.points)))
        return deform(self.posture.moves(Pose(), Head(), {}))[:3].T


def load_model(path: Path) -> Model:
    # Wild numbers are refused where they matter, and need no warning on the way.
    with refusing(path), np.errstate(all="ignore"):
        document = Document(path)
        gltf, mapping = document.gltf, Mapping.beside(path)
        tree = read_tree(gltf)
        vrm = read_vrm(gltf, tree)
        bones = _bones(gltf, tree, vrm, mapping)
        straighten_hierarchy(tree, bones)
        upright = from_euler(yaw=180) if vrm.spec_version == LEGACY else np.eye(3)
        upright = upright if vrm.spec_version else facing(tree, bones)
        tree.world[:, :3] = from_euler(yaw=mapping.turn) @ upright @ tree.world[:, :3]

        mesh, morphs = read_mesh(document, tree)
        if not vrm.spec_version:
            if not mapping.turn and faces_away(tree, bones, mesh, morphs):
                tree.world[:, :3] = from_euler(yaw=180) @ tree.world[:, :3]
                mesh, morphs = read_mesh(document, tree)
            bones = with_own_sides(tree, bones)
        reader = MaterialReader(document)
        materials = {i: reader.read(i) for i in dict.fromkeys(p.material for p in mesh.parts)}
        controls = Controls(morphs, vrm.expressions, mapping, materials)
        # A morph that is driven starts from zero, whatever it was left at in the editor.
        preset = morphs.shape(
            {m: w for m, w in morphs.defaults.items() if m not in controls.driven}
        )
        mesh.points[preset.vertices] += preset.offsets
        # With no skeleton, the model nods about a point low in itself.
        low, high = mesh.points[:, :3].min(0), mesh.points[:, :3].max(0)
        tree.positions[tree.root] = low + (high - low) * (0.5, 0.3, 0.5)
        face = FaceRig(controls, mapping, vrm.look_at, tree, bones, mesh)
        _shade_mouth(face, mesh, materials)
        skeleton = Skeleton(tree, gltf)
        if not bones.keys() & {"head", "neck"} and (speaks := mesh.share_moved(face.opened)).any():
            bones["head"] = grow_neck(tree, mesh, np.average(mesh.points[:, :3], 0, speaks))
        return Model(
            gltf.asset,
            gltf.extensions_used,
            vrm,
            tree,
            bones,
            mesh,
            [name for name in dict.fromkeys(morphs.names.values()) if name],
            materials,
            face,
            Posture(skeleton, bones, mesh),
            SpringChains(vrm.spring_bones, tree),
        )


def _shade_mouth(face: FaceRig, mesh: Mesh, materials: dict[int | None, Material]) -> None:
    """Only where it is lit: toon and unlit mouths have their shadows painted in."""
    if mouth := face.mouth:
        speaking = [
            triangles.ravel()
            for material, triangles in mesh.parts
            if materials[material].shading == "lit" and mouth.moving[triangles].any()
        ]
        if speaking:
            mouth.darken(np.unique(np.concatenate(speaking)))


def _bones(gltf: Gltf, tree: Tree, vrm: Vrm, mapping: Mapping) -> Bones:
    joints = {joint for skin in gltf.skins for joint in skin.joints}
    bones = vrm.humanoid.nodes(tree) or find_bones(tree, joints)
    mapping.require(mapping.bones.values(), tree.names[:-1], "a node of the model")
    return bones | {bone: tree.names.index(name) for bone, name in mapping.bones.items()}
