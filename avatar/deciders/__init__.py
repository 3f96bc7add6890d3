"""Deciders choose the face's reactions to what is said."""

from typing import TYPE_CHECKING, Literal, get_args

from avatar.errors import AvatarError

if TYPE_CHECKING:
    from avatar.realtime.decider import Decider
    from avatar.vocabulary import Vocabulary

DeciderName = Literal["live", "local", "api", "both", "none"]


def open_decider(name: DeciderName, vocabulary: "Vocabulary", *, real_time: bool) -> "Decider":
    """A decider for one conversation. In real time it never blocks; otherwise it is repeatable."""
    # Imported here, so that a command's help can list the names and load nothing.
    from avatar.deciders.live import LiveDecider
    from avatar.deciders.local import LocalDecider
    from avatar.realtime.decider import Decider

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
