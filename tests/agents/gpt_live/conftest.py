import pytest

from avatar.agents.gpt_live import backoff
from avatar.live.standin import StandIn
from tests.agents.gpt_live.support import prompt


@pytest.fixture
def server():
    with StandIn(prompt()) as stand_in:
        yield stand_in


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(backoff, "FIRST_WAIT_S", 0.001)
    monkeypatch.setattr(backoff, "SHORT_WAIT_S", 0.0)
