"""A conversation with GPT-Live, on any event loop. It outlasts the sessions that carry it."""

import asyncio
import logging
import operator
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self, TypedDict
from urllib.parse import urlsplit

import httpx2
import openai

from avatar.deciders import DeciderName
from avatar.errors import AvatarError
from avatar.live.delegate import Delegate, tokens_used
from avatar.live.delegation import Delegation
from avatar.live.history import History
from avatar.live.links import Link, Primary, Sideband
from avatar.live.redial import Redial
from avatar.live.refusals import Dropped, Refusal
from avatar.live.relay import Relay
from avatar.live.session import Session
from avatar.live.settings import Json, Settings, session_config
from avatar.live.triggers import Triggers
from avatar.live.uplink import Uplink
from avatar.reactions.wire import number
from avatar.timeline import DIRECTIONS, Busy, Direction, Happening, Samples, Sound
from avatar.vocabulary import Vocabulary

log = logging.getLogger(__name__)

_WATCH_S = 0.25
_RENEWAL_S = 120.0  # before a session expires, the first lull is used to replace it
_LULL_S = 2.0
_STALL_S = 1.5
_MAX_NOTICES = 20


@dataclass(frozen=True)
class Usage:
    seconds: float
    decision_tokens: int

    def __str__(self) -> str:
        return f"{self.seconds / 60:.2f} minutes and {self.decision_tokens:,} decision tokens"


class CallOptions(TypedDict, total=False):
    attach: str | None
    delegation: Delegation | None
    vocabulary: Vocabulary | None
    decider: DeciderName
    client: openai.AsyncOpenAI | None
    on_event: Callable[[Json], object] | None


