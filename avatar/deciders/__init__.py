"""Deciders choose the face's reactions to what is said."""

from typing import Literal, get_args

from avatar.deciders.base import Decider
from avatar.deciders.live import LiveDecider
from avatar.deciders.local import LocalDecider
from avatar.errors import AvatarError
from avatar.vocabulary import Vocabulary

__all__ = ["Decider", "DeciderName", "open_decider"]

DeciderName = Literal["live", "local", "api", "both", "none"]


def open_decider(name: DeciderName, vocabulary: Vocabulary, *, real_time: bool) -> Decider:
    """A decider for one conversation. In real time it never blocks; otherwise it is repeatable."""
    match name:
        case "none":
            return Decider()
        case "live" | "both":
            return LiveDecider(LocalDecider(real_time=real_time), local_leads=name == "both")
        case "local":
            return LocalDecider(real_time=real_time)
        case "api":
            from avatar.deciders.api import ApiDecider

            return ApiDecider(vocabulary, real_time=real_time)
    raise AvatarError(f"No decider is called {name!r}. Use {', '.join(get_args(DeciderName))}.")
