"""A local server that stands in for GPT-Live."""

from avatar.agents.gpt_live.standin import KEY, Behaviour, StandIn

__all__ = ["KEY", "Behaviour", "StandIn"]
