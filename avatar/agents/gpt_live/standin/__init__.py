"""A local stand-in for GPT-Live, to try and test applications with. It has no model in it."""

from avatar.agents.gpt_live.standin.behaviour import Behaviour
from avatar.agents.gpt_live.standin.server import KEY, StandIn
from avatar.agents.gpt_live.standin.session import StandInSession

__all__ = ["KEY", "Behaviour", "StandIn", "StandInSession"]
