"""Watches a round from both ends: what went into the face, and when each frame was done."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from avatar.devices.card import PICTURE_LEAD_S
from avatar.events import Event, Samples
from avatar.outputs import Frame, Output
from avatar.pose import Pose
from avatar.sources import RealTimeSource


@dataclass(frozen=True)
class Shown:
    fed: list[Event]  # since the frame before
    pose: Pose
    audio: Samples
    began: float  # on the wall clock, like `done`
    done: float
    heard: float  # the position of the sound when it was done


class Probe(RealTimeSource, Output):
    """Stands in for a source, and comes last among the outputs."""

    def __init__(self, source: RealTimeSource, duration: float) -> None:
        self._source = source
        self._until = source.now() + duration
        self.shown: list[Shown] = []
        self._fed: list[Event] = []
        self._began = 0.0

    def now(self) -> float:
        return self._source.now()

    def take(self, until: float) -> Iterable[Event]:
        self._began = time.perf_counter()
        taken = list(self._source.take(until))
        self._fed += taken
        return taken

    def write(self, frame: Frame) -> None:
        frame.borrow_pixels()
        done, heard = time.perf_counter(), self.now() - PICTURE_LEAD_S
        self.shown.append(Shown(self._fed, frame.pose, frame.audio, self._began, done, heard))
        self._fed = []
        self.dismissed = self.now() >= self._until

    def __enter__(self) -> "Probe":
        return self
