import numpy as np
import pytest

from avatar.devices.base import RATE
from avatar.events import Sound
from avatar.resources import asset
from avatar.sources.media import Media
from tests.conversation import engine_with, poses, silence, speech
from tests.devices.room import Room

SECONDS = 20
AGENT = np.concatenate([s.samples for s in Media(asset("demo/agent.opus"))])[: SECONDS * RATE]
HISS = np.random.default_rng(0).normal(0, 3e-4, SECONDS * RATE).astype(np.float32)


def echoing(agent, user, **settings):
    """What the card hears in a room that returns the speakers at -15 dB, 80 ms late."""
    room, heard = Room(listen=True, jitter_s=0.005, **settings), []
    late = round((0.06 + 0.08 + 0.02) * RATE)  # with the devices' own buffers
    air = np.concatenate([np.zeros(late, np.float32), agent])[: len(user)] * 0.178 + user
    room.air = lambda count: air[room.pulled - count : room.pulled]
    room.card.play(Sound("output", agent, RATE, 0.0))
    with room.card as card:
        for _ in range(len(user) // 960):
            room.step()
            heard.append(card.listen())
    return heard


def power_db(samples):
    return 10 * np.log10(np.mean(np.square(samples)) + 1e-12)


def joined(blocks):
    return np.concatenate(blocks)


def motion(heard):
    engine = engine_with(Sound("output", AGENT, RATE, 0.0), *heard, lipsync="envelope")
    return [pose.head for pose in poses(engine, SECONDS - 1, fps=10)]


def test_the_agent_does_not_hear_itself():
    raw, clean = (joined(echoing(AGENT, HISS, cancel_echo=cancel)) for cancel in (False, True))
    assert power_db(clean) < power_db(raw) - 20


def test_the_face_does_not_react_to_its_own_voice():
    alone = motion([])
    assert motion([Sound("input", joined(echoing(AGENT, HISS)), RATE, 0.0)]) == alone
    assert (
        motion([Sound("input", joined(echoing(AGENT, HISS, cancel_echo=False)), RATE, 0.0)])
        != alone
    )


def test_the_user_is_heard_over_the_agent():
    user = np.concatenate([silence(6), speech(2, voice="user")])
    clean = joined(echoing(speech(8), user + HISS[: len(user)]))
    assert power_db(clean[6 * RATE :]) > power_db(user[6 * RATE :]) - 8


@pytest.mark.parametrize("gap_steps", [3, 8])
def test_gaps_in_the_speakers_sound_let_no_echo_through(gap_steps):
    room, heard, air = Room(listen=True), [], [silence(0.02)] * 8

    def echo(count):
        """No gap is a whole number of blocks, so each leaves the echo 7 ms later."""
        return np.concatenate(air[-8:])[2880 - 336 * (len(air) // 150) :][:count]

    room.air = lambda count: echo(count) * 0.178 + HISS[len(air) * count :][:count]
    room.card.play(Sound("output", speech(12), RATE, 0.0))
    with room.card as card:
        pull = room.speaker.callback
        for step in range(600):
            dry = step % 150 >= 150 - gap_steps
            room.speaker.callback = None if dry else pull
            room.step()
            air.append(silence(0.02) if dry else room.sent[-1])
            heard.append(card.listen())
    loudest = max(power_db(part) for part in joined(heard).reshape(-1, RATE // 5))
    assert loudest < power_db(speech(12) * 0.178) - 8
