"""The rows of a log that was exported as CSV."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rbacgen.analyses.audit.logs.entries import WRAPPING_FIELDS
from rbacgen.analyses.audit.logs.rows import columns, plain_name

_TITLE_LINES = 10
_HEADING = re.compile(r"[\w@ ./\[\]()*-]{0,100}")


class Header(NamedTuple):
    names: list[str]
    delimiter: str
    line: int

    @property
    def is_of_requests(self) -> bool:
        """Whether each row must be a request. Otherwise it holds a line of some log."""
        return bool(columns(self.names) & {"verb", "method"})


def header_in(start: str) -> Header | None:
    """The header among a log's first lines, if it is a table. A title may stand above it."""
    for number, line in enumerate(start.split("\n", _TITLE_LINES)[:_TITLE_LINES], 1):
        if "{" in line or "orbidden" in line or "\0" in line or len(line) > csv.field_size_limit():
            return None
        delimiter = max(",;\t", key=line.count)
        names = _cells(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
        found = columns(names)
        is_table = len(found) > 1 and found & {"verb", "method"}
        is_log = set(map(plain_name, names)) & {*WRAPPING_FIELDS} and (len(names) > 1 or "@" in line)
        # A cloud's export has a column for every field of every entry, whatever it is called.
        if (is_table and len(found) > 2) or ((is_table or is_log) and all(map(_HEADING.fullmatch, names))):
            return Header(names, delimiter, number)
    return None


def csv_rows(lines: Iterable[str], header: Header, limit: int) -> Iterator[tuple[int, dict[str, str] | None]]:
    """Each row below the header, with its first line. None stands for one that does not fit the header."""
    csv.field_size_limit(max(limit, csv.field_size_limit()))
    below = (line for number, line in enumerate(lines, 1) if number > header.line)
    reader = csv.reader(below, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    width = len(header.names)
    while True:
        line = header.line + reader.line_num + 1
        try:
            cells = _cells(next(reader))
        except StopIteration:
            return
        except csv.Error:
            yield line, None
            continue
        if any(cells) and cells != header.names:
            fits = len(cells) >= width - (not header.names[-1]) and not any(cells[width:])
            yield line, dict(zip(header.names, cells, strict=False)) if fits else None


def _cells(cells: Iterable[str]) -> list[str]:
    return [cell.strip().lstrip("\ufeff") for cell in cells]
