"""What every decider offers."""

from collections.abc import Iterable

from avatar.timeline import Event


class Decider:
    """Stands between a source and the engine. This one changes nothing."""

    def route(self, event: Event) -> Iterable[Event]:
        """What the engine should get now: the event itself, plus or minus decisions."""
        return (event,)

    def ready(self) -> Iterable[Event]:
        """The decisions that came since the last call. It never blocks."""
        return ()

    def close(self) -> None:
        pass


class NoDecider(Decider):
    """Keeps every reaction from the engine."""

    def route(self, event: Event) -> Iterable[Event]:
        is_reaction = event.payload.get("type") == "decision.event" and event.payload.get(
            "source_event_id"
        )
        return () if is_reaction else (event,)
