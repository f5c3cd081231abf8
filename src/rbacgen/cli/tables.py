"""Tables that fold to a terminal's width, and stay one row a line in a pipe."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterable, Sequence

from rbacgen.cli.output import emit, use_colour
from rbacgen.text import printable


def emit_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.cells import cell_len

    cells = [list(headings), *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    if sys.stdout.isatty() and sum(widths) + 2 * len(widths) > shutil.get_terminal_size().columns:
        _emit_folded(cells)
        return
    lines = [
        "  ".join(c + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in cells
    ]
    emit("\n".join([f"\x1b[1m{lines[0]}\x1b[0m" if use_colour() else lines[0], *lines[1:]]))


def _emit_folded(cells: list[list[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(heading, overflow="fold") for heading in cells[0]), box=None, pad_edge=False)
    for row in cells[1:]:
        table.add_row(*map(Text, row))
    console = Console(color_system="standard" if use_colour() else None)
    with console.capture() as captured:
        console.print(table)
    emit(captured.get())
