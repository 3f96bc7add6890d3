import sys

import numpy as np
import pytest

from avatar import AvatarError, Face
from avatar.outputs.camera import CameraOutput
from tests.conversation import avatar, speech, write_wav

pyvirtualcam = pytest.importorskip("pyvirtualcam")


@pytest.fixture
def driver(monkeypatch):
    """Stands in for the kernel's device, under the real pyvirtualcam."""

    class Driver:
        opened = None

        def __init__(self, *, width, height, fps, fourcc, device):
            self.shape, self.pictures, self.closed = (height, width, 3), [], False
            Driver.opened = self

        def send(self, frame):
            self.pictures.append(frame.reshape(self.shape).copy())

        def device(self):
            return "Test camera"

        def close(self):
            self.closed = True

    monkeypatch.setattr(pyvirtualcam.camera, "BACKENDS", {"test": Driver})
    return Driver


def test_the_camera_shows_the_frame_exactly(driver):
    face = Face(size=(90, 64))
    frame = face.frame()
    with CameraOutput(face.size, face.fps) as camera:
        camera.write(frame)
    assert np.array_equal(driver.opened.pictures[0], frame.pixels[..., :3])
    assert driver.opened.closed


def test_play_fills_a_widescreen_camera_with_no_window(driver, tmp_path, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "there-is-none")
    result = avatar("play", write_wav(tmp_path / "a.wav", speech(0.4)), "--camera")
    assert result.exit_code == 0, result.output
    assert driver.opened.pictures[0].shape == (720, 1280, 3)


@pytest.mark.parametrize("platform, remedy", [("linux", "v4l2loopback"), ("win32", "OBS Studio")])
def test_without_a_driver_it_says_what_to_install(monkeypatch, platform, remedy):
    monkeypatch.setattr(pyvirtualcam.camera, "BACKENDS", {})
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(AvatarError, match=remedy), CameraOutput((64, 64), 30):
        pass


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyvirtualcam", None)
    with pytest.raises(AvatarError, match=r"\.\[camera\]"), CameraOutput((64, 64), 30):
        pass


def test_an_odd_size_is_refused():
    with pytest.raises(AvatarError, match="even"):
        CameraOutput((65, 64), 30)
