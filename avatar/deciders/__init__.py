"""Deciders choose the face's reactions to what is said."""

from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from avatar.errors import AvatarError

if TYPE_CHECKING:
    from avatar.events import Direction
    from avatar.realtime.decider import Decider
    from avatar.vocabulary import Vocabulary


class Speech(NamedTuple):
    """What an app's decider function is asked about."""

    direction: "Direction"
    text: str  # the sentence being said, as far as it is known
    finished: bool  # whether that is all of it
    before: str  # the same side's sentence before it, in this turn
    reply_to: str  # what the other side said last


DeciderName = Literal["live", "local", "api", "both", "none"]
Choices = str | Mapping[str, str | None] | None  # an expression, or a choice for each question
DeciderFunction = Callable[[Speech], Choices | Awaitable[Choices]]


def open_decider(
    decider: str | DeciderFunction, vocabulary: "Vocabulary", *, real_time: bool
) -> "Decider":
    """A decider for one conversation. In real time it never blocks; otherwise it is repeatable."""
    # Imported here, so that a command's help can list the names and load nothing.
    from avatar.deciders.live import LiveDecider
    from avatar.deciders.local import LocalDecider
    from avatar.realtime.decider import APP, Decider, RecordedDecider

    match decider:
        case "none":
            return Decider()
        case "live" | "both":
            return LiveDecider(LocalDecider(real_time=real_time), local_leads=decider == "both")
        case "local":
            return LocalDecider(real_time=real_time)
        case "api":
            from avatar.deciders.api import ApiDecider

            return ApiDecider(vocabulary, real_time=real_time)
    if callable(decider):
        from avatar.deciders.app import AppDecider

        return AppDecider(decider, vocabulary, real_time=real_time)
    if decider == APP:
        return RecordedDecider()
    names = ", ".join(get_args(DeciderName))
    raise AvatarError(f"No decider is called {decider!r}. Use {names}, or a function.")
