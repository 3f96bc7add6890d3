from contextlib import contextmanager

import numpy as np
import pygame
import pytest

from avatar import Face, Panel
from avatar.desktop.window import Style, WindowOutput
from avatar.sources import RealTimeSource
from tests.conversation import cue

SIZE = (360, 360)


class Call(RealTimeSource):
    def toggle_mute(self):
        self.status = "" if self.status else "muted"


class Desk:
    """A window, and what its user can do and see."""

    def __init__(self, face, output):
        self.face, self.output = face, output
        self.window = output._screen._window

    def look(self, after=0.0):
        self.frame = self.face.frame(self.face.next_time + after)
        self.output.write(self.frame)
        return pygame.surfarray.array3d(self.window.get_surface()).swapaxes(0, 1)

    def covered(self, after=0.0):
        """Whether anything is drawn over the face."""
        return not np.array_equal(self.look(after), self.frame.pixels[..., :3])

    def press(self, *keys):
        for key in keys:
            code = pygame.key.key_code(key)
            pygame.event.post(pygame.Event(pygame.KEYDOWN, key=code, scancode=0, mod=0))
        self.look()


@contextmanager
def desk(background=None, name=None, **style):
    face = Face(size=SIZE, background=background, name=name, decider="live")
    with face, WindowOutput(face, Call(), Style(**{"borderless": True} | style)) as output:
        yield Desk(face, output)


def test_the_window_shows_the_frame_and_follows_its_own_size():
    with desk() as user:
        assert not user.covered()
        user.window.size = (501, 233)
        assert not user.covered()
        assert user.frame.pixels.shape == (233, 501, 4)


@pytest.mark.parametrize("key", ["h", "d", "m"])
def test_help_overlay_and_mute_toggle(key):
    with desk() as user:
        user.press(key)
        assert user.covered()
        user.press(key)
        assert not user.covered()


def test_keys_reach_every_expression_intensity_and_gesture():
    with desk() as user:
        vocabulary, expressions, gestures = user.face.vocabulary, set(), set()
        for _ in range(max(len(vocabulary.expressions), len(vocabulary.gestures))):
            user.press("right", "g")
            user.look(0.3)
            gestures.add(user.frame.pose.gesture)
            user.look(2)
            weights = user.frame.pose.expressions
            expressions.add(max(weights, key=weights.get, default="neutral"))
        assert expressions == set(vocabulary.expressions)
        assert gestures == set(vocabulary.gestures) - {"none"}
        for keys, name in (["2", "down", "down"], "low"), (["up"], "medium"), (["up"] * 3, "high"):
            user.press(*keys)
            user.look(1.5)
            wanted = vocabulary.intensities[name].weight
            assert user.frame.pose.expressions["happy"] == pytest.approx(wanted, abs=0.03)


def test_captions_come_and_go_and_can_be_switched_off():
    for captions in True, False:
        with desk(captions=captions) as user:
            user.face.transcript("Hello \ud800\0 مرحبا 你好", "input")
            assert user.covered(0.1) == captions
            assert not user.covered(6)


def test_escape_and_the_close_button_dismiss_it():
    with desk() as user:
        user.press("x")
        assert not user.output.dismissed
        user.press("escape")
        assert user.output.dismissed
    with desk() as user:
        pygame.event.post(pygame.Event(pygame.QUIT))
        user.look()
        assert user.output.dismissed


def test_a_key_colour_leaves_no_fringe():
    """No pixel may owe anything to the key but those that are the key."""
    pictures = []
    for key in (0, 255, 0, 255), (255, 0, 255, 255):
        with desk("transparent", key_colour=key) as user:
            for event in cue("input", 0, "happy"):
                user.face.feed(event)
            user.press("h")
            pictures.append(user.look(0.5))
    green, magenta = pictures
    keyed = (green != magenta).any(axis=2)
    assert 0.05 < keyed.mean() < 0.8
    assert (green[keyed] == (0, 255, 0)).all()


def test_a_panel_is_drawn_beside_the_face_and_follows_its_state():
    colour = ["red"]
    panel = Panel(lambda sketch: sketch.box(0, 0, sketch.width, sketch.height, colour[0]), 200)
    with desk(panel=panel) as user:
        picture = user.look()
        assert np.array_equal(picture[:, :360], user.frame.pixels[..., :3])
        assert picture.shape == (360, 460, 3)
        assert (picture[:, 360:] == (255, 0, 0)).all()
        colour[0] = "blue"
        assert (user.look()[:, 360:] == (0, 0, 255)).all()


def test_captions_keep_clear_of_the_name():
    with desk(name="Dr. Alexandra Featherstonehaugh, Senior Manager of Customer Success") as d:
        d.face.transcript("Good morning, and welcome to the bank.")
        differs = (d.look(0.2) != d.frame.pixels[..., :3]).any(2)
        plain = Face(size=SIZE).frame().draw(d.frame.pose)
        name_top = np.flatnonzero((plain != d.frame.pixels).any(2)[:, 20:40].any(1)).min()
        assert 0 < np.flatnonzero(differs.any(1)).max() < name_top
