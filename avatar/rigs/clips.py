"""Animation clips, as numbers that suit any humanoid and blend with a pose."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from avatar.errors import AvatarError
from avatar.pose import Clip
from avatar.rigs.maths import Array
from avatar.rigs.reach.solver import ClipArm
from avatar.vocabulary import Vocabulary

FPS = 60
TORSO = ("spine", "chest", "neck", "head", "leftShoulder", "rightShoulder")
# A frame has yaw, pitch and roll for each of TORSO. Then for each arm it has 1 if the clip moves
# that arm, and the rest of a `ClipArm`; or else zeros.
ARM_COLUMNS = 33

_frames: dict[str, Array] = {}
_versions: dict[str, tuple[int, int]] = {}


class ClipPose(NamedTuple):
    """What clips add to the angles of the torso, and what they ask of the left and right arm."""

    angles: dict[str, list[float]]
    arms: Sequence[ClipArm | None]


_NO_CLIP = ClipPose({}, (None, None))


def load_clips(vocabulary: Vocabulary) -> Vocabulary:
    """Reads its clips, or refuses them. Gestures with no `duration_s` get their clip's."""
    gestures = dict(vocabulary.gestures)
    for name, gesture in gestures.items():
        if gesture.clip:
            seconds = (len(_load(gesture.clip)) - 1) / FPS
            if seconds and "duration_s" not in gesture.model_fields_set:
                gestures[name] = gesture.model_copy(update={"duration_s": seconds})
    return vocabulary.model_copy(update={"gestures": gestures})


def play(clips: Sequence[Clip]) -> ClipPose:
    """After its end a clip holds its last frame."""
    if not clips:
        return _NO_CLIP
    mixed = np.sum([clip.weight * _frame(clip) for clip in clips], axis=0)
    mixed /= max(sum(clip.weight for clip in clips), 1)
    torso, arms = mixed[: 3 * len(TORSO)], mixed[3 * len(TORSO) :]
    angles = dict(zip(TORSO, torso.reshape(-1, 3).tolist(), strict=True))
    return ClipPose(angles, [_arm(columns) for columns in arms.reshape(2, ARM_COLUMNS)])


def _arm(columns: Array) -> ClipArm | None:
    if (weight := float(columns[0])) < 1e-6:
        return None
    x, y, z, swivel, twist, deviation, flexion, *shape = (columns[1:] / weight).tolist()
    return ClipArm(weight, (x, y, z), swivel, (twist, deviation, flexion), shape)


def _frame(clip: Clip) -> Array:
    frames = _frames[clip.path] if clip.path in _frames else _load(clip.path)
    index, share = divmod(max(0.0, min(clip.t * FPS, len(frames) - 1)), 1)
    before, after = frames[int(index)], frames[min(int(index) + 1, len(frames) - 1)]
    return np.asarray(before + (after - before) * share)


def _load(clip: str) -> Array:
    """`clip` is a file, which may be followed by # and the name of one of its animations."""
    from avatar.rigs.model.retarget import read_clip

    file, mark, animation = clip.rpartition("#")
    if not mark or Path(clip).suffix.lower() in (".vrma", ".glb", ".gltf"):
        file, animation = clip, ""
    try:
        status = Path(file).stat()
    except (OSError, ValueError) as error:
        raise AvatarError(
            f"Cannot find the clip {file}. A clip's path starts at the vocabulary file's folder."
        ) from error
    if _versions.get(clip) != (version := (status.st_mtime_ns, status.st_size)):
        _frames[clip], _versions[clip] = read_clip(Path(file), animation), version
    return _frames[clip]
