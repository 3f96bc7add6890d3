"""What the sound card needs of a device. Its callback comes on the device's own thread."""

from collections.abc import Callable
from typing import Protocol

from avatar.events import Samples

RATE = 48_000


class Device(Protocol):
    name: str
    latency_s: float  # between the air and the newest sample of a callback

    def stop(self) -> None: ...


class Speaker(Device, Protocol):
    def start(self, pull: Callable[[int], Samples]) -> None:
        """Keep asking `pull` for so many samples. Raises AvatarError if the device is absent."""


class Microphone(Device, Protocol):
    def start(self, push: Callable[[Samples], None]) -> None:
        """Keep giving samples to `push`. Raises AvatarError if the device is absent."""
