"""Expressions on models that have whole-face presets in place of ARKit shapes.

A preset would conflict with speech and blinks, so each is cut into mouth, eyelids and the rest. Its
mouth gives way to speech and its eyelids to a blink, while the rest stays.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from avatar.pose import Pose
from avatar.rigs.maths import TINY, Array, smoothstep
from avatar.rigs.model.face.controls import Control, Controls, Weights, blend
from avatar.rigs.model.face.names import plain
from avatar.rigs.model.face.speech import Speech
from avatar.rigs.model.mesh import Mesh, Shape

RECIPES = {
    "concerned": {"sad": 0.55, "angry": 0.25},
    "thinking": {"angry": 0.25},
    "amused": {"relaxed": 0.7, "happy": 0.3},
    "apologetic": {"sad": 0.7},
    "confused": {"angry": 0.35, "sad": 0.35},
    "curious": {"surprised": 0.35, "relaxed": 0.3},
    "skeptical": {"angry": 0.45},
    "grateful": {"relaxed": 0.8, "sad": 0.15},
}
_SOBER_SADNESS = 0.25
_INSTEAD = {"happy": "relaxed", "relaxed": "happy"}
# For an expression that users have added: the preset that each of its shapes suggests.
_SUGGESTED = {
    "mouthSmileLeft": "happy", "mouthFrownLeft": "sad", "browInnerUp": "sad",
    "browDownLeft": "angry", "eyeWideLeft": "surprised",
}  # fmt: skip


@dataclass
class _Preset:
    mouth: Control
    lids: Control
    rest: Control
    opening: float  # how far it opens the mouth, from 0 to 1
    distortion: float  # how much it would distort speech, from 0 to 1


class Emotions:
    def __init__(
        self,
        controls: Controls,
        names: Iterable[str],
        mesh: Mesh,
        speech: Speech,
        blinks: list[Control],
        *,
        alone: bool,
    ) -> None:
        """`alone` says that no ARKit shapes show expressions, so presets must cover them all."""
        self._alone = alone
        presets = {plain(name): controls[name] for name in names if name in controls}
        self.names = list(presets)
        self._presets: dict[str, _Preset] = {}
        if not presets and not alone:
            return
        opened = blend(speech({"aa": 1.0}))
        closed = blend(dict.fromkeys(blinks, 1.0))
        if alone and "surprised" not in presets:
            open_mouth = blend(speech({"oh": 0.6})).shape
            presets["surprised"] = Control(Shape.total([open_mouth, closed.shape.times(-0.12)]))
        mouth, lids = _regions(mesh, opened.shape, closed.shape)
        rest = 1 - mouth - lids
        for name, control in presets.items():
            changes = control.changes
            of_mouth = {key: changes[key] for key in changes.keys() & opened.changes.keys()}
            of_lids = {
                key: changes[key] for key in changes.keys() & closed.changes - of_mouth.keys()
            }
            others = {key: changes[key] for key in changes.keys() - of_mouth - of_lids.keys()}
            blocks = control.rules.override_mouth != "none" or bool(of_mouth)
            self._presets[name] = _Preset(
                control.part(mouth, of_mouth),
                control.part(lids, of_lids),
                control.part(rest, others),
                *((1.0, 1.0) if blocks else _opening_and_distortion(control.shape, opened.shape)),
            )

    def showing(self, pose: Pose) -> dict[str, float]:
        """The weight of each preset."""
        weights: dict[str, float] = defaultdict(float)
        for expression, weight in pose.expressions.items():
            for name, amount in self._recipe(plain(expression), pose).items():
                found = name if name in self._presets else _INSTEAD.get(name, "")
                if found in self._presets:
                    weights[found] += weight * amount
        if pose.sober and self._alone and self._may_rest_on("sad"):
            weights["sad"] = max(weights["sad"], _SOBER_SADNESS * pose.sober)
        return {
            name: float(weight > 0.5)
            if self._presets[name].rest.rules.is_binary
            else min(weight, 1)
            for name, weight in weights.items()
        }

    def allowed(self, showing: dict[str, float], rule: str) -> float:
        """The share of blinks or gaze that is left by the presets' `rule`."""
        taken = 0.0
        for name, weight in showing.items():
            override = getattr(self._presets[name].rest.rules, rule)
            taken += (weight > 0) if override == "block" else weight * (override == "blend")
        return max(0.0, 1 - taken)

    def weights(self, showing: dict[str, float], pose: Pose, blink: float) -> Weights:
        talking = 1 - pose.visemes.get("sil", 0.0)
        sealed = min(1.0, 1.5 * (pose.visemes.get("PP", 0.0) + pose.visemes.get("FF", 0.0)))
        weights: Weights = {}
        for name, weight in showing.items():
            preset = self._presets[name]
            reduction = (1 - sealed) * talking * preset.distortion + sealed * preset.opening
            weights[preset.mouth] = weight * (1 - reduction)
            weights[preset.lids] = weight * (1 - blink)
            weights[preset.rest] = weight
        return weights

    def _may_rest_on(self, name: str) -> bool:
        """A preset that stops blinks or gaze cannot be worn for minutes."""
        if name not in self._presets:
            return False
        rules = self._presets[name].rest.rules
        return "block" not in (rules.override_blink, rules.override_look_at)

    def _recipe(self, name: str, pose: Pose) -> dict[str, float]:
        if name in self._presets or name in ("happy", "sad") or not self._alone:
            return {name: 1.0}
        if name in RECIPES:
            return RECIPES[name]
        recipe: dict[str, float] = defaultdict(float)
        for shape, preset in _SUGGESTED.items():
            recipe[preset] += pose.blendshapes.get(shape, 0.0)
        total = max(sum(recipe.values()), TINY)
        return {preset: weight / total for preset, weight in recipe.items()}


def _regions(mesh: Mesh, opened: Shape, closed: Shape) -> tuple[Array, Array]:
    """How much each vertex belongs to the mouth, and how much to the eyelids."""
    speaks, blinks, heights = mesh.share_moved(opened), mesh.share_moved(closed), mesh.points[:, 1]
    mouth = smoothstep(0, 0.1, speaks)
    if speaks.any() and blinks.any():
        low, high = (float(np.average(heights, weights=w)) for w in (speaks, blinks))
        if low < high:
            mouth = 1 - smoothstep(low + 0.4 * (high - low), low + 0.7 * (high - low), heights)
    lids = smoothstep(0, 0.08, blinks)
    return mouth * (1 - lids), lids


def _opening_and_distortion(shape: Shape, opened: Shape) -> tuple[float, float]:
    _, mine, theirs = np.intersect1d(shape.vertices, opened.vertices, return_indices=True)
    own, full = shape.offsets[mine, :3], max(float((opened.offsets[:, :3] ** 2).sum()), TINY)
    along = float((own * opened.offsets[theirs, :3]).sum()) / full
    opening, size = min(max(4 * along, 0), 1), (float((own**2).sum()) / full) ** 0.5
    return opening, max(opening, min(0.2 + 0.8 * size, 1))
