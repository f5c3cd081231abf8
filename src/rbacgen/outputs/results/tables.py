"""Tables: one row a line, or a list where the terminal is too narrow for that."""

from __future__ import annotations

import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

from rbacgen.outputs.results.streams import use_colour
from rbacgen.support.text import printable


def table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], narrow: Iterable[str], piped: int = sys.maxsize
) -> str:
    """`narrow` says the same in lines that can be wrapped. Folded columns would be too thin.

    `piped` is the room where there is neither a terminal nor `COLUMNS`. By default rows stay whole, for grep.
    """
    cells = [list(headings), *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    if sum(widths) + 2 * (len(widths) - 1) > _room(piped):
        return wrapped(narrow, piped)
    lines = [
        "  ".join(c + " " * (w - _width(c)) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in cells
    ]
    return "\n".join([f"\x1b[1m{lines[0]}\x1b[0m" if use_colour() else lines[0], *lines[1:]])


def wrapped(lines: Iterable[str], piped: int = sys.maxsize) -> str:
    """Each line broken between words, with the rest indented. A name is never broken."""
    room = _room(piped)
    wrapper = textwrap.TextWrapper(
        room, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(line if len(line) <= room else wrapper.fill(line) for line in map(printable, lines))


def _width(cell: str) -> int:
    if cell.isascii():
        return len(cell)
    from rich.cells import cell_len

    return cell_len(cell)


def _room(piped: int) -> int:
    return shutil.get_terminal_size((piped, 0)).columns
