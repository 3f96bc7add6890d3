"""A call with GPT-Live as a source."""

import logging
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, cast

from avatar.agents.gpt_live.call import Call, CallOptions
from avatar.agents.gpt_live.settings import Settings
from avatar.deciders import DeciderFunction, DeciderName
from avatar.devices.card import SoundCard
from avatar.events import Sound
from avatar.face import Face
from avatar.sources.agent import AgentSource
from avatar.stage import perform

if TYPE_CHECKING:
    from avatar.desktop.sketch import Panel

log = logging.getLogger(__name__)


class LiveSource(AgentSource):
    """Other options are those of `Call`. A `client` is closed with the source."""

    def __init__(
        self,
        settings: Settings | None = None,
        card: SoundCard | None = None,
        *,
        speech: Iterable[Sound] | None = None,
        duration: float | None = None,
        record: str | Path | None = None,
        **options: Unpack[CallOptions],
    ) -> None:
        super().__init__(
            lambda _: self.call.run(),
            card,
            speech=speech,
            duration=duration,
            record=record,
            vocabulary=options.get("vocabulary"),
            decider=options.get("decider", "live"),
        )
        self.call = Call(settings, channel=self.channel, **options)
        self._decider = cast(DeciderName | DeciderFunction, options.get("decider", "live"))

    def toggle_mute(self) -> None:
        super().toggle_mute()
        self._thread.loop.call_soon_threadsafe(self.call.mute, self.card.muted)

    def show(
        self, face: Face | None = None, *, panel: "Panel | None" = None, title: str = "avatar"
    ) -> None:
        """Hold the call in a window, on the main thread, until either of them ends."""
        from avatar.desktop.window import FPS, Style, WindowOutput

        with ExitStack() as stack:
            if face is None:
                face = stack.enter_context(Face(fps=FPS, decider=self._decider, real_time=True))
            window = stack.enter_context(WindowOutput(face, self, Style(title, panel=panel)))
            with suppress(KeyboardInterrupt), self:
                perform(self, face, [window])

    async def _close(self) -> None:
        await super()._close()
        await self.call.client.close()  # its connections belong to this loop, which ends here
        if self.connected:
            log.info("Used %s.", self.call.usage)
