"""The web app of `avatar serve`."""

from avatar.rtc.network import Network
from avatar.web.access import Access
from avatar.web.agent import Agent
from avatar.web.app import create_app
from avatar.web.visitor import Visitor, current_visitor

__all__ = ["Access", "Agent", "Network", "Visitor", "create_app", "current_visitor"]
