"""A face in a window, on the machine's speakers, for a voice stack of your own."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from avatar.base.audio import Resampler, check_rate, to_pcm16
from avatar.base.picture import TRANSPARENT, parse_colour
from avatar.desktop.sketch import Panel
from avatar.desktop.window import FPS, Style, WindowOutput
from avatar.devices.base import RATE
from avatar.devices.card import SoundCard, open_card
from avatar.errors import AvatarError
from avatar.events import Event, Interruption, Samples, Sound
from avatar.face import Face
from avatar.outputs import Frame
from avatar.rigs import DEFAULT_CHARACTER
from avatar.sources.card import CLOSING_S, CardSource
from avatar.stage import perform
from avatar.vocabulary import NO_GESTURE

_POLL_S = 0.01
_KEPT_BLOCKS = 500  # ten seconds of the microphone, for a listener that falls behind


class _Room(CardSource):
    """The user's sound, for the face and for whoever else listens."""

    def __init__(self, card: SoundCard, listening: bool) -> None:
        super().__init__(card)
        self._listening = listening
        self.heard: deque[Samples] = deque(maxlen=_KEPT_BLOCKS)

    def take(self, until: float) -> list[Sound]:
        sounds = self.card.listen() if self._listening else []
        self.heard.extend(sound.samples for sound in sounds)
        return sounds


class Window(Face):
    """A `Face` that is seen and heard. Call `run` on the main thread, and its verbs from any.

    `microphone` is True for the default one, or a number or name. Other options are `Face`'s.
    """

    def __init__(
        self,
        character: str | Path = DEFAULT_CHARACTER,
        *,
        speaker: str | int | None = None,
        microphone: bool | str | int = False,
        audio_offset_s: float = 0.0,
        title: str = "avatar",
        borderless: bool = False,
        on_top: bool = False,
        key_colour: str | None = None,
        captions: bool = True,
        panel: Panel | None = None,
        **options: Any,
    ) -> None:
        key = None if key_colour is None else parse_colour(key_colour)
        self._style = Style(title, borderless, on_top, key, captions, panel)
        self._listening = microphone is not False
        chosen = None if isinstance(microphone, bool) else microphone
        self._card = open_card(speaker, chosen, listen=self._listening, offset_s=audio_offset_s)
        self._source = _Room(self._card, self._listening)
        self._lock = threading.RLock()
        self._stopped = threading.Event()
        self._failure: BaseException | None = None
        if key:
            options["background"] = TRANSPARENT
        options.setdefault("fps", FPS)
        super().__init__(character, real_time=True, **options)

    @property
    def running(self) -> bool:
        """False once the window has been closed or stopped."""
        return not self._stopped.is_set()

    def run(self, task: Callable[[], object] | None = None) -> None:
        """Open the window, and show the face until it is closed or stopped.

        A `task` runs meanwhile on a thread of its own. The window closes once it has returned and
        its speech has been heard; what it raises is raised here.
        """
        if not self.running:
            raise AvatarError("This window has been closed. Make a new Window to show the face.")
        try:
            with WindowOutput(self, self._source, self._style) as output, self._source:
                if task:
                    threading.Thread(target=self._work, args=[task], daemon=True).start()
                perform(self._source, self, [output])
        finally:
            self.stop()
        if self._failure:
            raise self._failure

    def stop(self) -> None:
        """Make `run` return."""
        self._source.ended_at = 0.0
        self._stopped.set()

    def wait(self) -> None:
        """Block until the queued speech has been heard or interrupted. Not on `run`'s thread."""
        while self._card.queued_s() and not self._stopped.wait(_POLL_S):
            pass

    def listen(self, rate: int = 16_000) -> Iterator[bytes]:
        """The microphone as PCM16, without the face's own voice, until the window closes."""
        check_rate(rate)
        if not self._listening:
            raise AvatarError("This window has no microphone. Make it with microphone=True.")
        resampler = Resampler(RATE, rate)
        self._source.heard.clear()
        while not self._stopped.wait(_POLL_S):
            while self._source.heard:
                yield to_pcm16(resampler.convert(self._source.heard.popleft())).tobytes()

    def show(
        self, expression: str | None = None, intensity: str = "medium", gesture: str = NO_GESTURE
    ) -> None:
        with self._lock:
            super().show(expression, intensity, gesture)

    def feed(self, happening: Event) -> None:
        with self._lock:
            if isinstance(happening, Interruption):
                self._card.clear()
            super().feed(happening)

    def flush(self) -> None:
        with self._lock:
            super().flush()

    def frame(self, at: float | None = None) -> Frame:
        with self._lock:
            return super().frame(at)

    def _queue(self, sound: Sound) -> float:
        """A second at a time, so that a long speech holds up neither the speakers nor a frame."""
        check_rate(sound.rate)
        starts, step = [], int(sound.rate)
        for first in range(0, len(sound.samples) or 1, step):
            at = None if sound.at is None else sound.at + first / step
            piece = replace(sound, samples=sound.samples[first : first + step], at=at)
            with self._lock:
                if sound.direction == "output" and self.running:
                    piece = self._card.play(piece)
                starts.append(super()._queue(piece) if self.running else self.next_time)
        return starts[0]

    def _work(self, task: Callable[[], object]) -> None:
        try:
            task()
            self.wait()
            time.sleep(CLOSING_S)
        except BaseException as error:
            self._failure = error
        self.stop()
