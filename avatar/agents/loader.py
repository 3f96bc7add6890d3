"""An agent by its name on the command line."""

import inspect
import sys
from importlib import import_module
from pathlib import Path
from typing import cast

from avatar.agents.channel import Agent
from avatar.errors import AvatarError


def load_agent(name: str) -> Agent:
    """`module:name` or `path/to/file.py:name`. What the module's own code raises comes out."""
    place, _, attribute = name.strip().rpartition(":")
    path = Path(place if place.endswith(".py") else "")
    module = path.stem or place
    if not attribute or not all(module.split(".")):
        raise AvatarError(f"{name!r} does not name an agent. Write it as module:function.")
    sys.path.insert(0, str(path.parent.resolve()))
    try:
        agent = cast(Agent, getattr(import_module(module), attribute, None))
    except ModuleNotFoundError as error:
        if f"{module}.".startswith(f"{error.name}."):
            raise AvatarError(f"Cannot find {place}. Run this from its folder.") from None
        raise AvatarError(f"{place} needs the module {error.name}. Install it.") from None
    if not any(map(inspect.iscoroutinefunction, (agent, type(agent).__call__))):
        raise AvatarError(f"{place} has no `async def {attribute}(channel)`. Name one that it has.")
    return agent
