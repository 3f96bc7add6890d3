"""The triggers that ask Live for the face's reactions, their budget, and falling back from them."""

import asyncio
import json
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from avatar.agents.gpt_live.errors import ServerError
from avatar.agents.gpt_live.session import Session
from avatar.agents.gpt_live.settings import Json
from avatar.agents.gpt_live.wire import DELTA_TYPES
from avatar.errors import AvatarError
from avatar.events import Direction

log = logging.getLogger(__name__)

Questions = Mapping[Direction, Sequence[Json]]

_REPLAY_S = 0.1  # a sideband may begin with the session's configuration
_REPLY_S = 3.0


class Triggers:
    """`budget` is in tokens for each connected minute. `on_fall_back` is called when the call
    goes on without triggers. An `attached` call only ever removes triggers that it added.
    """

    def __init__(
        self,
        questions: Questions,
        budget: float,
        on_fall_back: Callable[[], object],
        *,
        attached: bool,
    ) -> None:
        self.over_budget = False
        self._questions = dict(questions)
        self._budget, self._on_fall_back, self._attached = budget, on_fall_back, attached
        self._tokens = 0
        self._added: object = None  # to a session that runs elsewhere, as the server gave them back

    def listed(self, changes: Questions | None = None) -> list[Json]:
        return [
            {
                "type": "decisions",
                "event_type": DELTA_TYPES[side],
                "decisions": {"questions": [*questions]},
            }
            for side, questions in {**self._questions, **(changes or {})}.items()
            if questions
        ]

    def changed(self, session: Session, changes: Questions) -> None:
        """Live has accepted `listed(changes)`."""
        self._questions.update(changes)
        self._added = _present(session) or self.listed()
        self.over_budget &= not self.listed()

    def spend(self, session: Session, tokens: int, connected_s: float) -> bool:
        """Count a result's tokens. True if that broke the budget, so that `remove` is due."""
        if not self._owned(session):
            return False
        self._tokens += tokens
        if self.over_budget or self._tokens <= self._budget * max(1.0, connected_s / 60):
            return False
        self.over_budget = True
        self._fall_back(
            f"They have used {self._tokens:,} tokens, over the budget of {self._budget:,.0f} "
            "a minute. Change it with --trigger-budget."
        )
        return True

    def give_up(self, error: ServerError) -> bool:
        """True if the triggers were the trouble, and the call can go on without them."""
        if not (self.listed() and error.about_triggers):
            return False
        self._fall_back(str(error))
        return True

    async def add(self, session: Session) -> None:
        """Add them to a session that runs elsewhere, unless it has triggers of its own."""
        if not (self.listed() or self._added):
            return
        await asyncio.sleep(_REPLAY_S)
        try:
            if session.config is None:
                await _update(session, {})  # changes nothing, and returns the configuration
            if not self.listed():  # the connection was lost while they were being removed
                await self.remove(session)
            elif not (present := _present(session)):
                self._added = self.listed()  # should the call end before the reply
                await _update(session, {"triggers": self._added})
                self._added = _present(session) or self._added
            elif present != self._added and '"expression"' not in json.dumps(present):
                self._fall_back("The call's own triggers do not ask for an expression.")
        except AvatarError as error:
            if self.listed() and not session.over.is_set():
                self._fall_back(str(error))

    async def remove(self, session: Session) -> bool:
        """False if they may still be there, and costing money."""
        with suppress(AvatarError):
            if self._owned(session):
                await _update(session, {"triggers": []})
                self._added = None
            return True
        return False

    def _owned(self, session: Session) -> bool:
        """Any that the session's owner has set since are the owner's."""
        added = self._added
        return not self._attached or bool(added and (_present(session) or added) == added)

    def _fall_back(self, reason: str) -> None:
        log.warning("Going on without Live's triggers, so the local decider takes over. %s", reason)
        self._questions.clear()
        self._on_fall_back()


def _present(session: Session) -> object:
    return (session.config or {}).get("triggers")


async def _update(session: Session, changes: Json) -> None:
    event = {"type": "session.update", "session": changes}
    await session.request(event, "session.updated", _REPLY_S)
