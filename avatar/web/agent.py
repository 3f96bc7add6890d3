"""GPT-Live as the web app's agent, and what visitors are told of whichever agent there is."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from avatar.agents.channel import Agent as AnyAgent
from avatar.agents.channel import Channel
from avatar.agents.gpt_live.call import Call
from avatar.agents.gpt_live.delegation import Delegation
from avatar.agents.gpt_live.settings import Settings

if TYPE_CHECKING:
    from openai import AsyncOpenAI


class WebChannel(Channel):
    live: Call | None = None  # if the agent is GPT-Live, or hands the call to it

    @property
    def tokens(self) -> int:
        return self.live.usage.decision_tokens if self.live else 0

    @property
    def idle(self) -> bool:
        return self.live is not None and self.quiet_s >= self.live.settings.idle_timeout_s


@dataclass(frozen=True)
class Agent:
    """GPT-Live as the agent. `client` holds the key, and is shared by all calls."""

    client: "AsyncOpenAI"
    settings: Settings = field(default_factory=lambda: Settings(transport="websocket"))
    delegation: Delegation | None = None

    async def __call__(self, channel: Channel) -> None:
        call = Call(self.settings, client=self.client, delegation=self.delegation, channel=channel)
        if isinstance(channel, WebChannel):
            channel.live = call
        await call.run()


def service_of(agent: AnyAgent | None) -> str:
    """Where the visitor's voice goes. The page has a footnote for each."""
    if not isinstance(agent, Agent):
        return "agent" if agent else "demo"
    if agent.client.base_url.host.endswith(".openai.com"):
        return "openai"
    from avatar.live.standin import KEY

    return "stand-in" if agent.client.api_key == KEY else "agent"
