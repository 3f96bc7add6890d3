"""The web app of `avatar serve`."""

from avatar.web.access import Access
from avatar.web.app import create_app
from avatar.web.call import Agent

__all__ = ["Access", "Agent", "create_app"]
