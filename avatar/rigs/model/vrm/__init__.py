"""Reads VRM. Version 0.x is rewritten as 1.0 here, and goes no further."""

from avatar.rigs.model.gltf.nodes import Tree
from avatar.rigs.model.gltf.schema import Gltf
from avatar.rigs.model.vrm.legacy import upgrade
from avatar.rigs.model.vrm.schema import SpringBones, Vrm

_DEFAULT_TERMS = {
    "avatarPermission": "onlyAuthor",
    "commercialUsage": "personalNonProfit",
    "creditNotation": "required",
}


def read_vrm(gltf: Gltf, tree: Tree) -> Vrm:
    """The VRM extensions. Those of a plain glTF file are empty, and have no version."""
    if "VRMC_vrm" in gltf.extensions:
        vrm = Vrm.model_validate(gltf.extensions["VRMC_vrm"])
        vrm.spec_version, vrm.meta = "1.0", _DEFAULT_TERMS | vrm.meta
    elif "VRM" in gltf.extensions:
        return upgrade(gltf, tree)
    else:
        vrm = Vrm()
    vrm.spring_bones = SpringBones.model_validate(gltf.extensions.get("VRMC_springBone", {}))
    # A chain's last joint is only a tail, so one of a single joint has nothing to swing.
    vrm.spring_bones.springs = [s for s in vrm.spring_bones.springs if len(s.joints) > 1]
    return vrm
