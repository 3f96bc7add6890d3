from contextlib import ExitStack, closing

import pytest

from avatar.pose import Pose
from avatar.rigs import Framing, load_rig
from tests.rigs.model.conftest import opengl  # noqa: F401
from tests.rigs.portrait.painted import SIZE, paint


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """A stored portrait, which tests must not change."""
    path = tmp_path_factory.mktemp("portrait")
    paint().save(path)
    return path


@pytest.fixture
def drawer(opengl):  # noqa: F811
    """Makes a function from the fields of a pose to a picture that can be kept."""
    with ExitStack() as rigs:

        def made(character, size=SIZE, **framing):
            rig = rigs.enter_context(closing(load_rig(character, Framing(size, **framing))))
            return lambda pose=None, **fields: rig.draw(pose or Pose(**fields)).astype(int)

        yield made
