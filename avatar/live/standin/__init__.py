"""A local stand-in for GPT-Live, to try and test applications with. It has no model in it."""

from avatar.live.standin.behaviour import Behaviour
from avatar.live.standin.server import KEY, StandIn
from avatar.live.standin.session import StandInSession

__all__ = ["KEY", "Behaviour", "StandIn", "StandInSession"]
