"""Poses as the VMC protocol (protocol.vmc.info): OSC over UDP, in Unity's axes."""

import logging
import socket
import struct
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Literal, Self

from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message_builder import build_msg
from pythonosc.parsing.osc_types import write_int

from avatar.errors import AvatarError
from avatar.outputs import Frame, Output
from avatar.pose import AS_VOWELS, BLENDSHAPES, VOWELS, Pose
from avatar.rigs.mannequin import OFFSETS, bone_rotations

log = logging.getLogger(__name__)

Shapes = Literal["both", "arkit", "vrm"]

_BUNDLE = OscBundleBuilder(IMMEDIATELY).build().dgram
_MESSAGES_PER_BUNDLE = 16  # so that the longest fit one Ethernet frame

# The protocol asks for VRM 0.x's preset names, whatever the model's version.
_VOWELS = {
    preset: {viseme: vowels.get(vowel, 0.0) for viseme, vowels in AS_VOWELS.items()}
    for preset, vowel in zip("AEIOU", VOWELS, strict=True)
}
_EMOTIONS = {
    "Joy": {"happy": 0.5, "amused": 0.5},  # in full it shuts most models' eyes
    "Fun": {"happy": 0.5, "amused": 0.5, "grateful": 0.8, "curious": 0.3},
    "Sorrow": {"sad": 1.0, "apologetic": 0.6, "concerned": 0.5, "sober": 0.2},
    "Angry": {"skeptical": 0.3, "confused": 0.2},
    "Surprised": {"surprised": 1.0},
}
_EYES = {
    "Blink_L": {"eyeBlinkLeft": 1.0},
    "Blink_R": {"eyeBlinkRight": 1.0},
    "LookUp": {"eyeLookUpLeft": 1.0},
    "LookDown": {"eyeLookDownLeft": 1.0},
    "LookLeft": {"eyeLookOutLeft": 1.0},
    "LookRight": {"eyeLookInLeft": 1.0},
}


class VmcOutput(Output):
    """Sends each frame as it is written. Nothing need be listening yet."""

    def __init__(self, address: tuple[str, int], shapes: Shapes = "both") -> None:
        try:
            found = socket.getaddrinfo(*address, type=socket.SOCK_DGRAM)
        except (OSError, UnicodeError) as error:
            raise AvatarError(
                f"Cannot find the VMC host {address[0]!r}. Check its name, or give its IP address."
            ) from error
        # Receivers listen on IPv4, and `localhost` often resolves to IPv6 first.
        found.sort(key=lambda entry: entry[0] != socket.AF_INET)
        self._family, self._address = found[0][0], found[0][4]
        self._shapes = shapes
        self._warned = False

    def write(self, frame: Frame) -> None:
        messages = list(_messages(frame.pose, self._shapes))
        try:
            for first in range(0, len(messages), _MESSAGES_PER_BUNDLE):
                bundle = b"".join([_BUNDLE, *messages[first : first + _MESSAGES_PER_BUNDLE]])
                self._socket.sendto(bundle, self._address)
        except OSError as error:
            if not self._warned:
                log.warning("Cannot send VMC to %s: %s. Still trying.", self._address[0], error)
            self._warned = True

    def __enter__(self) -> Self:
        self._socket = socket.socket(self._family, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        return self

    def __exit__(self, *error: object) -> None:
        self._socket.close()


def _messages(pose: Pose, shapes: Shapes) -> Iterator[bytes]:
    yield _header("OK", 1)
    yield _header("T", floats=1) + struct.pack(">f", pose.t)
    yield from _bones(pose)
    # Zeros are sent too: a receiver keeps a shape's last value, and datagrams get lost.
    if shapes != "vrm":
        weights = pose.arkit()
        for name in BLENDSHAPES:
            # Names are case-sensitive. Apple's start small, and Perfect Sync's with a capital.
            for spelling in (name, name[0].upper() + name[1:]):
                yield _blend(spelling, weights.get(name, 0.0))
    if shapes != "arkit":
        yield from _presets(_VOWELS, pose.visemes)
        yield from _presets(_EMOTIONS, {**pose.expressions, "sober": pose.sober})
        yield from _presets(_EYES, pose.blendshapes)
    yield _header("Blend/Apply")


def _presets(
    table: Mapping[str, Mapping[str, float]], weights: Mapping[str, float]
) -> Iterator[bytes]:
    for preset, parts in table.items():
        yield _blend(preset, min(1.0, sum(weights.get(n, 0.0) * part for n, part in parts.items())))


def _blend(name: str, weight: float) -> bytes:
    return _header("Blend/Val", name, floats=1) + struct.pack(">f", weight)


@cache
def _header(address: str, *fixed: str | int, floats: int = 0) -> bytes:
    """A bundle's element up to its floats. Building each anew would cost more than the pose."""
    message = build_msg(f"/VMC/Ext/{address}", [*fixed, *[0.0] * floats])
    return write_int(message.size) + message.dgram[: message.size - 4 * floats]


def _bones(pose: Pose) -> Iterator[bytes]:
    """Some receivers apply positions, so each bone is sent a typical adult's."""
    for bone, (x, y, z, w) in bone_rotations(pose).items():
        (left, up, forward), name = OFFSETS[bone], bone[0].upper() + bone[1:]
        values = -left, up, forward, x, -y, -z, w  # Unity mirrors X
        yield _header("Bone/Pos", name, floats=7) + struct.pack(">7f", *values)
