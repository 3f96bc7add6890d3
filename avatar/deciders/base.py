"""What every decider offers."""

from collections.abc import Iterable

from avatar.engine.reactions.wire import Decision, read_event
from avatar.events import LiveEvent


class Decider:
    """Stands between a source and the engine. This one lets no reaction through."""

    def route(self, event: LiveEvent) -> Iterable[LiveEvent]:
        """What the engine should get now: the event itself, plus or minus decisions."""
        return () if isinstance(read_event(event.payload), Decision) else (event,)

    def ready(self) -> Iterable[LiveEvent]:
        """The decisions that came since the last call. It never blocks."""
        return ()

    def close(self) -> None:
        pass
