"""What every decider offers."""

from collections.abc import Iterable

from avatar.reactions.wire import Decision, read_event
from avatar.timeline import Event


class Decider:
    """Stands between a source and the engine. This one lets no reaction through."""

    def route(self, event: Event) -> Iterable[Event]:
        """What the engine should get now: the event itself, plus or minus decisions."""
        return () if isinstance(read_event(event.payload), Decision) else (event,)

    def ready(self) -> Iterable[Event]:
        """The decisions that came since the last call. It never blocks."""
        return ()

    def close(self) -> None:
        pass
