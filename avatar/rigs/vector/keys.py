"""Keys: drawings of the face with one control, or two, at full strength.

A key minus the rest drawing is a morph target. Targets add up, except on the lids: there a blink
fades the others out, so that an eye shuts on the line that was drawn for it.
"""

from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from avatar.errors import AvatarError
from avatar.pose import BLENDSHAPES, VISEMES, Pose
from avatar.rigs.maths import smoothstep
from avatar.rigs.vector.drawing import Drawing, read_outlines
from avatar.rigs.vector.files import REST
from avatar.rigs.vector.manifest import Head
from avatar.rigs.vector.outline import Points

Weights = NDArray[np.float32]

FULL_TURN_DEGREES = 25.0
POSTURES = ("turnLeft", "turnRight", "turnUp", "turnDown", "shrug", "breath", "lean")

_CONTROLS = (*VISEMES[1:], *BLENDSHAPES, *POSTURES)
# These two name a direction, not a side of the face.
_PAIRS = {name[:-4] for name in BLENDSHAPES if name.endswith("Left")} - {"jaw", "mouth"}
_BLINKS = ("eyeBlinkLeft", "eyeBlinkRight")
_MIDLINE_BLEND = 0.2  # of the head's radius, on each side
_UNMOVED = 0.02  # editors round coordinates


@dataclass(frozen=True, slots=True)
class _Target:
    controls: tuple[str, ...]  # its weight is the product of theirs
    span: slice
    shift: Points
    fade: Weights | None  # the change in each shape's opacity


