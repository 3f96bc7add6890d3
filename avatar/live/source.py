"""A call as a source for the stage: on a sound card's clock, with its network on a thread."""

import asyncio
import concurrent.futures
import gc
import logging
import math
import signal
from collections import deque
from collections.abc import Coroutine, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

from avatar.agents.gpt_live.call import Call, CallOptions
from avatar.agents.gpt_live.settings import Settings
from avatar.base.loop_thread import LoopThread
from avatar.base.signals import handling_stops
from avatar.devices.card import SoundCard
from avatar.errors import AvatarError
from avatar.events import Event, Sound
from avatar.face import Face
from avatar.sources.card import CLOSING_S, CardSource
from avatar.sources.recording import Recorder
from avatar.stage import perform

if TYPE_CHECKING:
    from avatar.desktop.sketch import Panel

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_LISTEN_S = 0.02
_ANSWER_S = 6.0  # of quiet after a file has been sent, by which the agent has had its say
_MAX_HEARD = 3000  # a minute's pieces, while the main thread is held up


class LiveSource(CardSource):
    """Opening it starts the call, and leaving the block closes it, whatever the cause.

    The user is the card's microphone, or else `speech`, which is sent in real time once the call
    has connected. `record` names a new or empty folder. Other options are those of `Call`;
    a `client` is closed with the source.
    """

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
        if duration is not None and not duration > 0:
            raise AvatarError(f"A call's duration is a number of seconds, not {duration}.")
        super().__init__(card or SoundCard())
        self.duration = self.ended_at = duration
        self.call = Call(
            settings, clock=self.card.now, play=self.card.play, lead_s=self.card.lead_s, **options
        )
        self._speech, self._attached = speech, options.get("attach") is not None
        self._recorder = Recorder(Path(record), self.call.decider) if record else None
        self._heard: deque[Sound] = deque(maxlen=_MAX_HEARD)
        self._background = LoopThread("avatar-call")
        self._was_connected = False

    def now(self) -> float:
        now = super().now()
        link = self.call.status or "waiting for Live" * self.call.stalled
        self.status = ", ".join(filter(None, (link, self.status)))
        return now

    def take(self, until: float) -> list[Event]:
        ended, now = self.call.ended, self.card.now()
        happenings = self.call.take(until)
        happenings += [self._heard.popleft() for _ in range(len(self._heard))]
        if self._recorder:
            self._recorder.write(happenings, now)
        if ended and not self.call.error and not self.card.queued_s():
            self.ended_at = min(self.ended_at or math.inf, now + CLOSING_S)
        never_connected = self.call.status and not self._was_connected
        if self.duration is not None and now >= self.duration - 0.1 and never_connected:
            raise self.call.error or AvatarError(
                f"Live did not connect within the {self.duration:g} s of the call. "
                "Check the network, or allow longer."
            )
        return happenings

    def toggle_mute(self) -> None:
        super().toggle_mute()
        self._background.loop.call_soon_threadsafe(self.call.mute, self.card.muted)

    def submit(self, work: Coroutine[Any, Any, Result]) -> concurrent.futures.Future[Result]:
        """Run one of `call`'s coroutines from any thread."""
        return self._background.submit(work)

    def show(
        self, face: Face | None = None, *, panel: "Panel | None" = None, title: str = "avatar"
    ) -> None:
        """Hold the call in a window, on the main thread, until either of them ends."""
        from avatar.desktop.window import FPS, Style, WindowOutput

        with ExitStack() as stack:
            if face is None:
                face = stack.enter_context(Face(fps=FPS, decider=self.call.decider, real_time=True))
            window = stack.enter_context(WindowOutput(face, self, Style(title, panel=panel)))
            with suppress(KeyboardInterrupt), self:
                perform(self, face, [window])

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # A full collection over the SDK's many classes would stop face and sound for 0.1 s.
            gc.freeze()
            stack.callback(gc.unfreeze)
            # Left alone, a kill or a closed terminal would exit with the session open.
            stack.enter_context(handling_stops(signal.default_int_handler))
            stack.enter_context(self.card)
            if self._recorder:
                stack.enter_context(self._recorder)
            stack.enter_context(self._background)
            stack.callback(lambda: self.submit(self._close()).result())
            self.submit(self._open()).result()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    async def _open(self) -> None:
        await self.call.__aenter__()
        self._listening = asyncio.create_task(self._listen())

    async def _close(self) -> None:
        self._listening.cancel()
        self.card.clear()
        await self.call.__aexit__()
        await self.call.client.close()  # its connections belong to this loop, which ends here
        if self._was_connected:
            log.info("Used %s.", self.call.usage)

    async def _listen(self) -> None:
        try:
            await self.call.connected()
            self._was_connected = True
            if self._speech is not None:
                await self._send_speech(self._speech)
            elif not self._attached:
                self.card.listen()  # what was said before anyone could hear it
                while not self.call.ended:
                    for sound in self.card.listen():
                        self._send(sound)
                    await asyncio.sleep(_LISTEN_S)
        except Exception as error:
            self.call.hang_up(error)

    async def _send_speech(self, speech: Iterable[Sound]) -> None:
        at = self.card.now()
        for sound in speech:
            step = round(sound.rate * _LISTEN_S)
            for start in range(0, len(sound.samples), step):
                if self.call.status:
                    await self.call.connected()
                    at = self.card.now()
                piece = Sound("input", sound.samples[start : start + step], sound.rate, at)
                at += piece.seconds
                await asyncio.sleep(at - self.card.now())
                self._send(piece)
        if self.duration is None:
            while min(self.call.quiet_s, self.card.now() - at) < _ANSWER_S:
                await asyncio.sleep(0.1)
            self.call.hang_up()

    def _send(self, sound: Sound) -> None:
        self.call.hear(sound.samples, sound.rate)
        self._heard.append(sound)
