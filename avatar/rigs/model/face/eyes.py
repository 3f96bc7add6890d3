"""Gaze, by eye bones, VRM's look expressions or ARKit's look shapes."""

import math

from avatar.pose import FULL_GAZE_DEGREES, Gaze
from avatar.rigs.maths import from_euler
from avatar.rigs.model.body.humanoid import Bones
from avatar.rigs.model.body.skeleton import Rotations
from avatar.rigs.model.face.controls import Control, Weights
from avatar.rigs.model.face.names import LOOKS
from avatar.rigs.model.mesh import Mesh
from avatar.rigs.model.vrm.schema import LookAt, RangeMap

# Eyes on a model that states no range: short of the full angle, which would hide the iris.
_UNSTATED = RangeMap(input_max_value=FULL_GAZE_DEGREES, output_scale=20)


class Eyes:
    def __init__(
        self, look_at: LookAt | None, bones: Bones, shapes: dict[str, Control], mesh: Mesh
    ) -> None:
        self._ranges = look_at or LookAt(
            range_map_horizontal_inner=_UNSTATED,
            range_map_horizontal_outer=_UNSTATED,
            range_map_vertical_down=_UNSTATED,
            range_map_vertical_up=_UNSTATED,
        )
        self._bones = {s: bones[n] for s, n in ((1, "leftEye"), (-1, "rightEye")) if n in bones}
        self._looks = {name: shapes[name] for name in LOOKS if name in shapes}
        if self._bones and not (self._looks and self._ranges.type == "expression"):
            self._looks = {}
        else:
            self._bones = {}
        # On some models ARKit's shapes turn the eyeballs; on others they only shape the lids.
        outward = shapes.get("eyeLookOutLeft")
        if outward and self._bones:
            eyeballs = mesh.following(list(self._bones.values()))
            if eyeballs[outward.shape.vertices].any() or not eyeballs.any():
                self._bones = {}
        self.kind = "eye bones" if self._bones else "look expressions" if self._looks else None
        if outward and not self._bones:
            self.kind, self._looks = "ARKit shapes", {}

    def rotations(self, gaze: Gaze) -> Rotations:
        ranges, rotations = self._ranges, {}
        pitch = _mapped(gaze.pitch, self._vertical(gaze), FULL_GAZE_DEGREES)
        for side, node in self._bones.items():
            outward = gaze.yaw * side > 0
            span = (
                ranges.range_map_horizontal_outer if outward else ranges.range_map_horizontal_inner
            )
            rotations[node] = from_euler(_mapped(gaze.yaw, span, FULL_GAZE_DEGREES), pitch)
        return rotations

    def weights(self, gaze: Gaze) -> Weights:
        left = _mapped(gaze.yaw, self._ranges.range_map_horizontal_outer, 1)
        up = _mapped(gaze.pitch, self._vertical(gaze), 1)
        amounts = dict(zip(LOOKS, (left, -left, up, -up), strict=True))
        return {control: max(amounts[name], 0) for name, control in self._looks.items()}

    def _vertical(self, gaze: Gaze) -> RangeMap:
        ranges = self._ranges
        return ranges.range_map_vertical_up if gaze.pitch > 0 else ranges.range_map_vertical_down


def _mapped(degrees: float, span: RangeMap, most: float) -> float:
    """VRM's range map, except that the fullest gaze of a pose reaches the end of the range.

    Most models spread their range over 90 degrees of input, where a glance would not show.
    """
    widest, scale = max(span.input_max_value, 0.001), abs(span.output_scale)
    limit = min(scale, most)
    slope = max(scale / widest, limit / FULL_GAZE_DEGREES)
    return math.copysign(min(abs(degrees) * slope, limit), degrees)
