"""An agent on its own thread, in a room whose time the test moves."""

import asyncio
import threading
import time

import numpy as np
import pytest

from avatar import AvatarError
from avatar.events import Sound
from avatar.sources.agent import AgentSource
from tests.conversation import RATE, tone
from tests.devices.room import Room


def call(agent, **options):
    room = Room(listen=True, cancel_echo=False)
    return room, AgentSource(agent, room.card, **options)


def settle(source):
    """Give the agent's loop time for a block of sound."""
    source.submit(asyncio.sleep(0.05)).result()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def listener(blocks):
    async def agent(channel):
        async for block in channel.listen(RATE):
            blocks.append(np.frombuffer(block, "<i2"))

    return agent


def test_the_agent_hears_nothing_that_was_said_before_it_was_ready():
    room, source = call(listener(blocks := []))
    source.channel.status = "connecting"
    with source:
        for level in -0.5, 0.5:
            room.air = lambda count, level=level: np.full(count, level, np.float32)
            room.run(0.2)
            source.channel.status = ""
            wait_until(lambda: source.connected)
            settle(source)
        wait_until(lambda: any(block.max() > 0 for block in blocks))
    assert min(block.min() for block in blocks) >= 0


def test_a_file_is_sent_no_faster_than_it_would_be_spoken():
    _, source = call(listener([]), speech=[Sound("input", tone(60, RATE), RATE)])
    with source:
        wait_until(lambda: source.connected)
        settle(source)
        assert sum(sound.seconds for sound in source.take(0)) < 2


def test_a_file_that_cannot_be_read_ends_the_call():
    def damaged():
        yield from ()
        raise AvatarError("damaged")

    _, source = call(listener([]), speech=damaged())
    with source, pytest.raises(AvatarError, match="damaged"):
        wait_until(lambda: source.take(0) is None)


def test_an_agent_that_never_connects_says_so_and_fails_at_the_end():
    room, source = call(listener([]), duration=1)
    source.channel.status = "connecting"
    with source:
        source.toggle_mute()
        source.take(source.now())
        assert source.status == "connecting, muted"
        room.run(1.1)
        with pytest.raises(AvatarError, match="did not connect"):
            source.take(source.now())


def test_a_call_ends_at_its_duration_in_mid_speech_and_the_speaker_falls_silent():
    async def agent(channel):
        channel.speak(tone(9, RATE), RATE)
        channel.finish()
        try:
            await asyncio.Future()
        finally:
            room.run(1)

    room, source = call(agent, duration=1)
    with source:
        wait_until(lambda: source.channel.ended_at)
        room.run(1)
        source.take(1.1)
        assert source.ended_at == 1
    assert room.played()[:RATE].any() and not room.played()[-RATE // 2 :].any()


def test_a_duration_does_not_say_that_the_sound_has_ended_while_more_may_come():
    _, source = call(listener([]), duration=5)
    with source:
        source.take(1)
        assert source.ended_at is None


def test_an_agent_that_blocks_its_loop_holds_up_neither_the_start_nor_the_end(monkeypatch, caplog):
    monkeypatch.setattr("avatar.sources.agent.CLEAN_UP_S", -0.9)
    monkeypatch.setattr("avatar.base.loop_thread._STOPPING_S", 0)
    released, waits = threading.Event(), []

    async def agent(channel):
        channel.speak(tone(1, RATE), RATE)
        waits.append(released.wait(10))

    _, source = call(agent)
    with source:
        wait_until(lambda: source.take(0))
    released.set()
    wait_until(lambda: waits)
    assert waits == [True] and "blocks its event loop" in caplog.text


def test_an_agent_that_only_speaks_may_show_a_status():
    async def agent(channel):
        channel.status = "on hold"
        channel.speak(tone(1, RATE), RATE)
        await asyncio.Future()

    room, source = call(agent, duration=1)
    with source:
        wait_until(lambda: source.channel.speaking)
        room.run(1.1)
        source.take(source.now())
        assert source.ended_at == 1
