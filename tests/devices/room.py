"""Simulated devices in a simulated room, on a clock that the test moves."""

import time
from random import Random

import numpy as np

from avatar.agents.inbox import Inbox
from avatar.devices.base import RATE
from avatar.devices.card import SoundCard
from avatar.errors import AvatarError


class Device:
    def __init__(self, name, latency_s):
        self.name, self.latency_s = name, latency_s
        self.plugged, self.callback = True, None

    def start(self, callback):
        if not self.plugged:
            raise AvatarError(f"Cannot find {self.name}.")
        self.callback = callback

    def stop(self):
        self.callback = None

    def unplug(self):
        self.plugged, self.callback = False, None


class Speaker(Device):
    def start(self, callback):
        super().start(callback)
        callback(round(self.latency_s * RATE) + 1)
        callback(0)


class Room:
    """Each step is one period of the devices, whose clock runs at `speed`."""

    def __init__(
        self, latency_s=0.06, *, hidden_s=0.0, speed=1.0, period_s=0.02, jitter_s=0.0, **settings
    ):
        self.wall = self._due = 100.0
        self.speaker, self.microphone = Speaker("speaker", latency_s), Device("microphone", 0.02)
        microphone = self.microphone if settings.pop("listen", False) else None
        self.card = SoundCard(self.speaker, microphone, wall=lambda: self.wall, **settings)
        self.inbox = Inbox(self.card.now, self.card)
        self._delay_s, self._speed, self._jitter_s = latency_s + hidden_s, speed, jitter_s
        self._period, self._chance = round(period_s * RATE), Random(1)
        self.pulled, self.sent, self.keep = 0, [], True
        self.air = lambda count: np.zeros(count, np.float32)

    def step(self):
        self._due += self._period / RATE / self._speed
        self.wall = self._due + self._chance.uniform(0, self._jitter_s)
        if pull := self.speaker.callback:
            block = pull(self._period)
            self.pulled += len(block)
            if self.keep:
                self.sent.append(block)
        if push := self.microphone.callback:
            push(self.air(self._period))

    def run(self, seconds):
        for _ in range(round(seconds * RATE / self._period)):
            self.step()

    def stall(self, seconds):
        self.wall = self._due = self._due + seconds

    def heard(self):
        """The position in the speaker's stream that is in the air."""
        return self.pulled / RATE - self._delay_s + (self.wall - self._due) * self._speed

    def played(self):
        return np.concatenate(self.sent)

    def run_until(self, condition):
        """The card's watchers are real threads, so they are given real time."""
        for _ in range(2000):
            if condition():
                return
            self.run(0.1)
            time.sleep(0.01)
        raise AssertionError("It never happened.")
