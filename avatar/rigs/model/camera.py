"""A portrait lens, level with the eyes and shifted so as to frame the head, bust or figure."""

from dataclasses import dataclass

import numpy as np

from avatar.rigs import Size, View
from avatar.rigs.maths import Array
from avatar.rigs.model.model import Model

Box = tuple[float, float, float, float]  # left, top, right, bottom, in pixels

_DISTANCE = 3.6  # in heights of the frame: about an 85 mm lens
# In heights of the head: room above the crown, room below the chin, and the least width.
_ROOM = {"head": (0.12, 0.3, 1.15), "bust": (0.16, 0.8, 1.45)}
_BELOW_SHOULDERS = 0.55  # in lengths of the arm
_HAND_WIDTHS = 0.8  # in lengths of the hand: the room for a wave beside the head or shoulder


@dataclass(frozen=True)
class Camera:
    """It looks along -Z. The frame is a rectangle on the plane through `centre`."""

    size: Size
    position: Array
    centre: Array
    height: float
    depths: tuple[float, float]  # near and far

    @property
    def pixels_per_unit(self) -> float:
        return self.size[1] / float(self.height)

    def project(self, x: Array, y: Array, z: Array) -> tuple[Array, Array]:
        """Columns and rows of pixels."""
        (eye_x, eye_y, eye_z), (centre_x, centre_y, centre_z) = self._plain
        zoom = self.pixels_per_unit
        scale = zoom * (eye_z - centre_z) / np.maximum(eye_z - z, self.depths[0])
        return (
            (x - eye_x) * scale + ((eye_x - centre_x) * zoom + self.size[0] / 2),
            (eye_y - y) * scale + ((centre_y - eye_y) * zoom + self.size[1] / 2),
        )

    def half_width(self, z: float) -> float:
        """From the middle of the frame to its side, at this depth."""
        nearer = (self.position[2] - z) / (self.position[2] - self.centre[2])
        return float(self.size[0] / 2 / self.pixels_per_unit * nearer)

    def edges(self) -> Array:
        """The planes of the frame's four sides. Their products with a point inside are positive."""
        x, y, _, w = self.matrix((0, 0, *self.size))
        return np.array([w + x, w - x, w + y, w - y])

    def depth(self, z: Array) -> Array:
        """The depths of clip space."""
        near, far = self.depths
        distances = np.maximum(float(self.position[2]) - z, near)
        return (far + near) / (far - near) - 2 * far * near / (far - near) / distances

    def matrix(self, box: Box) -> Array:
        """From the world to clip space, with `box` filling the viewport."""
        (eye_x, eye_y, eye_z), (centre_x, centre_y, centre_z) = self._plain
        (near, far), zoom = self.depths, self.pixels_per_unit
        width, height = (box[2] - box[0]) / zoom, (box[3] - box[1]) / zoom
        middle_x = centre_x + (box[0] + box[2] - self.size[0]) / 2 / zoom - eye_x
        middle_y = centre_y - (box[1] + box[3] - self.size[1]) / 2 / zoom - eye_y
        distance = eye_z - centre_z
        matrix = np.array([
            [2 * distance / width, 0, 2 * middle_x / width, 0],
            [0, 2 * distance / height, 2 * middle_y / height, 0],
            [0, 0, (far + near) / (near - far), 2 * far * near / (near - far)],
            [0, 0, -1, 0],
        ])  # fmt: skip
        matrix[:, 3] -= matrix[:, :3] @ self.position
        return matrix

    @property
    def _plain(self) -> tuple[list[float], list[float]]:
        return self.position.tolist(), self.centre.tolist()


def aim(model: Model, standing: Array, view: View, size: Size) -> Camera:
    low, high = standing.min(0).astype(float), standing.max(0).astype(float)
    centre = (low + high) / 2
    width, height = (high - low)[:2] * 1.12 + 0.1 * (high - low)[2]
    level = centre[1]
    if (head := _head(model, standing)) is not None:
        middle, tall, wide = head
        centre[2], level = middle[2], middle[1]
        if view != "full":
            above, below, across = _ROOM[view]
            top = middle[1] + tall * (0.5 + above)
            floor = max(low[1], min(_midriff(model), middle[1] - 0.9 * tall))
            height = min(tall * (1 + above + below), top - floor + 0.02 * tall)
            width = max(wide * 1.15, tall * across)
            if view == "bust" and (hands := _frame_for_hands(model)):
                height, width = max(height, top - hands[0]), max(width, hands[1])
            # A narrow frame shows more of the body, not more of the sky.
            grown = max(height, width * size[1] / size[0])
            centre[:2] = middle[0], max(top + 0.2 * (grown - height) - grown / 2, centre[1])
    height = max(height, width * size[1] / size[0], 1e-6)
    distance = max(_DISTANCE * height, high[2] - centre[2] + height)
    depths = float(0.25 * height), float(distance + centre[2] - low[2] + 2 * height)
    return Camera(size, np.array([centre[0], level, centre[2] + distance]), centre, height, depths)


def room(model: Model, camera: Camera) -> float:
    """How far from the body's midline a gesturing hand is still well inside the frame."""
    for arm in model.posture.arms.values():
        if limb := arm.limb:
            depth = model.tree.positions[limb.upper, 2] + 0.75 * limb.length
            return 0.92 * camera.half_width(depth)
    return np.inf


def _frame_for_hands(model: Model) -> tuple[float, float] | None:
    """The lowest height and the least width of a frame that shows a wave and open palms."""
    for arm in model.posture.arms.values():
        if limb := arm.limb:
            shoulder = model.tree.positions[limb.upper, 1]
            side = max(arm.build.shoulder[0], arm.build.beside_face)
            side += _HAND_WIDTHS * arm.build.hand
            return shoulder - _BELOW_SHOULDERS * limb.length, 2 * side * limb.length
    return None


def _midriff(model: Model) -> float:
    """Where a bust ends at the latest, however large the head."""
    if not model.bones.keys() >= {"hips", "head"}:
        return -np.inf
    hips, head = (model.tree.positions[model.bones[name], 1] for name in ("hips", "head"))
    return float(hips + 0.4 * (head - hips))


def _head(model: Model, standing: Array) -> tuple[Array, float, float] | None:
    """The middle of the head, its height from chin to crown, and its width."""
    if (node := model.bones.get("head")) is None:
        return None
    points, joint = (
        standing[model.mesh.following(model.tree.below(node))],
        model.tree.positions[node],
    )
    if not len(points) or points[:, 1].max() <= joint[1]:
        return None
    crown = float(points[:, 1].max())
    # Long hair follows the head too, so the chin is taken to be near the joint.
    chin = max(float(points[:, 1].min()), joint[1] - 0.2 * (crown - joint[1]))
    points = points[points[:, 1] >= chin]
    middle = np.array([joint[0], (chin + crown) / 2, np.median(points[:, 2])])
    return middle, crown - chin, 2 * float(np.abs(points[:, 0] - joint[0]).max())
