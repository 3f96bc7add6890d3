"""The bundled conversation. `scripts/make_demo.py` makes its files."""

from avatar.resources import asset
from avatar.sources.events import read_events
from avatar.sources.media import Media
from avatar.sources.script import Script


def demo() -> Script:
    user, agent = Media(asset("demo/user.opus"), "input"), Media(asset("demo/agent.opus"))
    return Script([user, agent], [read_events(asset("demo/events.jsonl"))], agent.duration)
