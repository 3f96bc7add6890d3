"""An agent by its name on the command line."""

import inspect
from typing import cast

from avatar.agents.channel import Agent
from avatar.base.imports import import_object
from avatar.errors import AvatarError


def load_agent(name: str) -> Agent:
    agent = import_object(name, "an agent")
    if not any(map(inspect.iscoroutinefunction, (agent, type(agent).__call__))):
        place, _, attribute = name.strip().rpartition(":")
        raise AvatarError(f"{place} has no `async def {attribute}(channel)`. Name one that it has.")
    return cast(Agent, agent)
