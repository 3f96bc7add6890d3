"""When to reconnect. Every session costs at least 15 s, so the tries are limited."""

from avatar.agents.gpt_live.errors import ConnectionLost, ServerError
from avatar.errors import AvatarError

MAX_FAILURES = 8  # in a row, which takes half a minute
MAX_SHORT_SESSIONS = 60  # in a row
FIRST_WAIT_S, LONGEST_WAIT_S = 0.25, 8.0
SHORT_WAIT_S = 0.02  # for each short session in a row

_SHORT_S = 10.0


class Backoff:
    """Each method returns the seconds to wait, or raises to give up."""

    def __init__(self) -> None:
        self._failures = self._short_sessions = 0

    def after_session(self, age_s: float) -> float:
        self._failures = 0
        self._short_sessions = self._short_sessions + 1 if age_s < _SHORT_S else 0
        if self._short_sessions > MAX_SHORT_SESSIONS:
            raise AvatarError(
                f"The connection to Live dropped {MAX_SHORT_SESSIONS} times in a row. "
                "Check the network."
            )
        return SHORT_WAIT_S * self._short_sessions

    def after_failure(self, error: ConnectionLost | ServerError) -> float:
        self._failures += 1
        if isinstance(error, ServerError) and not error.is_transient:
            raise error
        if self._failures > MAX_FAILURES:
            raise AvatarError(f"Gave up reconnecting after {self._failures} tries. {error}")
        return min(LONGEST_WAIT_S, FIRST_WAIT_S * 2.0 ** (self._failures - 1))
