"""Waiting on real sockets, and the scripts that these tests share."""

import asyncio
import time

from avatar.agents.gpt_live.wire import write_event
from avatar.events import Message, Sound
from avatar.live import Call, Settings
from avatar.live.standin import Behaviour

TRANSPORTS = ["webrtc", "websocket"]
PATIENCE_S = 30  # only a failing test waits this long


def prompt(**changes):
    return Behaviour(**{"text_lag_s": (0, 0), "decision_lag_s": (0, 0.01), "merged": 0} | changes)


def new_call(server, transport="websocket", settings=None, **options):
    return Call(Settings(transport=transport, **settings or {}), client=server.client(), **options)


async def until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not (found := condition()):
            await asyncio.sleep(0.005)
    return found


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def of_type(events, kind):
    return [event for event in list(events) if event["type"] == kind]


class Taken:
    """All that a call has given to the face."""

    def __init__(self, call):
        self._call, self._events = call, []

    def all(self, kind):
        self._events += self._call.take()
        return [event for event in self._events if isinstance(event, kind)]

    def events(self, kind):
        return of_type(filter(None, map(write_event, self.all(Message))), kind)

    def voiced_s(self, direction="output"):
        sounds = [sound for sound in self.all(Sound) if sound.direction == direction]
        return sum(len(s.samples) / s.rate for s in sounds if s.samples.std() > 0.02)
