"""A long call on the face's own clock: nothing drifts and nothing piles up."""

import gc
import itertools
import types

import numpy as np
import pytest

from avatar import Face
from avatar.agents.gpt_live.wire import choice_answers, decision_event, delta_event
from avatar.engine.reactions import reconciler
from tests.conversation import opening, silence, speech

ROUND_S = 10
_AGENT_RATE, _USER_RATE, _PIECE_S = 24_000, 44_100, 0.1


def rounds(face):
    """Rounds of a question, a reply that is cut off, and another. Yields how late each one ran.

    The figures are the last reply's sound against the time that `speak` gave for it, and the
    mouth against that sound.
    """
    pieces = round(ROUND_S / _PIECE_S)
    user = np.concatenate([speech(3, _USER_RATE, "user"), silence(ROUND_S - 3, _USER_RATE)])
    reply, endless = speech(1.4, _AGENT_RATE), speech(30, _AGENT_RATE)
    for number in itertools.count():
        frames = []
        for step, piece in enumerate(user.reshape(pieces, -1)):
            face.hear(piece, _USER_RATE)
            if step % 2 == 0:
                _say(face, "input" if step < 35 else "output", f"{number} {step}")
            if step == 35:
                face.speak(endless, _AGENT_RATE)
            elif step == 55:
                face.interrupt()
            elif step == 70:
                frames, promised = [], face.speak(reply, _AGENT_RATE)
            while face.next_time < number * ROUND_S + (step + 1) * _PIECE_S:
                frames.append(face.frame())
        assert frames[-1].pixels.any()
        assert opening(frames[-1].pose) < 0.02
        sound = np.concatenate([frame.audio for frame in frames])
        heard = frames[0].t + np.argmax(np.abs(sound) > 0.05) / face.rate
        opened = next(frame.t for frame in frames if opening(frame.pose) > 0.3)
        yield heard - promised, opened - heard


def _say(face, direction, name):
    answers = choice_answers(expression="happy", intensity="high", gesture="nod")
    face.event(delta_event(direction, name, " word"))
    face.event(decision_event(direction, name, answers))
    face.event(decision_event(direction, f"no such delta as {name}", answers))


def objects_held_by(root):
    shared = (type, types.ModuleType, types.FunctionType)
    seen, found = set(), [root]
    while found:
        new = {id(o): o for o in found if id(o) not in seen and not isinstance(o, shared)}
        seen |= new.keys()
        found = gc.get_referents(*new.values())
    return len(seen)


def test_a_long_call_neither_drifts_nor_grows(monkeypatch):
    monkeypatch.setattr(reconciler, "MAX_DELTAS", 32)  # so that its memory fills within the test
    with Face(size=(32, 32), fps=29.97) as face:
        call = rounds(face)
        early = list(itertools.islice(call, 8))
        held = objects_held_by(face)
        sound, mouth = np.transpose(early + list(itertools.islice(call, 16)))
        assert objects_held_by(face) == pytest.approx(held, abs=100)
    assert np.ptp(sound) < 0.001
    assert np.ptp(mouth) < 2 / 29.97
