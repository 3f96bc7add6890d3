"""The machine's own devices, through miniaudio."""

import ctypes
import sys
from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Any, Literal

import miniaudio
import numpy as np

from avatar.devices.base import RATE
from avatar.errors import AvatarError
from avatar.events import Samples

Kind = Literal["speaker", "microphone"]

# The callbacks need the interpreter, so the buffer must outlast the drawing of a large frame.
_PERIOD_MS, _BUFFER_MS = 20, 60
_RECORDING_BUFFER_MS = 240  # adds no delay
_BACKENDS = [miniaudio.Backend[name] for name in ("WASAPI", "COREAUDIO", "PULSEAUDIO", "ALSA")]
# The null device does not run in real time, and probing JACK floods stderr.
_ALSA_PLUG_INS = (b"Discard all samples", b"JACK")

# ALSA prints many errors on a machine with no card. The handler must outlive its use.
_ignore = ctypes.CFUNCTYPE(None)(lambda: None)
if sys.platform == "linux":
    with suppress(OSError):
        ctypes.CDLL("libasound.so.2").snd_lib_error_set_handler(_ignore)


class _UsableDevices(miniaudio.Devices):  # type: ignore[misc]
    def _get_info(self, kind: object, device: Any) -> dict[str, Any]:
        """ALSA lists plug-ins that cannot be opened, and one of them would fail the whole list."""
        if self.backend != "ALSA":
            return {"usable": True}
        if miniaudio.ffi.string(device.name).startswith(_ALSA_PLUG_INS):
            return {"usable": False}
        try:
            super()._get_info(kind, device)
        except miniaudio.MiniaudioError:
            return {"usable": False}
        return {"usable": True}


class _Playback(miniaudio.PlaybackDevice):  # type: ignore[misc]
    def _make_context(self, *settings: object) -> Any:
        """The one moment between filling in the device's configuration and using it."""
        context = super()._make_context(*settings)
        self._devconfig.noFixedSizedCallback = True  # which would add a buffer of varying delay
        if context.backend == miniaudio.Backend.PULSEAUDIO.value:
            self._devconfig.periodSizeInMilliseconds = _BUFFER_MS  # taken as the whole latency
        return context


def _devices(kind: Kind) -> list[dict[str, Any]]:
    try:
        devices = _UsableDevices(_BACKENDS)
        found = devices.get_playbacks() if kind == "speaker" else devices.get_captures()
    except miniaudio.MiniaudioError:
        return []
    return [device for device in found if device["usable"]]


def listing(kind: Kind) -> str:
    """The numbered devices of a kind, and how to pick one."""
    lines = [f"  {number}  {device['name']}" for number, device in enumerate(_devices(kind), 1)]
    if not lines:
        return f"This machine has no {kind}."
    return "\n".join([f"Pick a {kind} with --{kind} and its number or part of its name:", *lines])


def _choose(kind: Kind, choice: str | int) -> str:
    names: list[str] = [device["name"] for device in _devices(kind)]
    wanted = str(choice).strip().casefold()
    matches = (
        [name for n, name in enumerate(names, 1) if wanted == str(n)]
        or [name for name in names if wanted == name.casefold()]
        or [name for name in names if wanted in name.casefold() and not wanted.isdigit()]
    )
    if len(set(matches)) != 1:
        problem = "More than one" if matches else "No"
        raise AvatarError(f"{problem} {kind} matches {str(choice)!r}. {listing(kind)}")
    return matches[0]


class _SystemDevice:
    """The system's default, or a device kept by name: numbers change as devices come and go."""

    kind: Kind

    def __init__(self, choice: str | int | None = None) -> None:
        self._chosen = None if choice is None else _choose(self.kind, choice)
        self.name = self._chosen or f"the default {self.kind}"
        self._stream: Any = None

    def stop(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            stream.close()

    def _open(self, stream_class: Any, buffer_ms: int, callback: Generator[Any, Any, None]) -> None:
        ids = [d["id"] for d in _devices(self.kind) if self._chosen in (None, d["name"])]
        if not ids:
            raise AvatarError(f"Cannot find {self.name}. {listing(self.kind)}")
        next(callback)
        try:
            self._stream = stream_class(
                miniaudio.SampleFormat.FLOAT32,
                nchannels=1,
                sample_rate=RATE,
                buffersize_msec=_PERIOD_MS,
                callback_periods=buffer_ms // _PERIOD_MS,
                device_id=ids[0] if self._chosen else None,
                backends=_BACKENDS,
                app_name="avatar",
            )
            self._stream.start(callback)
        except miniaudio.MiniaudioError as error:
            self.stop()
            raise AvatarError(f"Cannot open {self.name}. {listing(self.kind)}") from error


class SystemSpeaker(_SystemDevice):
    kind: Kind = "speaker"
    latency_s = _BUFFER_MS / 1000

    def works(self) -> bool:
        """ALSA lists a default device even where there is no card, so only opening it tells."""
        try:
            self.start(lambda count: np.zeros(count, np.float32))
        except AvatarError:
            return False
        self.stop()
        return True

    def start(self, pull: Callable[[int], Samples]) -> None:
        def blocks() -> Generator[bytes, int, None]:
            count = yield b""
            while True:
                count = yield pull(count).tobytes()

        self._open(_Playback, _BUFFER_MS, blocks())


class SystemMicrophone(_SystemDevice):
    kind: Kind = "microphone"
    latency_s = _PERIOD_MS / 1000

    def start(self, push: Callable[[Samples], None]) -> None:
        def blocks() -> Generator[None, bytes, None]:
            while True:
                push(np.frombuffer((yield), np.float32))

        self._open(miniaudio.CaptureDevice, _RECORDING_BUFFER_MS, blocks())
