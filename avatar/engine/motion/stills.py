"""Single poses with no idle motion, for sheets and thumbnails."""

from avatar.engine.motion.arm_path import keyed_arm
from avatar.engine.motion.curves import add
from avatar.engine.motion.gestures import gesture_channels
from avatar.engine.motion.mixer import mix
from avatar.engine.motion.moods import expression_channels
from avatar.engine.reactions.tone import frowns
from avatar.pose import Arm, Arms, Clip, Pose
from avatar.vocabulary import NEUTRAL, NO_GESTURE, Vocabulary


def still(
    vocabulary: Vocabulary,
    expression: str = NEUTRAL,
    intensity: str = "medium",
    viseme: str = "sil",
    gesture: str = NO_GESTURE,
    phase: float = 0.0,
) -> Pose:
    """The face as the mixer would show it, `phase` (0..1) of the way through a gesture."""
    weights = {expression: vocabulary.intensities[intensity].weight}
    weights.pop(NEUTRAL, None)
    channels = expression_channels(weights, vocabulary.expressions)
    entry = vocabulary.gestures[gesture]
    add(channels, gesture_channels(entry, phase))
    playing = None if gesture == NO_GESTURE else gesture
    arms = Arms(*(keyed_arm(keys, phase) if keys else Arm() for keys in entry.arms))
    clips = (Clip(entry.clip, phase * entry.duration_s, 1.0),) if entry.clip else ()
    sober = float(frowns(vocabulary.expressions[expression]))
    return mix(
        0.0, channels, {viseme: 1.0}, weights, gesture=playing, arms=arms, clips=clips, sober=sober
    )
