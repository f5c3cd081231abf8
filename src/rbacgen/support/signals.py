"""Lets Ctrl-C, SIGTERM and SIGHUP unwind the program, so that no child and no temporary folder is left."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_WAKE_SECONDS = 0.1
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


def side_by_side(work: Callable[[_Item], _Result], items: Iterable[_Item], at_once: int) -> list[_Result]:
    """Does the work in other threads, and still answers a signal."""
    from concurrent.futures import ThreadPoolExecutor, wait

    with unwinding():
        pool = ThreadPoolExecutor(at_once)
        try:
            futures = [pool.submit(work, each) for each in items]
            for future in futures:
                # A signal may come to any thread, and Python handles it only once the main one wakes.
                while not wait([future], _WAKE_SECONDS).done:
                    pass
                future.result()
            return [each.result() for each in futures]
        finally:
            pool.shutdown(cancel_futures=True)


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
