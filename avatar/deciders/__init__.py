"""Deciders choose the face's reactions to what is said."""

from typing import TYPE_CHECKING, Literal

from avatar.deciders.base import Decider, NoDecider

if TYPE_CHECKING:
    from avatar.vocabulary import Vocabulary

__all__ = ["Decider", "DeciderName", "open_decider"]

DeciderName = Literal["live", "local", "api", "both", "none"]


def open_decider(name: DeciderName, vocabulary: "Vocabulary", *, real_time: bool) -> Decider:
    """A decider for one conversation. In real time it never blocks; otherwise it is repeatable."""
    return NoDecider() if name == "none" else Decider()
