"""What a conversation needs of a decider."""

from collections.abc import Iterable

from avatar.events import Decision, Message

APP = "app"  # what channels and recordings call an app's own function


class Decider:
    """Stands between a source and the engine. This one lets no decision through."""

    def route(self, event: Message) -> Iterable[Message]:
        """What the engine should get now: the event itself, plus or minus decisions."""
        return () if isinstance(event, Decision) else (event,)

    def ready(self, now: float) -> Iterable[Decision]:
        """The decisions that came since the last call. In real time it never blocks."""
        return ()

    def close(self) -> None:
        pass


class RecordedDecider(Decider):
    """Replays what an app's function decided, without the function."""

    def route(self, event: Message) -> Iterable[Message]:
        return (event,) if isinstance(event, Decision) and event.by_app else super().route(event)


def decider_name(decider: object) -> str:
    return APP if callable(decider) else str(decider)
