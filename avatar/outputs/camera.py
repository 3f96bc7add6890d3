"""A virtual webcam, for calls and OBS."""

import logging
import sys
from fractions import Fraction
from typing import Self

from avatar.errors import AvatarError
from avatar.outputs import Frame, Output
from avatar.outputs.video import ColourConverter
from avatar.rigs import Size

log = logging.getLogger(__name__)

CAMERA_SIZE = (1280, 720)  # what calling programs expect of a webcam

_DRIVERS = {
    "linux": "Install v4l2loopback (`sudo apt install v4l2loopback-dkms`), then run "
    "`sudo modprobe v4l2loopback exclusive_caps=1 card_label=Avatar`.",
    "darwin": "Install OBS Studio 30 or later, start its virtual camera once, then stop it.",
    "win32": "Install OBS Studio, and leave its own virtual camera stopped.",
}


class CameraOutput(Output):
    """Shows each frame as it is written."""

    def __init__(self, size: Size, fps: float | Fraction) -> None:
        if size[0] % 2 or size[1] % 2:
            raise AvatarError("A camera needs an even width and height. Use a size like 1280x720.")
        self._size, self._fps = size, float(fps)
        self._colours = ColourConverter("rgb24")

    def write(self, frame: Frame) -> None:
        self._camera.send(self._colours.convert(frame.borrow_pixels()).to_ndarray())

    def __enter__(self) -> Self:
        try:
            import pyvirtualcam
        except ImportError as error:
            raise AvatarError(
                'The virtual camera needs an extra. In the project folder: pip install ".[camera]"'
            ) from error
        try:
            self._camera = pyvirtualcam.Camera(*self._size, self._fps)
        except RuntimeError as error:
            remedy = _DRIVERS.get(sys.platform, "It needs Linux, macOS or Windows.")
            raise AvatarError(f"No virtual camera is free. {remedy}\n({error})") from error
        log.info("Showing on the camera %s", self._camera.device)
        return self

    def __exit__(self, *error: object) -> None:
        self._camera.close()
