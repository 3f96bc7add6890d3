"""The triggers that ask Live for the face's reactions, and doing without them."""

import asyncio
import json
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from avatar.agents.gpt_live.errors import ServerError
from avatar.agents.gpt_live.session import Session
from avatar.agents.gpt_live.settings import Json
from avatar.engine.reactions.wire import DELTA_TYPES
from avatar.errors import AvatarError
from avatar.events import Direction, LiveEvent

log = logging.getLogger(__name__)

Questions = Mapping[Direction, Sequence[Json]]

_REPLAY_S = 0.1  # a sideband may begin with the session's configuration
_REPLY_S = 3.0


class Triggers:
    def __init__(self, questions: Questions, tell_face: Callable[[LiveEvent], None]) -> None:
        self.questions = dict(questions)
        self._tell_face = tell_face
        self._lent: object = None  # as the server gave them back

    def listed(self, changes: Questions | None = None) -> list[Json]:
        return [
            {
                "type": "decisions",
                "event_type": DELTA_TYPES[side],
                "decisions": {"questions": [*questions]},
            }
            for side, questions in {**self.questions, **(changes or {})}.items()
            if questions
        ]

    def give_up(self, refusal: ServerError) -> bool:
        """True if the triggers were the trouble, and the call can go on without them."""
        if not (self.listed() and refusal.about_triggers):
            return False
        self._do_without(str(refusal))
        return True

    async def offer(self, session: Session) -> None:
        """Add them to a session that runs elsewhere, unless it has triggers of its own."""
        if not self.listed():
            return
        await asyncio.sleep(_REPLAY_S)
        try:
            if session.config is None:
                await _update(session, {})  # changes nothing, and returns the configuration
            if not (present := _present(session)):
                self._lent = self.listed()  # should the call end before the reply
                await _update(session, {"triggers": self._lent})
                self._lent = _present(session) or self._lent
            elif '"expression"' not in json.dumps(present):
                self._do_without("The call's own triggers do not ask for an expression.")
        except AvatarError as error:
            if not session.over.is_set():
                self._do_without(str(error))

    async def withdraw(self, session: Session) -> None:
        """Left behind, they would go on costing the session's owner money. Any that the
        owner has set since are the owner's.
        """
        if self._lent and (_present(session) or self._lent) == self._lent:
            with suppress(AvatarError):
                await _update(session, {"triggers": []})

    def _do_without(self, reason: str) -> None:
        log.warning("Going on without Live's triggers. %s", reason)
        self.questions.clear()
        self._tell_face(LiveEvent({"type": "error", "error": {"code": "triggers_refused"}}))


def _present(session: Session) -> object:
    return (session.config or {}).get("triggers")


async def _update(session: Session, changes: Json) -> None:
    event = {"type": "session.update", "session": changes}
    await session.request(event, "session.updated", _REPLY_S)
