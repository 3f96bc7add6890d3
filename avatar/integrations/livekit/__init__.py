"""A face for LiveKit Agents."""

from avatar.integrations.livekit.generator import AvatarGenerator
from avatar.integrations.livekit.session import AvatarSession

__all__ = ["AvatarGenerator", "AvatarSession"]
