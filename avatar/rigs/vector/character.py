"""A character's folder, read once and checked."""

import logging
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from avatar.base.textfiles import read_toml
from avatar.errors import AvatarError
from avatar.rigs.vector.drawing import Shape, read_drawing
from avatar.rigs.vector.files import MANIFEST, REST, checked_files, find_folder, key_files
from avatar.rigs.vector.keys import Keys
from avatar.rigs.vector.manifest import Manifest, Part
from avatar.rigs.vector.paints import Rgb, colour_changes
from avatar.rigs.vector.skeleton import Skeleton

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Character:
    folder: Path
    manifest: Manifest
    shapes: list[Shape]
    parts: list[Part]  # one for each shape
    floor: float  # the height at which the drawing ends
    keys: Keys
    skeleton: Skeleton


def load_character(character: str | Path) -> Character:
    """The same object for every rig in the process, until one of its files changes."""
    folder = find_folder(character)
    stats = ((file.absolute(), file.stat()) for file in checked_files(folder))
    return _load(folder, tuple((file, stat.st_mtime_ns, stat.st_size) for file, stat in stats))


@lru_cache(maxsize=8)
def _load(folder: Path, _stamps: object) -> Character:
    manifest = read_toml(folder / MANIFEST, Manifest)
    rest = read_drawing(folder / REST)
    for item in rest.left_out[:5]:
        _log.warning("%s: not drawn: %s.", folder / REST, item)
    _check_names(folder, manifest, rest.shapes)
    keys = Keys(rest, key_files(folder), manifest.head)
    if keys.unknown_paths:
        _log.warning(
            "Keys move paths that %s does not show: %s. Delete them there, or correct their ids.",
            folder / REST,
            ", ".join(
                f"{name} (in {key.name})" for name, key in list(keys.unknown_paths.items())[:5]
            ),
        )
    if not keys.controls & {"aa", "jawOpen"}:
        _log.warning("%s has no keys/aa.svg or keys/jawOpen.svg: its mouth will not open.", folder)
    parts = [_part(shape, manifest) for shape in rest.shapes]
    changes = colour_changes(manifest)
    return Character(
        folder,
        manifest,
        [_recoloured(shape, changes) for shape in rest.shapes],
        parts,
        rest.page[1] + rest.page[3],
        keys,
        Skeleton(manifest, keys.rest, parts, keys.spans),
    )


def _check_names(folder: Path, manifest: Manifest, shapes: list[Shape]) -> None:
    if not shapes:
        raise AvatarError(f"{folder / REST} has no visible paths.")
    names = {shape.name for shape in shapes}
    for shape in shapes:
        if missing := set(shape.clips) - names:
            raise AvatarError(
                f"{folder / REST}: {shape.name} is clipped by {missing.pop()}, which is not a "
                "visible path in this file. Restore that path, or release the clip."
            )
    for name in sorted(manifest.parts.keys() - {name for each in shapes for name in each.groups}):
        _log.warning(
            "%s: no visible group or path in %s is named %s.", folder / MANIFEST, REST, name
        )


def _part(shape: Shape, manifest: Manifest) -> Part:
    named = (manifest.parts[name] for name in shape.groups if name in manifest.parts)
    settings = {field: getattr(part, field) for part in named for field in part.model_fields_set}
    return Part().model_copy(update=settings)


def _recoloured(shape: Shape, changes: dict[Rgb, Rgb]) -> Shape:
    fill, stroke = shape.fill, shape.stroke
    return replace(
        shape,
        fill=fill and fill.recoloured(changes),
        stroke=stroke and replace(stroke, paint=stroke.paint.recoloured(changes)),
    )
