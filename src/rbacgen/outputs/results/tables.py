"""Tables: one row a line, or a list where a terminal is too narrow for that."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterable, Sequence

from rbacgen.outputs.results.streams import use_colour
from rbacgen.support.text import printable


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], narrow: Iterable[str]) -> str:
    """`narrow` says the same in lines that a terminal can wrap. Folded columns would be too thin."""
    cells = [list(headings), *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    if sum(widths) + 2 * len(widths) > _room():
        return "\n".join(map(printable, narrow))
    lines = [
        "  ".join(c + " " * (w - _width(c)) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in cells
    ]
    return "\n".join([f"\x1b[1m{lines[0]}\x1b[0m" if use_colour() else lines[0], *lines[1:]])


def _width(cell: str) -> int:
    if cell.isascii():
        return len(cell)
    from rich.cells import cell_len

    return cell_len(cell)


def _room() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
