import pytest

from avatar.devices import system


@pytest.fixture(autouse=True)
def bare_machine(monkeypatch):
    """Windows open in memory, and there is no sound device."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(system, "_devices", lambda kind: [])
