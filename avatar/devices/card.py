"""Speakers, a microphone and the clock that they share. Every method is safe on any thread."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from avatar.base.audio import SoundQueue
from avatar.devices.base import RATE, Device, Microphone, Speaker
from avatar.devices.microphone import MicrophoneBuffer
from avatar.errors import AvatarError
from avatar.events import DIRECTIONS, Samples, Sound
from avatar.realtime.clock import Clock

log = logging.getLogger(__name__)

MAX_OFFSET_S = 1.0
# A frame must be drawn, reach the screen and stay there, so the clock leads the sound by this.
PICTURE_LEAD_S = 0.035
_STALL_S = 0.5  # sound is late after a shorter stall; after a longer one it is skipped
_GONE_S = 2.5  # longer than a sleeping device takes to wake
_WATCH_S = 0.1
_STOP_TIMEOUT_S = 2.0


@dataclass
class _Stream:
    """A device, and when it last called back."""

    device: Device
    start: Callable[[], None]
    seen: float = 0.0
    tried: float = 0.0
    lost: bool = False


class SoundCard:
    """Open it with `with`. With no devices it is silent, and runs on the monotonic clock.

    `offset_s` is how much later sound is heard than the speaker says, as over Bluetooth.
    """

    def __init__(
        self,
        speaker: Speaker | None = None,
        microphone: Microphone | None = None,
        *,
        offset_s: float = 0.0,
        cancel_echo: bool = True,
        wall: Callable[[], float] = time.perf_counter,
    ) -> None:
        if not abs(offset_s) <= MAX_OFFSET_S:
            raise AvatarError(
                f"An audio offset is at most {MAX_OFFSET_S * 1000:.0f} ms either way."
            )
        self.muted = False
        self._wall = wall
        # How far ahead of `now` the speaker has been fed: timed sound must start later than that.
        self.lead_s = offset_s + speaker.latency_s - PICTURE_LEAD_S if speaker else 0.0
        self._queues = {direction: SoundQueue(RATE) for direction in DIRECTIONS}
        self._clock: Clock | None = None
        self._echo = None
        if speaker and microphone and cancel_echo:
            from avatar.devices.echo import EchoCanceller

            self._echo = EchoCanceller()
        self._heard = MicrophoneBuffer(self._echo)
        self._speaker = _Stream(speaker, partial(speaker.start, self._pull)) if speaker else None
        self._microphone = (
            _Stream(microphone, partial(microphone.start, self._push)) if microphone else None
        )
        self._lock, self._listening = threading.RLock(), threading.Lock()
        self._awake, self._closed = threading.Event(), threading.Event()
        self._waking_s = 0.0
        self._watchers: list[threading.Thread] = []

    @property
    def status(self) -> str:
        """What the user should know: "muted", "no speaker", "no microphone", or nothing."""
        streams = {"no speaker": self._speaker, "no microphone": self._microphone}
        faults = [fault for fault, stream in streams.items() if stream and stream.lost]
        return ", ".join(["muted"] * self.muted + faults)

    def now(self) -> float:
        """The position of the sound heard as a frame drawn now is seen. It never goes back."""
        with self._lock:
            return max(0.0, self._clock.now()) if self._clock else 0.0

    def play(self, sound: Sound) -> None:
        """Queue timed sound, a second at a time so that a long speech holds up nothing."""
        for first in range(0, len(sound.samples), sound.rate):
            piece, at = (
                sound.samples[first : first + sound.rate],
                (sound.at or 0) + first / sound.rate,
            )
            with self._lock:
                self._skip_unplayed()
                self._queues[sound.direction].add(piece, sound.rate, at)

    def clear(self) -> None:
        """Drop the agent's sound that has not reached the device."""
        with self._lock:
            self._skip_unplayed()
            self._queues["output"].clear()

    def listen(self) -> Samples:
        """The user's sound since the last call, at 48 kHz. While muted it is zeros."""
        with self._listening:
            return self._heard.take()

    def toggle_mute(self) -> None:
        self.muted = self._microphone is not None and not self.muted

    def __enter__(self) -> Self:
        try:
            for stream in filter(None, (self._microphone, self._speaker)):
                self._start(stream)
            if self._speaker:
                self._awake.wait(_GONE_S)
        except BaseException:
            self.__exit__()
            raise
        with self._lock:
            self._clock = self._clock or Clock(self._wall, -self.lead_s)
            self._clock.now()
        return self

    def __exit__(self, *error: object) -> None:
        self._closed.set()
        for watcher in self._watchers:
            watcher.join(_STOP_TIMEOUT_S)

    def _start(self, stream: _Stream) -> None:
        stream.start()
        stream.seen = stream.tried = self._wall()
        self._watchers.append(threading.Thread(target=self._watch, args=[stream], daemon=True))
        self._watchers[-1].start()

    def _watch(self, stream: _Stream) -> None:
        """On a thread of its own, because stopping a device that has gone can block."""
        while not self._closed.wait(_WATCH_S):
            if stream.lost and stream.seen > stream.tried:
                stream.lost = False
                log.info("Found %s again.", stream.device.name)
            if self._wall() - max(stream.seen, stream.tried) > _GONE_S:
                if not stream.lost:
                    log.warning(
                        "Lost %s. Going on without it until it is back.", stream.device.name
                    )
                stream.lost = True
                stream.device.stop()
                try:
                    stream.start()
                except AvatarError as error:
                    log.debug("%s", error)
                stream.tried = self._wall()
        stream.device.stop()

    def _pull(self, count: int) -> Samples:
        assert self._speaker is not None
        with self._lock:
            if self._clock is None and self._waking_s <= self._speaker.device.latency_s:
                # A device fills its buffer and may then sleep on. Time starts once it plays.
                self._waking_s += count / RATE
                return np.zeros(count, np.float32)
            self._skip_unplayed(count)
            wall = self._wall()
            if self._clock and wall - self._speaker.seen > self._speaker.device.latency_s:
                self._clock.forget()
                if self._echo:
                    self._echo.ran_dry = True
            self._speaker.seen = wall
            agent, user = self._queues["output"], self._queues["input"]
            block = agent.read(count) + user.read(count)
            heard = agent.position / RATE - self.lead_s
            self._clock = self._clock or Clock(self._wall, heard)
            self._clock.report(heard)
            self._awake.set()
        if self._echo:
            self._echo.played(block)
        return block

    def _push(self, samples: Samples) -> None:
        assert self._microphone is not None
        self._microphone.seen = self._wall()
        self._heard.push(samples, self.muted)

    def _skip_unplayed(self, wanted: int = 0) -> None:
        """With no speaker taking sound, the clock runs on and takes it instead."""
        if self._clock is None:
            return
        due = self._clock.now() + self.lead_s
        if self._speaker and self._wall() - self._speaker.seen < _STALL_S:
            return
        for queue in self._queues.values():
            queue.position = max(queue.position, round(due * RATE) - wanted)
            queue.read(0)


def open_card(
    speaker: str | int | None = None,
    microphone: str | int | None = None,
    *,
    play: bool = True,
    listen: bool = False,
    offset_s: float = 0.0,
    cancel_echo: bool = True,
) -> SoundCard:
    """A card on this machine's devices, by number or part of a name; None is the default one.

    With no default speaker it is silent, and says so. Any other absent device is an error.
    """
    from avatar.devices.system import SystemMicrophone, SystemSpeaker

    output = SystemSpeaker(speaker) if play else None
    recorder = SystemMicrophone(microphone) if listen else None
    if output and speaker is None and not output.works():
        log.warning("There is no sound device, so this plays silently. See `avatar devices`.")
        output = None
    return SoundCard(output, recorder, offset_s=offset_s, cancel_echo=cancel_echo)
