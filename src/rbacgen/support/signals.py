"""Lets Ctrl-C, SIGTERM and SIGHUP unwind the program, so that no child and no temporary folder is left."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_ENDING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_received: list[int] = []
_stops: list[Callable[[], None]] = []


@contextmanager
def unwinding() -> Iterator[None]:
    """Inside, each of them raises KeyboardInterrupt. Afterwards it has its usual effect.

    A signal that the host program handles or ignores is left to it.
    """
    before = {
        number: handler
        for number in (_ENDING if threading.current_thread() is threading.main_thread() else ())
        if (handler := signal.getsignal(number)) in (signal.SIG_DFL, signal.default_int_handler)
    }
    for number in before:
        signal.signal(number, _interrupt)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if before and _received and before.get(number := _received.pop()) == signal.SIG_DFL:
            signal.raise_signal(number)


@contextmanager
def on_signal(stop: Callable[[], None]) -> Iterator[None]:
    """For any thread: call `stop` if such a signal comes, or has come."""
    _stops.append(stop)
    try:
        if _received:
            stop()
        yield
    finally:
        _stops.remove(stop)


def _interrupt(number: int, frame: object) -> None:
    # A second signal must not break off the cleaning up.
    if not _received:
        _received.append(number)
        for stop in list(_stops):
            stop()
        raise KeyboardInterrupt
