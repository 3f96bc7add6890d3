"""Reads VRM. Version 0.x is rewritten as 1.0 here, and goes no further."""

from avatar.rigs.model.gltf.nodes import Tree
from avatar.rigs.model.gltf.schema import Gltf
from avatar.rigs.model.vrm.legacy import upgrade
from avatar.rigs.model.vrm.schema import SpringBones, Vrm


def read_vrm(gltf: Gltf, tree: Tree) -> Vrm:
    """The VRM extensions. Those of a plain glTF file are empty, and have no version."""
    if "VRMC_vrm" in gltf.extensions:
        vrm = Vrm.model_validate(gltf.extensions["VRMC_vrm"])
        vrm.spec_version = "1.0"
    elif "VRM" in gltf.extensions:
        return upgrade(gltf, tree)
    else:
        vrm = Vrm()
    vrm.spring_bones = SpringBones.model_validate(gltf.extensions.get("VRMC_springBone", {}))
    return vrm
