"""The signals that ask a program to stop: Ctrl-C, Ctrl-\\, a kill, and a closed terminal."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_NAMES = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP")
_STOPS: list[signal.Signals] = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
_GRACE_S = 25.0  # for cleaning up, should the program be too stuck to do it

_cleanups: list[Callable[[], object]] = []
_deferred: list[int] = []  # signals that will end the process once the cleanups are done


@contextmanager
def handling_stops(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    """Give them to `handler`, apart from those that the program or `nohup` has dealt with."""
    previous = {n: signal.signal(n, handler) for n in _STOPS if _on_main() and _is_free(n)}
    try:
        yield
    finally:
        for number, before in previous.items():
            signal.signal(number, before)


@contextmanager
def deferring_stops(clean_up: Callable[[], object]) -> Iterator[None]:
    """A signal that would kill the process calls `clean_up`, and kills it after the block.

    Blocks may overlap. Signals that the program handles or ignores are left to it.
    """
    if not _on_main():
        yield
        return
    _cleanups.append(clean_up)
    _replace(signal.SIG_DFL, _defer)
    if _deferred:
        clean_up()
    try:
        yield
    finally:
        if clean_up in _cleanups:  # not after a fork
            _cleanups.remove(clean_up)
        if not _cleanups and _on_main():
            _replace(_defer, signal.SIG_DFL)
            if _deferred:
                _die(_deferred[0])


def _defer(number: int, frame: FrameType | None) -> None:
    if not _cleanups:
        _die(number)
    _deferred.append(number)
    timer = threading.Timer(_GRACE_S, os._exit, [128 + number])
    timer.daemon = True
    timer.start()
    for clean_up in _cleanups:
        clean_up()


def _die(number: int) -> None:
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # a container's first process survives the signal


def _replace(old: object, new: Callable[[int, FrameType | None], None] | signal.Handlers) -> None:
    for number in _STOPS:
        if signal.getsignal(number) is old:
            signal.signal(number, new)


def _on_main() -> bool:
    return threading.current_thread() is threading.main_thread()


def _is_free(number: signal.Signals) -> bool:
    handler = signal.getsignal(number)
    if handler is signal.SIG_IGN:  # a shell script starts each background job with these ignored
        return number.name in ("SIGINT", "SIGQUIT")
    return handler in (signal.SIG_DFL, signal.default_int_handler)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_cleanups.clear)
