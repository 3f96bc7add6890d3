"""The web app of `avatar serve`."""

from avatar.integrations.web.access import Access
from avatar.integrations.web.app import create_app
from avatar.integrations.web.visit import Agent

__all__ = ["Access", "Agent", "create_app"]
