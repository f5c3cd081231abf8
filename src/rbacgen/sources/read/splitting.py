"""Cut a file into documents where kubectl does, which is not always where a YAML parser would.

kubectl first tries a stream of JSON values. It cuts all else at each line that begins with `---`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from rbacgen.errors import Location, RbacgenError

_SPACE = re.compile(r"\s*")
_SEPARATOR = re.compile(r"\n---(.*)")
# Python counts U+001C to U+001F as spaces, and Go does not.
_AFTER_SEPARATOR = re.compile(r"[^\S\x1c-\x1f]*+(#|$)")
# Where JSON is not also YAML: escaped surrogates, and characters that YAML wants escaped.
_JSON_ONLY = re.compile(r"\\\\|(?:\\u[dD][89a-fA-F]\w\w)+|[\x7f-\x9f\u2028\u2029\ufffe\uffff]")


class Part(NamedTuple):
    """YAML text, of which only the first document counts."""

    line: int
    text: str


def split(text: str, file: str, line: int = 1) -> Iterator[Part]:
    if "\ufeff" in text:
        # Each of several files that were joined brings its own BOM.
        text = re.sub("(?m)^\ufeff", "", text)
    decoder = json.JSONDecoder(object_pairs_hook=lambda _: None)
    position = count = 0
    while (space := _SPACE.match(text, position)) and (start := space.end()) < len(text):
        try:
            end = decoder.raw_decode(text, start)[1] if text[start] in "{[" else 0
        except (ValueError, RecursionError):
            end = 0
        if not end and count < 2:
            yield from _yaml_parts(text[position:], file, line, after_json=bool(count))
            return
        line += text.count("\n", position, start)
        if not end:
            remedy = "Check its commas, quotes and brackets. To mix JSON with YAML, put --- between all."
            raise RbacgenError("this is not JSON, as the values before it are", remedy, Location(file, line))
        yield Part(line, _JSON_ONLY.sub(_as_yaml_escape, text[start:end]))
        line += text.count("\n", start, end)
        position, count = end, count + 1


def _yaml_parts(text: str, file: str, line: int, after_json: bool) -> Iterator[Part]:
    if after_json and (space := re.match(r"[^\S\n]*\n?", text)):
        text, line = text[space.end() :], line + space[0].count("\n")
    text = "\n" + text.replace("\r\n", "\n") + ("" if text.endswith("\n") else "\n")
    start = 1
    for found in _SEPARATOR.finditer(text):
        part = text[start : found.start() + 1]
        if not _AFTER_SEPARATOR.match(found[1]):
            message = "kubectl takes a line that begins with --- for a separator, and refuses what follows it"
            remedy = "Put that on the next line, or indent the line if it is text."
            raise RbacgenError(message, remedy, Location(file, line + part.count("\n")))
        # A separator with nothing before it stays in the document.
        if part:
            yield Part(line, part)
            start, line = found.end() + 1, line + part.count("\n") + 1
    yield Part(line, text[start:])


def _as_yaml_escape(found: re.Match[str]) -> str:
    characters = json.loads(f'"{found[0]}"')
    return "".join(
        "\\uFFFD" if "\ud800" <= each <= "\udfff" else f"\\U{ord(each):08X}" for each in characters
    )
