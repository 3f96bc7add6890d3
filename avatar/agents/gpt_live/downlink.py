"""Live's sound and events, moved from the session's timeline to the channel's."""

from dataclasses import replace

from avatar.agents.channel import Channel
from avatar.agents.gpt_live.settings import Json
from avatar.agents.gpt_live.wire import read_event
from avatar.events import Decision, Direction, Samples, Transcript


class Downlink:
    def __init__(self, channel: Channel, *, attached: bool) -> None:
        self._channel, self._playout, self._attached = channel, channel.playout, attached
        self._prefix = ""

    def begin(self, serial: int) -> None:
        """A new session may use the last one's ids again, which would pass for repeats."""
        self._prefix = f"{serial}:" if serial else ""
        self._playout.restart(self._channel.now(), joined_late=self._attached)
        if not self._attached:
            self._channel.muted_by.discard("live")

    def sound(
        self, direction: Direction, samples: Samples, rate: int, position: float | None
    ) -> None:
        if direction == "output":
            self._channel.stream(samples, rate, position)
        else:  # a sideband reflects the user, muted or not
            self._channel.hear(samples, rate)

    def event(self, payload: Json) -> Transcript | None:
        """Pass an event on. Returns it, in the session's own times, if it is a transcript delta."""
        match payload["type"]:
            case "session.started":
                self._playout.origin = self._channel.now()
            case "session.input_audio.muted":
                self._channel.muted_by.add("live")
            case "session.input_audio.unmuted":
                self._channel.muted_by.discard("live")
        match event := read_event(payload, live=True):
            case Transcript():
                start, end = self._times(event)
                name = event.id and self._prefix + event.id
                self._channel.feed(replace(event, id=name, start=start, end=end))
                return event
            case Decision():
                event = replace(event, source_id=self._prefix + event.source_id)
        self._channel.feed(event)
        return None

    def _times(self, words: Transcript) -> tuple[float | None, float | None]:
        if words.start is None:
            return None, None
        now, start = self._channel.now(), words.start
        end = start if words.end is None else words.end
        if words.direction == "output":
            start, end = self._playout.stream_words(start, end, now)
        else:
            start, end = (min(now, self._playout.origin + t) for t in (start, end))
        return round(start, 3), round(end, 3)
