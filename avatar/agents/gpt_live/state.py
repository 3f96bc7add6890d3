"""The application's state: the newest snapshot, and getting it to Live."""

import asyncio
import json
import logging
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

from pydantic_core import to_json

from avatar.agents.gpt_live.delegation import State
from avatar.agents.gpt_live.session import Session
from avatar.agents.gpt_live.settings import MAX_CONTEXT_BYTES, Json, context_event, text_message
from avatar.errors import AvatarError

log = logging.getLogger(__name__)

MAX_SNAPSHOTS = 8  # in a session. Every decision is billed for them all
_INTERVAL_S = 1.0  # between snapshots, however often the application publishes


class SharedState:
    """Decisions gets snapshots as items, if it is `native`, and the voice as silent context."""

    def __init__(self, initial: State | None, *, native: bool) -> None:
        self.current = None if initial is None else _snapshot(initial)
        self._source = initial  # the application's own mapping, which it may go on changing
        self._set_at: dict[str, float] = {}  # by key
        self._native, self._lock, self._sending = native, threading.Lock(), asyncio.Lock()
        self._session: Session | None = None
        self._items: deque[object] = deque()  # their ids
        self._in_item = self.current  # only changes to the initial state are sent
        self._in_voice: Json | None = None
        self._for_voice: Json | None = None
        self.wake: Callable[[], object] = lambda: None

    def publish(self, state: State, *, read_after: float | None = None) -> None:
        """From any thread. A state of uncertain age, `read_after` some time, yields to the values
        that were published as of a later time.
        """
        with self._lock:
            if (new := _snapshot(state)) is None:
                return
            old = self.current or {}
            at = time.monotonic() if read_after is None or state is self._source else read_after
            newer = {key: old[key] for key in old if self._set_at.get(key, 0.0) > at}
            self.current, self._source = new | newer, None if newer else state
            # A snapshot that changes nothing confirms everything.
            changed = [key for key in new if key not in old or new[key] != old[key]] or new
            self._set_at = {key: self._set_at.get(key, 0.0) for key in self.current}
            self._set_at |= {key: at for key in changed if key not in newer}
        self.wake()

    def refresh(self) -> bool:
        """Take in what the application has changed in place. True if there was anything."""
        if (source := self._source) is None or _snapshot(source) in (None, self.current):
            return False
        self.publish(source)
        return True

    def tell_voice(self) -> None:
        """Not for every snapshot, since context cancels the filler that covers a slow handler."""
        self._for_voice = self.current
        self.wake()

    def message(self, title: str = "Current state") -> list[Json]:
        return [] if self.current is None else [text_message(_describe(title, self.current))]

    async def keep_sending(self, connected: Callable[[], Awaitable[Session]]) -> None:
        due, loop = asyncio.Event(), asyncio.get_running_loop()
        self.wake = lambda: loop.call_soon_threadsafe(due.set)
        due.set()
        try:
            with suppress(AvatarError):  # the call has ended
                while await due.wait():
                    due.clear()
                    await self.send(await connected())
                    await asyncio.sleep(_INTERVAL_S)
        finally:
            self.wake = lambda: None

    async def send(self, session: Session) -> None:
        """Whatever this session has not been told. Returns when Decisions has it."""
        async with self._sending:
            if session is not self._session:
                if self._items:
                    self._in_item = None
                self._session, self._items, self._in_voice = session, deque(), None
            try:
                if self._native and self.current != self._in_item:
                    await self._send_item(session)
                if self._for_voice is not None and self._for_voice != self._in_voice:
                    self._send_context(session, self._for_voice)
            except AvatarError as error:
                if not session.over.is_set():
                    log.warning("Live did not take the new state. %s", error)

    async def _send_item(self, session: Session) -> None:
        self._in_item, (item,) = self.current, self.message("Current state, replacing any earlier")
        self._items.append(None)
        event = {"type": "decision.item.create", "item": item}
        match await session.request(event, "decision.item.created"):
            case {"item": {"id": str(item_id)}}:
                self._items[-1] = item_id
        if len(self._items) > MAX_SNAPSHOTS and (oldest := self._items.popleft()):
            session.transport.send({"type": "decision.item.delete", "item_id": oldest})

    def _send_context(self, session: Session, state: Json) -> None:
        text, told = _describe("Current state", state), self._in_voice or {}
        if len(text.encode()) > MAX_CONTEXT_BYTES:
            text = _describe("Changed state", {k: v for k, v in state.items() if v != told.get(k)})
        session.transport.send(context_event("thinking", text))
        self._in_voice = state


def as_json(value: object) -> str:
    """Arrays and numpy's numbers become plain ones, and any other object its text."""

    def plain(other: Any) -> object:
        if isinstance(other, Mapping):
            return dict(other)
        return other.tolist() if hasattr(other, "tolist") else str(other)

    return to_json(value, fallback=plain, inf_nan_mode="null", bytes_mode="base64").decode()


def _snapshot(state: State) -> Json | None:
    """A deep copy. A fault here must not make an action that was done look failed."""
    try:
        return {**json.loads(as_json(state))}
    except (ValueError, TypeError) as error:
        log.warning("The state is left out, since it is not a mapping of JSON values: %s", error)
        return None


def _describe(title: str, state: Json) -> str:
    return f"{title}: {json.dumps(state, ensure_ascii=False)}"