class Call:
    """Open it with `async with`, which returns at once. Leaving the block closes the session.

    With `attach`, it follows a session that runs elsewhere, and never closes it. Sound is placed
    on `clock`, at least `lead_s` ahead, and given to `play` at once as well as to `take`.
    `on_event` gets each of Live's events but sound; if it raises, the call ends.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        attach: str | None = None,
        delegation: Delegation | None = None,
        vocabulary: Vocabulary | None = None,
        decider: DeciderName = "live",
        client: openai.AsyncOpenAI | None = None,
        on_event: Callable[[Json], object] | None = None,
        clock: Callable[[], float] | None = None,
        play: Callable[[Sound], object] | None = None,
        lead_s: float = 0.0,
    ) -> None:
        if attach is not None and not attach.strip("./ "):
            raise AvatarError(f"{attach!r} is not a session id. Give the one that Live returned.")
        self.settings, self.decider = settings or Settings(), decider
        self.status = "connecting"  # "reconnecting", "ended", or "" while all is well
        self.error: BaseException | None = None  # what ended it
        self._attach, self._on_app_event = attach, on_event
        self.client, self._own_client = client or default_client(), client is None
        self._dial = _dialler("websocket" if attach else self.settings.transport)
        self._opened_at = time.monotonic()
        self.now = clock or (lambda: time.monotonic() - self._opened_at)
        self._relay, self._history = Relay(self.now, play, lead_s), History()
        self._uplink = Uplink(self._send_sound)
        words = vocabulary or Vocabulary.load()
        asked = DIRECTIONS if decider in ("live", "both") else ()
        self._triggers = Triggers({side: words.questions(side) for side in asked}, self._relay.put)
        self._delegate = Delegate(
            delegation,
            self.client,
            self._history,
            self._live_session,
            lambda busy: self._relay.put(Busy(busy)),
            attached=attach is not None,
        )
        self._session: Session | None = None
        self._settled = asyncio.Event()  # connected or ended
        self._active_at = self._past_seconds = 0.0
        self._tokens = self._sessions = 0
        self._notices: set[str] = set()
        self._hung_up = False

    @property
    def ended(self) -> bool:
        return self.status == "ended"

    @property
    def session_id(self) -> str | None:
        """For `avatar attach`. It changes when the call reconnects."""
        config = self._session and self._session.config
        return self._attach or (str(config.get("id")) if config else None)

    @property
    def usage(self) -> Usage:
        current = self._session.billed_s if self._session else 0.0
        return Usage(self._past_seconds + current, self._tokens + self._delegate.tokens)

    @property
    def stalled(self) -> bool:
        """A stream that sends even its silence has stopped, though the connection looks open."""
        playout = self._relay.playout
        return playout.carries_silence and self.now() > playout.end + _STALL_S

    @property
    def quiet_s(self) -> float:
        """How long nobody has spoken, with no delegation open."""
        spoken = max(self._active_at, self._relay.playout.voiced_until)
        return 0.0 if self._delegate.busy else max(0.0, self.now() - spoken)

    def take(self, until: float | None = None) -> list[Happening]:
        """All that is new for the face, from any one thread. Then it raises what ended the call."""
        happenings = self._relay.take(until)
        if self.error and not happenings:
            raise self.error
        return happenings

    def hear(self, samples: Samples, rate: int) -> None:
        """Send the user's sound, at the pace that it is made. Gaps are filled with silence."""
        self._uplink.push(samples, rate)

    def mute(self, muted: bool = True) -> None:
        self._uplink.muted = muted
        if self._session and not self.status and not self._attach:
            self._session.link.send({"type": f"session.input_audio.{'un' * (not muted)}mute"})

    async def connected(self) -> None:
        """Wait until a session is running. Raises what ended the call, if it ends first."""
        await self._live_session()

    async def send(self, event: Json) -> None:
        """Send any of Live's client events, such as `session.commentary.append`."""
        (await self._live_session()).link.send(event)

    async def update_questions(
        self,
        triggers: Mapping[Direction, Sequence[Json]] | None = None,
        delegation: Sequence[Json] | None = None,
    ) -> None:
        """Replace a direction's trigger questions, or the delegation's, and await Live's word."""
        changes: Json = {} if triggers is None else {"triggers": self._triggers.listed(triggers)}
        renewed = self._delegate.delegation
        if delegation is not None:
            if renewed is None:
                raise AvatarError("This call has no delegation. Give one when you open it.")
            renewed = replace(renewed, questions=delegation)
            changes |= {"delegation": renewed.config()} if renewed.mode == "native" else {}
        if changes:
            update = {"type": "session.update", "session": changes}
            await (await self._live_session()).request(update, "session.updated")
        self._triggers.questions.update(triggers or {})
        self._delegate.delegation = renewed

    def hang_up(self, error: BaseException | None = None) -> None:
        """Start closing. Only the first reason counts."""
        # `cancelling()` cannot stand for the flag: it is also true while a timeout is firing.
        if not self._talking.done() and not self._hung_up:
            self.error, self._hung_up = error, True
            self._talking.cancel()

    async def __aenter__(self) -> Self:
        self._active_at = self.now()
        self._talking = asyncio.create_task(self._talk())
        self._running = asyncio.create_task(self._run())
        return self

    async def __aexit__(self, *error: object) -> None:
        self.hang_up()
        await asyncio.shield(self._running)

    async def _run(self) -> None:
        flowing = asyncio.create_task(self._uplink.keep_flowing())
        try:
            await self._talking
        except asyncio.CancelledError:
            pass
        except Exception as error:
            self.error = error
        flowing.cancel()
        self._delegate.cancel()
        self.status = "ended"
        self._settled.set()
        if self._attach and self._session:
            await self._triggers.withdraw(self._session)
        await self._close_session()
        if self._own_client:
            await self.client.close()

    async def _talk(self) -> None:
        redial = Redial()
        while not self._hung_up:
            try:
                session = await self._open()
            except (Dropped, Refusal) as error:
                await self._close_session()
                if isinstance(error, Refusal) and self._triggers.give_up(error):
                    continue
                if not self._sessions:
                    raise
                if self._attach and isinstance(error, Refusal) and error.status == 404:
                    log.info("The call has ended.")
                    return
                await asyncio.sleep(redial.after_failure(error))
                continue
            if not await self._attend(session):
                return
            log.info("Reconnecting to Live.")
            self.status = "reconnecting"
            self._settled.clear()
            await self._close_session()
            await asyncio.sleep(redial.after_session(session.age_s))

    async def _open(self) -> Session:
        session = self._session = Session(
            self._link(), self.client, lambda e: self._on_event(session, e), self._relay.sound
        )
        self._relay.begin(0 if self._attach else self._sessions)
        await session.open(attached=self._attach is not None)
        self._sessions += 1
        self.status = ""
        if self._uplink.muted:
            self.mute()
        if self._attach:
            await self._triggers.offer(session)
        self._settled.set()
        await self._delegate.resume(session)
        return session

    def _link(self) -> Link:
        if self._attach:
            return Sideband(self.client, self._attach)
        delegation = self._delegate.delegation
        config = session_config(
            self.settings,
            triggers=self._triggers.listed(),
            delegation=delegation and delegation.config(),
            input=self._history.session_input(),
        )
        return self._dial(self.client, config)

    async def _attend(self, session: Session) -> bool:
        """Until the session is over. True if the call needs another."""
        left = (number((session.config or {}).get("expires_at")) or 0.0) - time.time()
        while not session.over.is_set():
            if self._hung_up:  # before Python 3.12, `wait_for` can swallow a cancellation
                return False
            if not self._attach:
                if self.quiet_s > self.settings.idle_timeout_s:
                    log.info("Nobody spoke for %g s: hanging up.", self.settings.idle_timeout_s)
                    return False
                expiring = left > 0 and session.age_s > max(left / 2, left - _RENEWAL_S)
                if expiring and self.quiet_s > _LULL_S:
                    return True
            with suppress(TimeoutError):
                async with asyncio.timeout(_WATCH_S):
                    await session.over.wait()
        if session.close_reason == "content":
            raise AvatarError("Live's safety filter ended the call. Start another to go on.")
        ours = () if self._attach else ("expired", "connection_lost")
        if session.close_reason not in (None, *ours):
            log.info("Live ended the call.")
        return session.close_reason in (None, *ours)

    async def _close_session(self) -> None:
        if session := self._session:
            await session.close(end_it=not self._attach)
            # Live's count is of the whole session, however often it is attached to.
            joined = max if self._attach else operator.add
            self._past_seconds, self._session = joined(self._past_seconds, session.billed_s), None

    async def _live_session(self) -> Session:
        while await self._settled.wait() and not self.ended:
            if self._session and not self._session.over.is_set():
                return self._session
            await asyncio.sleep(0.01)  # it has just been lost, and the next is not yet begun
        raise self.error or AvatarError("The call has ended.")

    def _send_sound(self, samples: Samples) -> None:
        if self._session and not self.status:
            self._session.link.send_sound(samples)

    def _on_event(self, session: Session, event: Json) -> None:
        if delta := self._relay.event(event):
            self._active_at = self.now()
            self._history.add(delta, self._active_at)
        match event:
            case {"type": "decision.event", "event": {"decision": decision}}:
                self._tokens += tokens_used(decision)
            case {"type": "error"}:
                self._on_error(Refusal(event.get("error"), self.client.api_key))
        if not self.ended:
            self._delegate.observe(session, event, delta)
        try:
            if self._on_app_event:
                self._on_app_event(event)
        except BaseException as error:
            self.hang_up(error)

    def _on_error(self, refusal: Refusal) -> None:
        if refusal.ends_call:
            self.hang_up(refusal)
        elif refusal.kind not in self._notices and len(self._notices) < _MAX_NOTICES:
            self._notices.add(refusal.kind)
            if not refusal.lacks_permission:
                log.warning("The call goes on after an error from Live: %s", refusal.cause)
            elif not self._triggers.give_up(refusal):
                log.warning("%s", refusal)


def _dialler(transport: str) -> Callable[[openai.AsyncOpenAI, Json], Link]:
    """aiortc takes half a second to import: only if it is needed, and before the face moves."""
    if transport == "websocket":
        return Primary
    from avatar.live.webrtc import WebRtc

    return WebRtc


def default_client() -> openai.AsyncOpenAI:
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not key or not (key.isascii() and key.isprintable()):
        raise AvatarError(
            "Set OPENAI_API_KEY to your OpenAI key, or try `avatar live --stand-in`, "
            "which needs none."
        )
    try:
        _ = urlsplit(os.environ.get("OPENAI_BASE_URL", "")).port  # the SDK takes any number
        return openai.AsyncOpenAI(api_key=key)
    except (ValueError, httpx2.InvalidURL) as error:
        raise AvatarError(f"OPENAI_BASE_URL is not an address ({error}). Correct it.") from None
