"""Single poses with no idle motion, for sheets and thumbnails."""

from avatar.engine.motion.curves import add
from avatar.engine.motion.gestures import gesture_channels
from avatar.engine.motion.mixer import mix
from avatar.engine.motion.moods import expression_channels
from avatar.pose import Pose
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
    add(channels, gesture_channels(vocabulary.gestures[gesture], phase))
    playing = None if gesture == NO_GESTURE else gesture
    return mix(0.0, channels, {viseme: 1.0}, weights, gesture=playing)
