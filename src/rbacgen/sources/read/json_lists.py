"""A `List` in JSON, as `kubectl get -o json` prints it, decoded an item at a time by msgspec."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import msgspec

from rbacgen.errors import RbacgenError
from rbacgen.sources.read import typed
from rbacgen.sources.read.documents import documents
from rbacgen.sources.read.kinds import is_one_page

Item = tuple[typed.AnyManifest | None, int, Sequence[int], msgspec.Raw]
"""Its manifest, unless it needs a closer look; its line; those of its rules or subjects; and its text."""

_ITEMS = re.compile(rb'"items"\s*:\s*\[\s*')
_ENTRIES = re.compile(rb'"(?:subjects|rules)"\s*:\s*\[\s*')
# A rule or a subject holds no further mapping.
_ENTRY = re.compile(rb'(?:null|\{(?:[^}"]++|"(?:[^"\\]++|\\.)*+")*+\})[\s,]*')
_BETWEEN = re.compile(rb"[\s,]*")
_ESCAPED_COLON = re.compile(rb"\\u003[aA]")


class _List(msgspec.Struct):
    kind: str
    items: list[msgspec.Raw]


def list_items(data: bytes) -> Iterator[Item] | None:
    """None if the text is anything but one plain `List`."""
    try:
        whole = msgspec.json.decode(data, type=_List)
        found = _ITEMS.search(data)
        if whole.kind != "List" or not found or (b"\\" in data and _ESCAPED_COLON.search(data)):
            return None
        starts, end = [], found.end()
        for item in whole.items:
            starts.append(start := _end(_BETWEEN, data, end))
            end = start + len(item)
        (rest,) = documents((data[: found.end()] + data[end:]).decode(), "")
    except (ValueError, RecursionError, msgspec.MsgspecError, RbacgenError):
        return None
    is_plain = not rest.notes and isinstance(rest.data, dict) and rest.data.get("items") == []
    return _items(data, starts, whole.items) if is_plain and not is_one_page(rest.data) else None


def _items(data: bytes, starts: list[int], items: list[msgspec.Raw]) -> Iterator[Item]:
    decode, encode = msgspec.json.Decoder(typed.AnyManifest).decode, msgspec.json.Encoder().encode
    count = data.count
    line, counted = 1, 0
    for start, text in zip(starts, items, strict=True):
        own_line = line = line + count(b"\n", counted, start)
        counted, end = start, start + len(text)
        try:
            manifest = decode(text)
        except (msgspec.MsgspecError, RecursionError):
            manifest = None
        # msgspec passes over a key that is given twice, and then a colon goes missing.
        if manifest is None or encode(manifest).count(b":") != count(b":", start, end):
            yield None, line, (), text
            continue
        lines: list[int] = []
        for _ in getattr(manifest, "subjects", None) or getattr(manifest, "rules", None) or ():
            position = _end(_ENTRY if lines else _ENTRIES, data, counted, end)
            line += count(b"\n", counted, position)
            counted = position
            lines.append(line)
        yield manifest, own_line, lines, text


def _end(pattern: re.Pattern[bytes], data: bytes, start: int, end: int = 1 << 62) -> int:
    found = pattern.search(data, start, end)
    return found.end() if found else start
