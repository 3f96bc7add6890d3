"""What the hosts that send a face's video share."""

from avatar.base.audio import SEAM_S
from avatar.errors import AvatarError
from avatar.events import Samples
from avatar.face import Face


def check_opaque(face: Face) -> None:
    if not face.opaque:
        raise AvatarError("WebRTC video cannot be transparent. Use a solid background.")


def queue_speech(face: Face, samples: Samples, rate: int) -> tuple[float, bool]:
    """When it is heard, and whether it follows on from sound that is still queued."""
    queued_until = face.speaks_until
    start = face.speak(samples, rate)
    return start, queued_until > 0 and start < queued_until + SEAM_S
