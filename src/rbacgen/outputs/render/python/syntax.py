"""The few kinds of Python expression that a policy needs, laid out as `ruff format` would leave them.

The formatter keeps any bracket open that ends in a comma, so one item a line is always safe.
Every tighter layout is used only where the width of the text is certain.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import Self

from rbacgen.support.text import printable

WIDTH = 88
_STEP = "    "
# ASCII and the Latin, Greek and Cyrillic letters: one column each in every version of Unicode.
_ONE_COLUMN = re.compile(r"[ -~\u00c0-\u024f\u0391-\u03c9\u0400-\u045f]*")


def _fits(line: str) -> bool:
    return len(line) <= WIDTH and bool(_ONE_COLUMN.fullmatch(line))


class Code:
    """An expression. This one cannot be broken across lines; the subclasses can."""

    def __init__(self, flat: str, parts: Sequence[Code] = ()) -> None:
        self.flat = flat
        self.parts = parts

    def with_parts(self, parts: Sequence[Code]) -> Self:
        """The same kind of expression around other parts."""
        changed = copy(self)
        changed.parts = parts
        changed.flat = changed._joined()
        return changed

    def _joined(self) -> str:
        return self.flat

    def lines(self, start: str, end: str = "") -> list[str]:
        """The lines from one that begins with `start` to one that ends with `end`."""
        line = start + self.flat + end
        if not self.parts or _fits(line):
            return [line]
        return self._broken(start, " " * (len(start) - len(start.lstrip())), end)

    def _broken(self, start: str, indent: str, end: str) -> list[str]:
        return [start + self.flat + end]

    def names(self) -> Iterator[str]:
        """The variables and imports that it refers to."""
        for part in self.parts:
            yield from part.names()


class Name(Code):
    """A variable, perhaps with an operator before it or an attribute after it."""

    def __init__(self, name: str, before: str = "", after: str = "") -> None:
        super().__init__(before + name + after)
        self._name = name

    def names(self) -> Iterator[str]:
        yield self._name


class Text(Code):
    """A string literal."""

    def __init__(self, text: str) -> None:
        quote = "'" if text.count('"') > text.count("'") else '"'
        super().__init__(quote + printable(text.replace("\\", "\\\\").replace(quote, "\\" + quote)) + quote)
        self.text = text


class Value(Code):
    """An expression in whose place a loop may have a variable, which `noun` would name."""

    def __init__(self, noun: str, inside: Code) -> None:
        super().__init__(inside.flat, [inside])
        self.noun = noun

    def _joined(self) -> str:
        return self.parts[0].flat

    def _broken(self, start: str, indent: str, end: str) -> list[str]:
        return self.parts[0].lines(start, end)


class Prefixed(Code):
    """`keyword=value`, or `"key": value`."""

    def __init__(self, prefix: str, value: Code) -> None:
        super().__init__(prefix + value.flat, [value])
        self._prefix = prefix

    def _joined(self) -> str:
        return self._prefix + self.parts[0].flat

    def _broken(self, start: str, indent: str, end: str) -> list[str]:
        return self.parts[0].lines(start + self._prefix, end)


class Bracketed(Code):
    """Items between brackets. `compact` lets the arguments of a call share a line of their own."""

    def __init__(self, opening: str, items: Iterable[Code], closing: str, compact: bool = False) -> None:
        self.parts = list(items)
        self.opening = opening
        self._closing = closing
        self._compact = compact
        self.flat = self._joined()

    def _joined(self) -> str:
        self._inside = ", ".join(part.flat for part in self.parts)
        return self.opening + self._inside + self._closing

    def _broken(self, start: str, indent: str, end: str) -> list[str]:
        inner = indent + _STEP
        if self._compact and _fits(inner + self._inside):
            body = [inner + self._inside]
        else:
            body = [line for part in self.parts for line in part.lines(inner, ",")]
        return [start + self.opening, *body, indent + self._closing + end]


class Call(Bracketed):
    """A call of a function, or of a `.method`. Keywords that are None are left out."""

    def __init__(
        self, function: str, *arguments: Code, compact: bool = False, **keywords: Code | None
    ) -> None:
        given = [Prefixed(f"{word}=", value) for word, value in keywords.items() if value is not None]
        super().__init__(f"{function}(", [*arguments, *given], ")", compact)
        self._function = function

    def names(self) -> Iterator[str]:
        yield self._function
        yield from super().names()


class Chain(Code):
    """A call, and the methods called on its result."""

    def __init__(self, *calls: Call) -> None:
        super().__init__("".join(call.flat for call in calls), calls)

    def _joined(self) -> str:
        return "".join(call.flat for call in self.parts)

    def _broken(self, start: str, indent: str, end: str) -> list[str]:
        first, last = self.parts[0], self.parts[-1]
        if len(self.parts) == 1:
            return first.lines(start, end)
        if len(self.parts) == 2 and isinstance(last, Call):
            *above, joint = first.lines(start, last.opening)
            return above + last.lines(joint.removesuffix(last.opening), end)
        if start != indent:
            # After `name = `, a chain with a call on each line needs parentheses.
            return Parenthesised(self).lines(start, end)
        return _stacked([(indent, call) for call in self.parts], end)


class Operation(Code):
    """Operands joined by one operator."""

    def __init__(self, operator: str, operands: Iterable[Code]) -> None:
        parts = [Parenthesised(each) if isinstance(each, Operation) else each for each in operands]
        super().__init__(f" {operator} ".join(part.flat for part in parts), parts)
        self._operator = operator

    def _joined(self) -> str:
        return f" {self._operator} ".join(part.flat for part in self.parts)

    def _broken(self, start: str, indent: str, end: str) -> list[str]:
        first, *rest = self.parts
        return _stacked([(start, first), *((f"{indent}{self._operator} ", part) for part in rest)], end)


class Parenthesised(Code):
    def __init__(self, inside: Code) -> None:
        super().__init__(f"({inside.flat})", [inside])

    def _joined(self) -> str:
        return f"({self.parts[0].flat})"

    def _broken(self, start: str, indent: str, end: str) -> list[str]:
        return [f"{start}(", *self.parts[0].lines(indent + _STEP), f"{indent}){end}"]


class Comprehension(Code):
    """`[element for variables in rows]`."""

    def __init__(self, element: Code, variables: Sequence[str], rows: Code) -> None:
        self._clause = f"for {', '.join(variables)} in "
        super().__init__(f"[{element.flat} {self._clause}{rows.flat}]", [element, rows])

    def _broken(self, start: str, indent: str, end: str) -> list[str]:
        (element, rows), inner = self.parts, indent + _STEP
        body = [inner + self.flat[1:-1]]
        if not _fits(body[0]):
            body = [*element.lines(inner), *rows.lines(inner + self._clause)]
        return [f"{start}[", *body, f"{indent}]{end}"]


def _stacked(rows: list[tuple[str, Code]], end: str) -> list[str]:
    *above, (last_start, last) = rows
    return [line for start, part in above for line in part.lines(start)] + last.lines(last_start, end)


def string(text: str) -> Code:
    """A literal on one line, with the unprintable escaped, in the quotes that need fewer escapes."""
    return Text(text)


def listed(items: Iterable[Code]) -> Code:
    return Bracketed("[", items, "]")


def strings(texts: Sequence[str]) -> Code | None:
    """A list of literals, or None for no texts, which leaves a keyword out."""
    return listed(map(string, texts)) if texts else None


def dictionary(pairs: Iterable[tuple[str, str]], *first: Code) -> Code:
    entries = [Prefixed(f"{string(key).flat}: ", Value("label", string(value))) for key, value in pairs]
    return Bracketed("{", [*first, *entries], "}")


def import_order(name: str) -> list[tuple[str, int, str]]:
    """How ruff's isort orders modules: without regard to case, and runs of digits as numbers."""
    return [
        ("0", 0 if piece[0] == "0" else len(piece), piece) if piece.isdigit() else (piece, 0, "")
        for piece in re.findall(r"[0-9]+|.", name.lower())
    ]


def import_lines(module: str, names: Iterable[str]) -> list[str]:
    """`from module import ...`: constants, then classes, then the rest."""

    def rank(name: str) -> int:
        return 0 if len(name) > 1 and name.isupper() else 1 if name[0].isupper() else 2

    ordered = sorted(names, key=lambda name: (rank(name), import_order(name)))
    line = f"from {module} import {', '.join(ordered)}"
    return (
        [line] if _fits(line) else [f"from {module} import (", *(f"{_STEP}{name}," for name in ordered), ")"]
    )
