import importlib.util
import sys
from functools import cache
from itertools import count

import pytest

from avatar.errors import AvatarError
from avatar.pose import Pose
from avatar.rigs import Framing, load_rig
from avatar.rigs.gl import GL_THREAD
from avatar.rigs.model.model import load_model
from tests.rigs.model.humanoids import Posed

GREY = (90, 90, 90, 255)


@pytest.fixture(scope="session")
def opengl():
    """Linux always has Mesa to hand, so there a failure to start is a failure."""
    if sys.platform != "linux" or not importlib.util.find_spec("moderngl"):
        try:
            GL_THREAD.start().result()
        except AvatarError as error:
            pytest.skip(str(error))


@pytest.fixture
def save(tmp_path):
    numbers = count()
    return lambda builder: builder.save(tmp_path / f"model{next(numbers)}.glb")


@pytest.fixture(scope="session")
def posed(tmp_path_factory):
    """A function from a `Figure` and the fields of a pose to where its parts are."""

    @cache
    def model(figure):
        return load_model(figure.model().save(tmp_path_factory.mktemp("figure") / "figure.glb"))

    return lambda figure, pose=None, **fields: Posed(figure, model(figure), pose or Pose(**fields))


@pytest.fixture
def open_rig(opengl, save):
    rigs = []

    def opened(model, size=(328, 328), background=GREY, **framing):
        path = save(model) if hasattr(model, "save") else model
        rigs.append(load_rig(path, Framing(size, background, **framing)))
        return rigs[-1]

    yield opened
    for rig in rigs:
        rig.close()


@pytest.fixture
def drawer(open_rig):
    """Makes a function from the fields of a pose to a picture that can be kept."""

    def made(model, **framing):
        rig = open_rig(model, **framing)
        return lambda pose=None, **fields: rig.draw(pose or Pose(**fields)).copy()

    return made
