"""A conversation that is known beforehand."""

import heapq
import logging
from collections.abc import Iterable, Iterator

from avatar.engine.speech.track import NOTICE_S
from avatar.events import Event, Message, Sound
from avatar.sources import Source


class Script(Source):
    """Tracks of sound and streams of events, each in order of time. It ends with its sound."""

    def __init__(
        self,
        tracks: Iterable[Iterable[Sound]],
        events: Iterable[Iterable[Message]] = (),
        duration: float | None = None,
    ) -> None:
        self.duration = duration
        self._sounds = heapq.merge(*tracks, key=_start)
        self._events = heapq.merge(*events, key=_start)
        self._sound, self._event = next(self._sounds, None), next(self._events, None)
        self._sound_end = 0.0
        if duration and self._event and _start(self._event) > duration:
            logging.getLogger(__name__).warning(
                "The first word or event is at %g s, after the sound's end at %.1f s, so the face "
                "will not react. Count their times from the start of the sound.",
                _start(self._event),
                duration,
            )

    def take(self, until: float) -> Iterator[Event]:
        # Sound is given early, so that the face can breathe in and raise its hands for it.
        while (sound := self._sound) is not None and _start(sound) < until + NOTICE_S:
            self._sound_end = max(self._sound_end, _start(sound) + sound.seconds)
            self._sound = next(self._sounds, None)
            yield sound
        if self._sound is None:
            self.ended_at = self._sound_end
        while (event := self._event) is not None and _start(event) < until:
            self._event = next(self._events, None)
            yield event


def _start(event: Event) -> float:
    return event.at or 0.0
