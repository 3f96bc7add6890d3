"""The signals that ask a program to stop: Ctrl-C, a kill, and a closed terminal."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_STOPS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


@contextmanager
def handling_stops(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    """Give them to `handler`, apart from those that the program or `nohup` has dealt with."""
    on_main = threading.current_thread() is threading.main_thread()
    previous = {n: signal.signal(n, handler) for n in _STOPS if on_main and _is_free(n)}
    try:
        yield
    finally:
        for number, before in previous.items():
            signal.signal(number, before)


def _is_free(number: int) -> bool:
    handler = signal.getsignal(number)
    if handler is signal.SIG_IGN:
        return number == signal.SIGINT  # a shell script starts each background job that way
    return handler in (signal.SIG_DFL, signal.default_int_handler)
