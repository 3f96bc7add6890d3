import pytest

from avatar.live import redial
from avatar.live.standin import StandIn
from tests.live.support import prompt


@pytest.fixture
def server():
    with StandIn(prompt()) as stand_in:
        yield stand_in


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(redial, "FIRST_WAIT_S", 0.001)
    monkeypatch.setattr(redial, "SHORT_WAIT_S", 0.0)
