"""Sources say what happens in a conversation, and when."""

from collections.abc import Iterable

from avatar.events import Decision, Event


class Source:
    """A conversation, handed over piece by piece. Open it with `with`."""

    duration: float | None = None  # as far as it is known beforehand; for progress alone
    ended_at: float | None = None  # set once the end is known

    def take(self, until: float) -> Iterable[Event]:
        """All that is known, starts before `until` and has not been taken. It may give more."""
        raise NotImplementedError

    def keep(self, decision: Decision) -> None:
        """Take a decision of the app's function, if the conversation is being recorded."""

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, *error: object) -> None:
        pass


class RealTimeSource(Source):
    """A source that runs by its own clock. `take` never blocks, and raises what ended it."""

    status: str = ""  # shown on the window: "reconnecting", "muted"

    def now(self) -> float:
        """The position of the sound being heard. It never goes back."""
        raise NotImplementedError

    def toggle_mute(self) -> None:
        """Mute or unmute the microphone, if there is one."""
