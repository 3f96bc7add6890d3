"""What `avatar inspect` says about a model."""

from pathlib import Path

from avatar.pose import BLENDSHAPES
from avatar.rigs.model.body.humanoid import BONES
from avatar.rigs.model.mapping import mapping_path
from avatar.rigs.model.model import Model, load_model

# The keys of VRM 1.0, then those of VRM 0.x in its own spelling.
_META = {
    "Title": ("name", "title"),
    "Authors": ("authors", "author"),
    "Licence": ("licenseName", "licenseUrl", "otherLicenseUrl", "otherPermissionUrl"),
    "Who may use it": ("avatarPermission", "allowedUserName"),
    "Commercial use": ("commercialUsage", "commercialUssageName"),
    "Credit": ("creditNotation",),
}


def describe(path: Path, *, names: bool = False) -> str:
    """With `names`, the morph targets and nodes are listed too, for writing a mapping file."""
    model = load_model(path)
    version, triangles = model.vrm.spec_version, sum(len(p.triangles) for p in model.mesh.parts)
    shadings = sorted({material.shading for material in model.materials.values()})
    facts = {
        "Format": f"VRM {version}" if version else "glTF 2.0",
        "Made with": model.asset.generator,
        "Extensions": ", ".join(model.extensions),
        **_terms(model),
        "Mesh": f"{triangles:,} triangles, {len(model.morph_names)} named morph targets",
        "Materials": f"{len(model.materials)} ({', '.join(shadings)})",
        "Spring joints": str(len(model.springs) or ""),
        **{
            name.capitalize(): f"MISSING: {found.how}" if found.missing else found.how
            for name, found in model.features.items()
        },
        "ARKit shapes": _count(model.face.arkit, BLENDSHAPES),
        "Bones": _count([bone for bone in BONES if bone in model.bones], BONES),
        "Arms": _arms(model),
        "Mapping file": f"{mapping_path(path)}{'' if mapping_path(path).is_file() else ' (none)'}",
    }
    if names:
        facts["Morph targets"] = ", ".join(model.morph_names)
        facts["Nodes"] = ", ".join(filter(None, model.tree.names))
    return "\n".join(f"{label + ':':16}{_printable(text)}" for label, text in facts.items() if text)


def _arms(model: Model) -> str:
    found = [
        f"{side}, with {len(arm.limb.digits) or 'no'} jointed fingers"
        for side, arm in model.posture.arms.items()
        if arm.limb
    ]
    return "; ".join(found) or "MISSING: gestures show in the head and body alone"


def _terms(model: Model) -> dict[str, str]:
    """A VRM's own terms, or those that Sketchfab leaves in a glTF's extras."""
    extras = model.asset.extras if isinstance(model.asset.extras, dict) else {}
    meta = model.vrm.meta or {**extras, "licenseName": extras.get("license")}
    terms = {}
    for label, keys in _META.items():
        values = [meta[key] for key in keys if meta.get(key)]
        items = [item for v in values for item in (v if isinstance(v, list) else [v])]
        terms[label] = ", ".join(dict.fromkeys(map(str, items)))
    return terms | {"Licence": terms["Licence"] or "not stated", "Copyright": model.asset.copyright}


def _count(found: list[str], wanted: tuple[str, ...]) -> str:
    missing = [name for name in wanted if name not in found]
    listed = f"; no {', '.join(missing)}" if 0 < len(missing) < len(found) else ""
    return f"{len(found)} of {len(wanted)}{listed}"


def _printable(text: str) -> str:
    """A file's text must not carry terminal escape codes."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
