"""The whole face: which controls a pose moves, and how far."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from avatar.pose import BLENDSHAPES, Gaze, Head, Pose
from avatar.rigs.maths import smoothstep
from avatar.rigs.model.body.humanoid import Bones
from avatar.rigs.model.body.skeleton import Rotations
from avatar.rigs.model.face.controls import Changes, Control, Controls, Weights, blend
from avatar.rigs.model.face.emotions import Emotions
from avatar.rigs.model.face.eyes import Eyes
from avatar.rigs.model.face.jaw import jaw_rotation, needs_jaw_bone
from avatar.rigs.model.face.names import EMOTIONS, LOOKS, STEMS
from avatar.rigs.model.face.speech import Speech, opening
from avatar.rigs.model.gltf.nodes import Tree
from avatar.rigs.model.mapping import Mapping
from avatar.rigs.model.mesh import Mesh, Shape
from avatar.rigs.model.vrm.schema import LookAt

_BLINKS = ("eyeBlinkLeft", "eyeBlinkRight")
_SQUINTS = ("eyeSquintLeft", "eyeSquintRight")
_CHEEKS = ("cheekSquintLeft", "cheekSquintRight")  # they raise the lower lids
_BROWS = ("browInnerUp", "browDownLeft", "browOuterUpLeft")
_BOB_DEGREES = 3.5


class FaceState(NamedTuple):
    """What a pose does to one model."""

    shapes: list[tuple[Shape, float]]
    changes: Changes
    rotations: Rotations
    head: Head


class Feature(NamedTuple):
    """What drives a part of the face. If the model lacks it, `how` is what is done instead."""

    how: str
    missing: bool = False


class FaceRig:
    """Drives whichever facial controls a model has."""

    def __init__(
        self,
        controls: Controls,
        mapping: Mapping,
        look_at: LookAt | None,
        tree: Tree,
        bones: Bones,
        mesh: Mesh,
    ) -> None:
        shapes = _shapes(controls, mesh)
        self.arkit = [name for name in BLENDSHAPES if name in shapes]
        self._speech = Speech(controls, shapes, mesh, mapped=bool(mapping.visemes))
        self.mouth = self._speech.mouth
        self.opened = blend(self._speech({"aa": 1.0})).shape
        self._jaw = jaw = bones.get("jaw")
        if jaw is not None and self._speech.kind:
            self._jaw = jaw if needs_jaw_bone(tree, jaw, mesh, self.opened) else None
        self._eyes = Eyes(look_at, bones, shapes, mesh)
        lids = _BLINKS if any(name in shapes for name in _BLINKS) else _SQUINTS
        self._blinks = {b: shapes[n] for b, n in zip(_BLINKS, lids, strict=True) if n in shapes}

        detailed = "mouthSmileLeft" in shapes and any(name in shapes for name in _BROWS)
        presets = list(mapping.expressions) if detailed else controls.expressions
        blinks = list(self._blinks.values())
        self._emotions = Emotions(controls, presets, mesh, self._speech, blinks, alone=not detailed)
        by_presets = not detailed and any(name in EMOTIONS for name in self._emotions.names)
        self._shapes = {
            name: shapes[name]
            for name in self.arkit
            if name not in _BLINKS and (name.startswith("eyeLook") or not by_presets)
        }
        for shape, vowel in (("jawOpen", "aa"), ("mouthFunnel", "oh")):
            if detailed and shape not in shapes and vowel in controls:
                self._shapes[shape] = controls[vowel]
        self.features = self._features(lids, detailed, bool(controls.substitutes))

    def evaluate(self, pose: Pose) -> FaceState:
        showing = self._emotions.showing(pose)
        may_blink = self._emotions.allowed(showing, "override_blink")
        may_look = self._emotions.allowed(showing, "override_look_at")
        gaze = Gaze(pose.gaze.yaw * may_look, pose.gaze.pitch * may_look)
        blinks = _overridden(
            {control: pose.blendshapes.get(name, 0.0) for name, control in self._blinks.items()},
            may_blink,
        )
        blink = max(blinks.values(), default=0.0)
        layers = [
            {
                self._shapes[name]: weight * (1 - blink if name in _CHEEKS else 1)
                for name, weight in pose.blendshapes.items()
                if name in self._shapes
            },
            self._speech(pose.visemes),
            blinks,
            _overridden(self._eyes.weights(pose.gaze), may_look),
            self._emotions.weights(showing, pose, blink),
        ]
        rotations, head = self._eyes.rotations(gaze), pose.head
        if self._jaw is not None:
            rotations[self._jaw] = jaw_rotation(pose)
        elif not self._speech.kind:
            head = head._replace(pitch=head.pitch + _BOB_DEGREES * opening(pose.visemes))
        return FaceState(*_combine(layers), rotations, head)

    def _features(
        self, lids: tuple[str, str], detailed: bool, substitutes: bool
    ) -> dict[str, Feature]:
        speech = Feature("the head bobs with speech", missing=True)
        if self._speech.kind or self._jaw is not None:
            speech = Feature(self._speech.kind or "a jaw bone")
        if speech.how == "ARKit shapes":
            speech = Feature("ARKit shapes form them", missing=True)
        elif speech.how.startswith("a jaw"):
            speech = Feature(f"{speech.how} opens with speech", missing=True)

        blinks = Feature("the eyes stay open", missing=True)
        if self._blinks:
            blinks = Feature("eyelids") if lids == _BLINKS else Feature("the eyes squint", True)

        expressions = Feature("the head and body show them", missing=True)
        if detailed:
            expressions = Feature("parts of its emotions" if substitutes else "ARKit shapes")
        elif self._emotions.names:
            expressions = Feature("presets " + ", ".join(self._emotions.names))
        elif "mouthSmileLeft" in self._shapes:
            expressions = Feature("a smile, the head and the body show them", missing=True)

        gaze = Feature(self._eyes.kind or "only the head turns", missing=not self._eyes.kind)
        return {"visemes": speech, "blinks": blinks, "expressions": expressions, "gaze": gaze}


def _shapes(controls: Controls, mesh: Mesh) -> dict[str, Control]:
    """ARKit's shapes. One that the model has only for both sides is cut down the middle."""
    shapes = {name: controls[name] for name in (*BLENDSHAPES, *LOOKS) if name in controls}
    for stem in STEMS:
        # A model's blink is made for blinking, while its winks are often all or nothing.
        winks = stem == "eyeBlink" and stem in controls and bool(controls[stem].changes)
        sided = shapes.get(stem + "Left")
        if stem not in controls or (sided and not sided.rules.is_binary and not winks):
            continue
        both, across = controls[stem], mesh.points[:, 0]
        moved = across[both.shape.vertices] if len(both.shape.vertices) else across
        middle, band = float(moved.min() + moved.max()) / 2, float(np.ptp(moved)) * 0.04
        left = smoothstep(middle - band, middle + band, across)
        halves = {key: change / 2 for key, change in both.changes.items()}
        shapes[stem + "Left"] = both.part(left, halves)
        shapes[stem + "Right"] = both.part(1 - left, halves)
    return shapes


def _overridden(weights: Weights, allowed: float) -> Weights:
    return {
        control: float(weight > 0.5 and allowed == 1)
        if control.rules.is_binary
        else weight * allowed
        for control, weight in weights.items()
    }


def _combine(layers: list[Weights]) -> tuple[list[tuple[Shape, float]], Changes]:
    totals: Weights = defaultdict(float)
    for layer in layers:
        for control, weight in layer.items():
            totals[control] += weight
    shapes = []
    changes: Changes = {}
    for control, total in totals.items():
        if weight := float(total > 0.5) if control.rules.is_binary else min(total, 1.0):
            shapes.append((control.shape, weight))
            for key, change in control.changes.items():
                changes[key] = changes.get(key, 0) + change * weight
    return shapes, changes
