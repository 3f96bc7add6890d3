"""Calls with GPT-Live. Importing this package imports the `openai` SDK, which takes a second."""

from avatar.agents.gpt_live.call import Call
from avatar.agents.gpt_live.delegation import Delegation, Outcome, Request, choice, predicate, score
from avatar.agents.gpt_live.settings import Settings
from avatar.agents.gpt_live.usage import Usage
from avatar.live.source import LiveSource

__all__ = [
    "Call",
    "Delegation",
    "LiveSource",
    "Outcome",
    "Request",
    "Settings",
    "Usage",
    "choice",
    "predicate",
    "score",
]
