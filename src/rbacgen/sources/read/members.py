"""A members file: a CSV of `user,group`, as people and spreadsheets save it."""

from __future__ import annotations

import csv
import io
from pathlib import Path

from rbacgen.access.members import Members
from rbacgen.errors import Diagnostic, Location, RbacgenError
from rbacgen.support.disk import STDIN_NAME, decode_exactly, read_bytes, read_stream, stdin

_DELIMITERS = ",;\t|"
_HEADINGS = (("user", "users", "username", "member"), ("group", "groups", "groupname"))
_OTHER_HEADINGS = {*_HEADINGS[0][:1], *_HEADINGS[1], "email", "e-mail", "login", "name", "person", "team"}
_FORM = "Write the heading user,group and then one user and one group a line, as ann@example.com,devs."
_Row = tuple[int, list[str]]
_Columns = tuple[int, list[int]]


def load_members(path: str | Path) -> Members:
    """Read a CSV of `user,group`. `-` is stdin."""
    name = STDIN_NAME if path == "-" else str(path)
    data = read_stream(stdin(), name) if path == "-" else read_bytes(Path(path))
    return read_members(decode_exactly(data, name), name)


def read_members(text: str, file: str) -> Members:
    rows, (user, groups), width = _table(text, file)
    pairs: list[tuple[str, str]] = []
    faults = []
    for line, cells in rows:
        if _columns(cells) == (user, groups):
            continue
        named = [cell for at, cell in enumerate(cells) if at in groups and cell]
        if len(cells) <= user or not (cells[user] and named):
            faults.append(Diagnostic("this line lacks a user or a group", _FORM, Location(file, line)))
        elif len(cells) > width:
            remedy = "Give each group a line of its own, and put a name that holds a comma in quotes."
            message = f"this line has {len(cells)} cells, where {width} are expected"
            faults.append(Diagnostic(message, remedy, Location(file, line)))
        else:
            pairs += ((cells[user], group) for group in named)
    if faults:
        raise RbacgenError.of(faults)
    if not pairs:
        raise RbacgenError("it names no members", _FORM, Location(file))
    return Members(pairs)


def _table(text: str, file: str) -> tuple[list[_Row], _Columns, int]:
    """The rows below the heading, the columns of the user and the groups, and how many columns there are."""
    readings = [_rows(text, delimiter, file) for delimiter in _DELIMITERS]
    for rows in readings:
        for at, (_, cells) in enumerate(rows):
            if columns := _columns(cells):
                # Rows above a heading are a title, unless they look like data.
                above = [row for row in rows[:at] if len(row[1]) == len(cells) and all(row[1])]
                return [*above, *rows[at + 1 :]], columns, len(cells)
    rows = max(readings, key=lambda rows: sum(len(cells) == 2 for _, cells in rows))
    # Other headings may well stand in the other order.
    if rows and any(cell.casefold() in _OTHER_HEADINGS for cell in rows[0][1]):
        raise RbacgenError(
            "this line looks like a heading, but not user,group", _FORM, Location(file, rows[0][0])
        )
    return rows, (0, [1]), 2


def _rows(text: str, delimiter: str, file: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise RbacgenError(f"this is no CSV: {error}", _FORM, Location(file, reader.line_num)) from None
    for _, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
    return [(line, cells) for line, cells in rows if cells and not cells[0].startswith("#")]


def _columns(cells: list[str]) -> _Columns | None:
    words = ["".join(filter(str.isalpha, cell)).casefold() for cell in cells]
    user, group = ([at for at, word in enumerate(words) if word in names] for names in _HEADINGS)
    return (user[0], group) if user and group else None