class Keys:
    """A character's morph targets. Nothing changes after loading, so rigs share one."""

    def __init__(self, rest: Drawing, files: list[Path], head: Head) -> None:
        self._drawing = rest
        self.rest = np.concatenate([shape.outline.points for shape in rest.shapes])
        self.rest_opacity = np.array([shape.opacity for shape in rest.shapes], np.float32)
        sizes = [len(shape.outline.points) for shape in rest.shapes]
        self.spans = [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]).tolist())]
        self._shape_of_point = np.repeat(np.arange(len(sizes)), sizes)
        across = (self.rest.real - head.centre[0]) / (head.radius[0] * _MIDLINE_BLEND)
        left = smoothstep(-1, 1, across)
        self._sides = {"Left": left, "Right": 1 - left}
        self._targets: list[_Target] = []
        self.unknown_paths: dict[
            str, Path
        ] = {}  # paths that only keys have, and the first such key
        for file in sorted(files, key=lambda file: file.stem.count("+")):
            self._add(file)
        self.controls = {t.controls[0] for t in self._targets if len(t.controls) == 1}
        self._on_lids = [t for t in self._targets if set(t.controls) & set(_BLINKS)]
        self._on_face = [t for t in self._targets if not set(t.controls) & set(_BLINKS)]
        self._lids = [self._lid(t) for t in self._on_lids if len(t.controls) == 1]

    def mix(self, pose: Pose) -> tuple[Points, Weights]:
        """Every point, facing front, and every shape's opacity."""
        shift, fade = self._sum(self._weights(pose))
        return self.rest + shift, np.clip(self.rest_opacity + fade, 0, 1)

    def changes(self, shape: int) -> bool:
        """Whether any key moves or fades the shape of this number."""
        return any(
            target.shift[self._shape_of_point[target.span] == shape].any()
            or (target.fade is not None and target.fade[shape])
            for target in self._targets
        )

    def _weights(self, pose: Pose) -> dict[str, float]:
        undrawn = {n: w for n, w in pose.visemes.items() if n not in self.controls and n != "sil"}
        weights = replace(pose, visemes=undrawn).arkit() if undrawn else dict(pose.blendshapes)
        weights.update(pose.visemes)
        yaw, pitch = pose.head.yaw / FULL_TURN_DEGREES, pose.head.pitch / FULL_TURN_DEGREES
        turns = (min(1.0, max(0.0, amount)) for amount in (yaw, -yaw, pitch, -pitch))
        body = pose.body
        weights.update(zip(POSTURES, (*turns, body.shrug, body.breath, body.lean), strict=True))
        return weights

    def _sum(self, weights: dict[str, float]) -> tuple[Points, Weights]:
        shift, fade = np.zeros_like(self.rest), np.zeros_like(self.rest_opacity)
        _apply(self._on_face, weights, shift, fade)
        for blink, shapes, points in self._lids:
            if weight := weights.get(blink):
                shift[points] *= 1 - weight
                fade[shapes] *= 1 - weight
        _apply(self._on_lids, weights, shift, fade)
        return shift, fade

    def _lid(self, blink: _Target) -> tuple[str, NDArray[np.intp], NDArray[np.intp]]:
        """The shapes that a blink moves, and their points."""
        shapes = np.zeros(len(self.spans), np.bool_)
        shapes[self._shape_of_point[blink.span][blink.shift != 0]] = True
        points = np.flatnonzero(shapes[self._shape_of_point])
        return blink.controls[0], np.flatnonzero(shapes), points

    def _add(self, file: Path) -> None:
        names = _control_names(file)
        shift, fade, drawn = self._difference(file)
        if len(names) > 1:
            self._subtract_parts(names, shift, fade, drawn)
        if not _PAIRS.intersection(names):
            self._keep(tuple(names), shift, fade)
            return
        for side, share in self._sides.items():
            controls = tuple(name + side if name in _PAIRS else name for name in names)
            shares = np.array([share[span].mean() for span in self.spans]) if fade.any() else 0
            self._keep(controls, shift * share, (fade * shares).astype(np.float32))

    def _subtract_parts(
        self, names: list[str], shift: Points, fade: Weights, drawn: NDArray[np.bool_]
    ) -> None:
        """Leave only what a combination adds to the sum of its parts, on the paths it holds."""
        full = {name + side: 1.0 for name in names for side in ("", *self._sides)}
        parts = [target for target in self._targets if len(target.controls) < len(names)]
        if blinks := [target for target in parts if target.controls[0] in full.keys() & _BLINKS]:
            parts = blinks
        summed, faded = np.zeros_like(shift), np.zeros_like(fade)
        _apply(parts, full, summed, faded)
        shift -= summed * drawn[self._shape_of_point]
        fade -= faded * drawn

    def _keep(self, controls: tuple[str, ...], shift: Points, fade: Weights) -> None:
        shift = np.where(np.abs(shift) > _UNMOVED, shift, 0).astype(np.complex64)
        moved = np.flatnonzero(shift)
        span = slice(moved[0], moved[-1] + 1) if len(moved) else slice(0, 0)
        target = _Target(controls, span, shift[span].copy(), fade if fade.any() else None)
        self._targets.append(target)

    def _difference(self, file: Path) -> tuple[Points, Weights, NDArray[np.bool_]]:
        key = read_outlines(file)
        if not np.allclose(key.page, self._drawing.page, atol=0.5):
            raise AvatarError(f"{file} has another page size (viewBox) than {REST}. Use the same.")
        shift, fade = np.zeros_like(self.rest), np.zeros_like(self.rest_opacity)
        drawn = np.zeros(len(fade), np.bool_)
        indices = {shape.name: index for index, shape in enumerate(self._drawing.shapes)}
        for shape in key.shapes:
            if (index := indices.get(shape.name)) is None:
                if shape.name not in self._drawing.merged:
                    self.unknown_paths.setdefault(shape.name, file)
                continue
            rest = self._drawing.shapes[index]
            if shape.outline.verbs != rest.outline.verbs:
                raise AvatarError(
                    f"{file}: path {shape.name} no longer matches {REST}: it has "
                    f"{shape.outline.nodes} nodes here and {rest.outline.nodes} there. A key may "
                    f"move nodes, but not add, delete or join them. Copy it from {REST} again."
                )
            shift[self.spans[index]] = shape.outline.points - rest.outline.points
            fade[index] = shape.opacity - rest.opacity
            drawn[index] = True
        return shift, fade, drawn


def moved_shapes(rest: Path, files: list[Path]) -> set[str]:
    """Those that some key moves or fades. A key may hold a copy of the whole drawing."""
    shapes = {shape.name: shape for shape in read_outlines(rest).shapes}
    return {
        shape.name
        for file in files
        for shape in read_outlines(file).shapes
        if (still := shapes.get(shape.name))
        and (shape.opacity != still.opacity or not shape.outline.matches(still.outline))
    }


def _apply(targets: list[_Target], weights: dict[str, float], shift: Points, fade: Weights) -> None:
    for target in [target for target in targets if target.controls[0] in weights]:
        weight = 1.0
        for control in target.controls:
            weight *= weights.get(control, 0.0)
        if weight:
            shift[target.span] += target.shift * weight
            if target.fade is not None:
                fade += target.fade * weight


def _control_names(file: Path) -> list[str]:
    names = file.stem.split("+")
    known = [*_CONTROLS, *sorted(_PAIRS)]
    for name in names:
        if name not in known:
            guess = "".join(f" Did you mean {each}?" for each in get_close_matches(name, known, 1))
            raise AvatarError(
                f"{file}: {name} is not a control.{guess} Name a key after a viseme, an ARKit "
                f"blend shape or one of {', '.join(POSTURES)}, or move it out of this folder."
            )
    return names
