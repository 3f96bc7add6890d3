"""A face in a window, on the machine's speakers, for a voice stack of your own."""

import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

from avatar.agents.controls import Controls
from avatar.base.picture import TRANSPARENT, parse_colour
from avatar.desktop.sketch import Panel
from avatar.desktop.window import FPS, Style, WindowOutput
from avatar.devices.card import open_card
from avatar.errors import AvatarError
from avatar.events import Event
from avatar.face import Face
from avatar.rigs import DEFAULT_CHARACTER
from avatar.sources.card import InboxSource
from avatar.stage import perform

_POLL_S = 0.01


class Window(Controls):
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
        card = open_card(speaker, chosen, listen=self._listening, offset_s=audio_offset_s)
        self._stopped = threading.Event()
        self._failure: BaseException | None = None
        if key:
            options["background"] = TRANSPARENT
        options.setdefault("fps", FPS)
        self._face = Face(character, real_time=True, **options)
        super().__init__(self._face.vocabulary, real_time=True)
        self._source = InboxSource(card, self.vocabulary)
        self._inbox = self._source.inbox

    def __getattr__(self, name: str) -> Any:
        """Sizes, times and `close` are the face's."""
        return getattr(super().__getattribute__("_face"), name)

    @property
    def running(self) -> bool:
        """False once the window has been closed or stopped."""
        return not self._stopped.is_set()

    @property
    def speaks_until(self) -> float:
        return self._inbox.playout.end

    def run(self, task: Callable[[], object] | None = None) -> None:
        """Open the window, and show the face until it is closed or stopped.

        A `task` runs meanwhile on a thread of its own. The window closes once it has returned and
        its speech has been heard; what it raises is raised here.
        """
        if not self.running:
            raise AvatarError("This window has been closed. Make a new Window to show the face.")
        try:
            with WindowOutput(self._face, self._source, self._style) as output, self._source:
                if task:
                    threading.Thread(target=self._work, args=[task], daemon=True).start()
                perform(self._source, self._face, [output])
        finally:
            self.stop()
        if self._failure:
            raise self._failure

    def stop(self) -> None:
        """Make `run` return."""
        self._inbox.ended_at = 0.0
        self._stopped.set()

    def wait(self) -> None:
        """Block until the queued speech has been heard or interrupted. Not on `run`'s thread."""
        while self._inbox.speaking and not self._stopped.wait(_POLL_S):
            pass

    def listen(self, rate: int = 16_000) -> Iterator[bytes]:
        """The microphone as PCM16, without the face's own voice, until the window closes."""
        if not self._listening:
            raise AvatarError("This window has no microphone. Make it with microphone=True.")
        blocks = self._inbox.add_listener(rate)
        try:
            while not self._stopped.wait(_POLL_S):
                self._inbox.fill()
                yield from iter(blocks.pop, None)
        finally:
            self._inbox.remove_listener(blocks)

    def feed(self, event: Event) -> float:
        return self._inbox.feed(event) if self.running else self._face.next_time

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._face.close()

    def _work(self, task: Callable[[], object]) -> None:
        try:
            task()
            self.wait()
        except BaseException as error:
            self._failure = error
        if self._failure or not self.running:
            self.stop()
        else:
            self._inbox.finish()
