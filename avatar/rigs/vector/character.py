"""A character's folder, read once and checked."""

import logging
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

from avatar.base.textfiles import read_toml
from avatar.errors import AvatarError
from avatar.rigs.vector.artwork import Animated, read_drawing
from avatar.rigs.vector.drawing import Shape
from avatar.rigs.vector.files import MANIFEST, REST, checked_files, find_folder, key_files
from avatar.rigs.vector.keys import Keys, moved_shapes
from avatar.rigs.vector.manifest import Manifest, Part
from avatar.rigs.vector.paints import Rgb, colour_changes
from avatar.rigs.vector.skeleton import Skeleton

_log = logging.getLogger(__name__)

_MAX_NOTICES = 5


@dataclass(frozen=True, slots=True)
class Character:
    folder: Path
    manifest: Manifest
    shapes: list[Shape]
    parts: list[Part]  # one for each shape
    floor: float  # the height at which the drawing ends
    keys: Keys
    skeleton: Skeleton
    pictures: list[Path]  # the files that it links to
    pictures_stamp: object


def load_character(character: str | Path) -> Character:
    """The same object for every rig in the process, until one of its files changes."""
    folder = find_folder(character)
    stamp = _stamp(checked_files(folder))
    loaded = _load(folder, stamp)
    if _stamp(loaded.pictures) != loaded.pictures_stamp:
        _load.cache_clear()
    return _load(folder, stamp)


def _stamp(files: list[Path]) -> object:
    stats = ((file.absolute(), file.stat()) for file in files if file.exists())
    return tuple((file, stat.st_mtime_ns, stat.st_size) for file, stat in stats)


@lru_cache(maxsize=8)
def _load(folder: Path, _stamps: object) -> Character:
    manifest = read_toml(folder / MANIFEST, Manifest)
    changes = colour_changes(manifest)
    moved = cache(lambda: moved_shapes(folder / REST, key_files(folder)))
    rest = read_drawing(folder / REST, Animated(moved, set(manifest.parts)), changes)
    for item in rest.left_out[:_MAX_NOTICES]:
        _log.warning("%s: not drawn: %s.", folder / REST, item)
    if more := rest.left_out[_MAX_NOTICES:]:
        _log.warning("%s: %d more things are not drawn.", folder / REST, len(more))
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
    return Character(
        folder,
        manifest,
        [_recoloured(shape, changes) for shape in rest.shapes],
        parts,
        rest.page[1] + rest.page[3],
        keys,
        Skeleton(manifest, keys.rest, parts, keys.spans),
        rest.pictures,
        _stamp(rest.pictures),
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
