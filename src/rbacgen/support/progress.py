"""What long work is at. Anything may say so; only the command line shows it."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rbacgen.support.text import printable

DELAY_SECONDS = 2.0
_INTERVAL_SECONDS = 0.25


@dataclass(eq=False)
class _Stage:
    words: str
    total: int
    done: int = 0

    def advance(self, amount: int) -> None:
        self.done += amount

    def __str__(self) -> str:
        return f"{self.words}, {min(self.done / self.total, 1):.0%}" if self.total else self.words


_stages: list[_Stage] = []
_terminal = threading.RLock()
_is_drawn = threading.Event()
_is_over = threading.Event()


@contextmanager
def working(words: str, total: int = 0) -> Iterator[Callable[[int], None]]:
    """Name a stage of the work. What it yields takes how much more of `total` is done."""
    stage = _Stage(words, total)
    _stages.append(stage)
    try:
        yield stage.advance
    finally:
        _stages.remove(stage)


@contextmanager
def hidden(for_good: bool = False) -> Iterator[None]:
    """Leave the terminal to a message, a prompt or a result."""
    with _terminal:
        if for_good:
            _is_over.set()
        if _is_drawn.is_set():
            _is_drawn.clear()
            _write("")
        yield


@contextmanager
def shown() -> Iterator[None]:
    """Keep a line on stderr up to date, if that is a terminal and the work takes long."""
    if sys.stderr is not None and sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        _is_over.clear()
        threading.Thread(target=_draw, args=(time.monotonic(),), daemon=True).start()
    try:
        yield
    finally:
        with hidden(for_good=True):
            pass


def _draw(start: float) -> None:
    pause = DELAY_SECONDS
    while not _is_over.wait(pause):
        pause = _INTERVAL_SECONDS
        with _terminal:
            if not _is_over.is_set():
                stage = next(iter(_stages[-1:]), "Starting")
                _is_drawn.set()
                _write(printable(f"{time.monotonic() - start:.0f} s: {stage}"))


def _write(line: str) -> None:
    # A line that wraps could not be erased.
    width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
    sys.stderr.write(f"\r{line[: width - 1]}\x1b[K")
    sys.stderr.flush()
