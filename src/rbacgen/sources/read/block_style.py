"""YAML in the block style that kubectl and Helm print, read a line at a time.

libyaml's events cost several times what this does. Only lines that can mean one thing are read here.
Any other entry goes to libyaml, and so does the whole document if anything is out of the ordinary.
"""

from __future__ import annotations

import re
from typing import Any

from rbacgen.errors import RbacgenError
from rbacgen.sources.read.yaml_events import BARE_LETTERS, Builder, LineMapping
from rbacgen.support.scalars import unquoted_value

_WORD = r"[A-Za-z0-9_/][-A-Za-z0-9_/.:@*=+]{0,250}(?<!:)"
_LINE = re.compile(rf"""( *)(- +)?(?:({_WORD}):(?: +|$))?(?:({_WORD})$|'([ -&(-~]*)'$|"([ !#-\[\]-~]*)"$)?""")
_KEY_START = re.compile(r"""[\w/'"]|\.:""")
_NO_CONTENT = re.compile(r" *(#[ -~]*)?")
# YAML takes these for indentation or for line breaks.
_ODD_SPACES = "\t\r\x85\u2028\u2029"
_MAX_LEVEL = 200
_OPEN, _OTHER = object(), object()
_Line = tuple[int, int, str | None, object]
"""Its level, the level of the mapping that its dash begins if any, its key and its value.

A mapping's level is twice its column. A list's is one more, as its dashes may stand right under their key.
"""


class _UnusualError(Exception):
    """The document is one for libyaml."""


class BlockReader:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._known: dict[str, _Line] = {}

    def read(self, text: str, first_line: int) -> LineMapping | None:
        """Just what the builder would give, or None."""
        if not text.endswith("\n") or any(each in text for each in _ODD_SPACES):
            return None
        lines = text.split("\n")[:-1]
        if lines[0] == "---":
            lines[0] = ""
        try:
            return self._mapping(lines, first_line)
        except (_UnusualError, RbacgenError):
            return None

    def _mapping(self, lines: list[str], first_line: int) -> LineMapping | None:  # noqa: C901  (one hot loop)
        known = self._known
        root: dict[str | None, Any] = {}
        outer: list[tuple[int, Any]] = []
        inner: Any = root
        inner_level, open_key, is_open = -1, None, True
        resume = last = 0
        for number, line in enumerate(lines, first_line):
            if number < resume:
                continue
            level, entry_level, key, value = known.get(line) or known.setdefault(line, _parsed(line))
            if level < 0:
                continue
            if level > inner_level and not is_open:
                # The last value goes on.
                if isinstance(inner, list):
                    inner.pop()
                else:
                    inner.popitem()
                resume = self._add_entry(inner, inner_level, lines, last, first_line, len(outer))
                if resume <= number:
                    raise _UnusualError
                continue
            if level > inner_level:
                outer.append((inner_level, inner))
                inner[open_key] = inner = [] if level & 1 else _begun(number)
                inner_level = level
            elif level < inner_level:
                while level < inner_level:
                    inner_level, inner = outer.pop()
                if level != inner_level:
                    raise _UnusualError
            if entry_level:
                outer.append((level, inner))
                inner.append(inner := _begun(number))
                inner_level = entry_level
            last, is_open = number, value is _OPEN
            if value is _OTHER:
                resume = self._add_entry(inner, inner_level, lines, number, first_line, len(outer))
            elif key is None:
                inner.append(value)
            elif key in inner:
                raise _UnusualError
            else:
                inner[key], inner.lines[key], open_key = None if is_open else value, number, key
        return root[None] if isinstance(root.get(None), LineMapping) else None

    def _add_entry(
        self, to: Any, level: int, lines: list[str], number: int, first_line: int, depth: int
    ) -> int:
        """Have libyaml read the entry that begins on a line. Returns the number of the line after it."""
        start, indent = number - first_line, " " * (level // 2)
        end = start + 1
        while end < len(lines) and not lines[end][: len(indent) + 1].strip(" "):
            end += 1
        text = "\n".join([indent + lines[start][len(indent) :], *lines[start + 1 : end], ""])
        if not (level & 1 or _KEY_START.match(text, len(indent))):
            raise _UnusualError
        entry, notes = self._builder.document(text, number, depth - 1)
        if notes or isinstance(entry, list) != isinstance(to, list) or not isinstance(entry, list | dict):
            raise _UnusualError
        if isinstance(entry, LineMapping):
            if any(key in to for key in entry):
                raise _UnusualError
            to.update(entry)
            to.lines.update(entry.lines)
        else:
            to.extend(entry)
        return end + first_line


def _begun(line: int) -> LineMapping:
    mapping = LineMapping()
    mapping.line, mapping.lines = line, {}
    return mapping


def _parsed(line: str) -> _Line:
    found = _LINE.match(line)
    assert found
    indent, dash, key, word, single, double = found.groups()
    level = 2 * len(indent)
    if not (key or dash) and _NO_CONTENT.fullmatch(line):
        return -1, 0, None, None
    is_text = key is not None and unquoted_value(key) is key
    entry_level = level + 2 * len(dash) if dash and is_text else 0
    level += bool(dash)
    if level > _MAX_LEVEL:
        raise _UnusualError
    if found.end() < len(line) or word in BARE_LETTERS or not (is_text or (dash and key is None)):
        return level, entry_level, None, _OTHER
    if word is not None:
        return level, entry_level, key, unquoted_value(word)
    quoted = double if single is None else single
    return level, entry_level, key, quoted if quoted is not None else _OPEN if key else _OTHER
