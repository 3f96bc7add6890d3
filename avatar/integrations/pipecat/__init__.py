"""A face for Pipecat."""

from avatar.integrations.pipecat.processor import AvatarProcessor

__all__ = ["AvatarProcessor"]
