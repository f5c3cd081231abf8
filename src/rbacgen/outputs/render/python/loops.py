"""Expressions that differ only in their values, as one expression and a table."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from os.path import commonprefix
from typing import NamedTuple

from rbacgen.outputs.render.python.syntax import Bracketed, Code, Text, Value, string

_MOST_VARIABLES = 3
# Such text stands for itself in an f-string.
_PLAIN = re.compile(r"[\w.:/@-]*", re.ASCII)
_WHOLE_WORDS = re.compile(r"(?s).*[^A-Za-z0-9]|")


class Loop(NamedTuple):
    element: Code
    variables: list[str]
    rows: list[Code]


class _Column(NamedTuple):
    noun: str
    cells: Sequence[Code]

    @property
    def texts(self) -> list[str] | None:
        texts = [each.text for each in self.cells if isinstance(each, Text)]
        return texts if len(texts) == len(self.cells) else None


def shape(code: Code) -> Hashable:
    """Equal for expressions that differ only in their values."""
    if isinstance(code, Value):
        return code.noun
    return (_frame(code), *map(shape, code.parts)) if code.parts else (code.flat,)


def as_loop(codes: Sequence[Code]) -> Loop | None:
    """For expressions of one shape. None if too much varies for a table to be read."""
    columns: list[_Column] = []
    _merged(codes, columns, None)
    taken = {name for code in codes for name in code.names()}
    variables: dict[str, Sequence[Code]] = {}
    stems: dict[str, list[str]] = {}
    uses: dict[int, Code] = {}
    # The shortest go first, since the others are often made from them.
    for at, column in sorted(enumerate(columns), key=lambda each: _stem_length(each[1])):
        texts, flats = column.texts, [each.flat for each in column.cells]
        known = (name for name, cells in variables.items() if [each.flat for each in cells] == flats)
        made = (_made_from(texts, name, stem) for name, stem in stems.items() if texts)
        if use := next(map(Code, known), None) or next(filter(None, made), None):
            uses[at] = use
            continue
        free = (name for name in (column.noun, f"other_{column.noun}") if name not in {*taken, *variables})
        if len(variables) == _MOST_VARIABLES or not (name := next(free, "")):
            return None
        variables[name], uses[at] = column.cells, Code(name)
        if texts:
            before, stems[name], after = _split(texts)
            variables[name], uses[at] = list(map(string, stems[name])), _formatted(before, name, after)
    if not variables:
        return None
    order = sorted(variables, key=lambda name: name != "name")
    rows = zip(*map(variables.__getitem__, order), strict=True)
    element = _merged(codes, [], [uses[at] for at in range(len(columns))])
    return Loop(element, order, [Bracketed("(", row, ")") if len(row) > 1 else row[0] for row in rows])


def _frame(code: Code) -> str:
    return code.with_parts([Code("\0")] * len(code.parts)).flat


def _merged(codes: Sequence[Code], columns: list[_Column], uses: Sequence[Code] | None) -> Code:
    """Adds a column for each value that varies, and puts its use in its place."""
    first = codes[0]
    if all(each.flat == first.flat for each in codes):
        return first
    if isinstance(first, Value):
        inside = [each.parts[0] for each in codes]
        if len(set(map(shape, inside))) > 1:
            columns.append(_Column(first.noun, inside))
            return uses[len(columns) - 1] if uses else first
    return first.with_parts(
        [_merged(parts, columns, uses) for parts in zip(*(each.parts for each in codes), strict=True)]
    )


def _split(texts: Sequence[str]) -> tuple[str, list[str], str]:
    """The words that all begin with, what is left of each, and the words that all end with."""

    def shared_start(some: Sequence[str]) -> str:
        words = _WHOLE_WORDS.match(commonprefix([each[:-1] for each in some]))  # noqa: RUF071
        return words[0] if words and _PLAIN.fullmatch(words[0]) else ""

    before = shared_start(texts)
    after = shared_start([each.removeprefix(before)[::-1] for each in texts])[::-1]
    return before, [each.removeprefix(before).removesuffix(after) for each in texts], after


def _stem_length(column: _Column) -> int:
    return sum(map(len, _split(texts)[1])) if (texts := column.texts) else 0


def _made_from(texts: Sequence[str], variable: str, stems: Sequence[str]) -> Code | None:
    for found in re.finditer(f"(?={re.escape(stems[0])})", texts[0]):
        before, after = texts[0][: found.start()], texts[0][found.start() + len(stems[0]) :]
        is_plain = _PLAIN.fullmatch(before + after)
        if is_plain and all(text == before + stem + after for text, stem in zip(texts, stems, strict=True)):
            return _formatted(before, variable, after)
    return None


def _formatted(before: str, variable: str, after: str) -> Code:
    return Code(f'f"{before}{{{variable}}}{after}"' if before or after else variable)
