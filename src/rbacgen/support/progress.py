"""What long work is at. Anything may say so; only the command line shows it."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rbacgen.support.text import printable

if TYPE_CHECKING:
    from rich.live import Live

DELAY_SECONDS = 2.0
_INTERVAL_SECONDS = 0.13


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
_drawn: list[Live] = []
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
        if _drawn:
            _drawn.pop().stop()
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
    if _is_over.wait(DELAY_SECONDS):
        return
    # Only now, so that a short run does not pay for the import.
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    console, spinner = Console(stderr=True), Spinner("line")
    while not _is_over.wait(_INTERVAL_SECONDS):
        stage = next(iter(_stages[-1:]), "Starting")
        spinner.update(text=Text(printable(f"{time.monotonic() - start:.0f} s: {stage}")))
        with _terminal:
            if not (_drawn or _is_over.is_set()):
                _drawn.append(
                    Live(
                        spinner,
                        console=console,
                        transient=True,
                        auto_refresh=False,
                        redirect_stdout=False,
                        redirect_stderr=False,
                    )
                )
                _drawn[0].start()
            for line in _drawn:
                line.refresh()
