"""Any YAML document as plain data that remembers its lines, read as kubectl reads it.

PyYAML's composer recurses in C, where deep nesting would crash it. This builds the data from events.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml
from yaml import events

from rbacgen.errors import Diagnostic, Location, RbacgenError
from rbacgen.support.scalars import unquoted_value

MAX_DEPTH = 200
MAX_ALIAS_CHARACTERS = 32 * 1024 * 1024

BARE_LETTERS = ("y", "Y", "n", "N")
"""Booleans to kubectl alone: other writers of YAML leave these strings unquoted."""

_TAG = "tag:yaml.org,2002:"
_CONTENT = re.compile(r"(?:^|\r)[ \t]*(?!\.\.\.\s)[^\s#]", re.MULTILINE)
_MERGE = object()
_MAPPING_END: type = events.MappingEndEvent
_SEQUENCE_END: type = events.SequenceEndEvent


class LimitError(RbacgenError):
    """The input is past one of the stated limits."""


class LineMapping(dict[str, Any]):
    """A mapping, with the line that it starts on and the line of each key."""

    __slots__ = ("line", "lines")
    line: int
    lines: dict[str, int]


class Document(NamedTuple):
    data: object
    notes: list[Diagnostic]


class _Anchor(NamedTuple):
    value: object
    characters: int
    height: int


def _too_deep(place: Location) -> LimitError:
    message = f"the nesting is deeper than the limit of {MAX_DEPTH} levels"
    return LimitError(message, "No manifest is that deep: check the file.", place)


def _repeated(key: str, mapping: LineMapping, place: Location) -> Diagnostic:
    message = f"{key} is given twice, and the one on line {mapping.lines[key]} is ignored, as by kubectl"
    if key == "items" and mapping[key] and "apiVersion" in mapping:
        return Diagnostic(
            message,
            "If two dumps were joined, put --- between them.",
            place,
            "",
            "ignored-document",
        )
    return Diagnostic(message, "", place, "", "repeated-kind" if key == "kind" else "repeated-key", "note")


def _syntax_remedy(lines: list[str]) -> str:
    """The fault is on the last line, or its cause on one of those before."""
    line, near = lines[-1], "\n".join(lines)
    if line.startswith("%"):
        return "Remove the line that begins with %: kubectl takes no YAML directive."
    if re.search(r"(^|[\s\[,])\*([\s,\]/.]|$)", line):
        return "A star needs quotes in YAML: '*'."
    if "\t" in line:
        return "Indent with spaces, not tabs."
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "Resolve the merge conflict."
    if line.startswith("```"):
        return "Remove the lines of Markdown's code fence."
    if "\u00a0" in near:
        return "Replace the no-break spaces here or just above with plain ones."
    if re.search(r"(?m)^\s*(//|/\*)", near):
        return "Remove the comment here or just above: JSON has none, and YAML's begin with #."
    return "Check the indentation, quotes and brackets here and just above."


class Builder:
    """Builds the documents of one file, which share the limit on aliases."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._unquoted: dict[str, object] = {}
        self._expanded = 0

    def document(self, text: str, line: int, depth: int = 0) -> Document:
        """The first document of the text, which begins on that line."""
        self._parser: Any = yaml.CSafeLoader(text)
        self._next = self._parser.get_event
        self._first_line, self._deepest = line, depth
        self._anchors: dict[str, _Anchor] = {}
        self._notes: list[Diagnostic] = []
        try:
            return Document(self._first(text, depth), self._notes)
        except yaml.MarkedYAMLError as error:
            at = line + (error.problem_mark.line if error.problem_mark else 0)
            before = text[: error.problem_mark.index] if error.problem_mark else ""
            if sum(map(before.count, "[{")) - sum(map(before.count, "]}")) > MAX_DEPTH:
                # Recent builds of libyaml look ahead, and meet their own limit before we meet ours.
                raise _too_deep(Location(self._file, at)) from None
            lines = text.split("\n")[: 1 if text.startswith("%") else at - line + 1]
            remedy = _syntax_remedy(lines[-3:])
            context = f" {error.context}" if error.context else ""
            message = f"this is not valid YAML or JSON: {error.problem}{context}"
            raise RbacgenError(message, remedy, Location(self._file, at)) from None
        except yaml.reader.ReaderError as error:
            place = Location(self._file, line + text.encode().count(b"\n", 0, error.position))
            remedy = "Remove the character, or save as UTF-8."
            raise RbacgenError(f"this is not text: {error.reason}", remedy, place) from None

    def _first(self, text: str, depth: int) -> object:
        self._next()
        if type(self._next()) is not events.DocumentStartEvent:
            return None
        data = self._node(self._next(), depth)
        end: Any = self._next()
        if end.explicit:
            has_more = bool(_CONTENT.search(text, end.end_mark.index))
            cause, remedy = "...", "Put a line of --- after it."
        else:
            try:
                has_more = type(self._next()) is not events.StreamEndEvent
            except yaml.parser.ParserError:
                message = "the document has ended, and kubectl would drop this in silence"
                remedy = "Put a line of --- before it, or correct its indentation."
                raise RbacgenError.of(
                    [Diagnostic(message, remedy, self._place(end), code="ignored-document")]
                ) from None
            cause, remedy = "a --- that no line feed precedes", "Save the file with LF or CRLF line ends."
        if has_more:
            message = f"what follows {cause} is ignored, as by kubectl"
            self._notes.append(Diagnostic(message, remedy, self._place(end), "", "ignored-document"))
        return data

    def _node(self, event: Any, depth: int) -> object:
        kind = type(event)
        if kind is events.AliasEvent:
            return self._alias(event, depth)
        if event.anchor is not None:
            return self._anchored(event, depth)
        if kind is events.ScalarEvent:
            return self._scalar(event)
        if depth >= self._deepest:
            self._reach(depth + 1, event)
        if kind is events.MappingStartEvent:
            return self._mapping(event, depth + 1)
        return self._sequence(depth + 1)

    def _sequence(self, depth: int) -> list[object]:
        items = []
        event: Any
        following, known = self._next, self._unquoted
        while (kind := type(event := following())) is not _SEQUENCE_END:
            if kind is events.ScalarEvent and event.implicit[0] and not event.anchor and event.value in known:
                items.append(known[event.value])
            else:
                items.append(self._node(event, depth))
        return items

    def _mapping(self, start: Any, depth: int) -> LineMapping:
        mapping = LineMapping()
        first_line, following, known = self._first_line, self._next, self._unquoted
        mapping.line = start.start_mark.line + first_line
        lines = mapping.lines = {}
        merged: set[str] | tuple[()] = ()
        event: Any
        while (kind := type(event := following())) is not _MAPPING_END:
            plain = kind is events.ScalarEvent and event.implicit[0] and not event.anchor
            key: Any = known.get(event.value) if plain else None
            if type(key) is not str or key == "<<":
                key = self._key(event, depth)
            value = self._node(following(), depth)
            if key is _MERGE:
                merged = {*merged, *self._merge(mapping, value, event)}
                continue
            line = event.start_mark.line + first_line
            if key in lines and key not in merged:
                self._notes.append(_repeated(key, mapping, Location(self._file, line)))
            mapping[key] = value
            lines[key] = line
        return mapping

    def _key(self, event: Any, depth: int) -> object:
        if type(event) is events.ScalarEvent and event.value == "<<" and event.implicit[0]:
            return _MERGE
        is_word = type(event) is events.ScalarEvent and event.implicit[0] and event.value in BARE_LETTERS
        key = unquoted_value(event.value) if is_word else self._node(event, depth)
        if key is None or isinstance(key, dict | list):
            raise self._fault("a key is not text", "Put it in quotes.", event)
        return key if isinstance(key, str) else str(key).lower()

    def _merge(self, mapping: LineMapping, value: object, event: Any) -> Iterator[str]:
        """In document order, so a `<<` overwrites the keys before it. Of several mappings the first wins."""
        for source in reversed(value) if isinstance(value, list) else [value]:
            if not isinstance(source, LineMapping):
                raise self._fault("<< takes a mapping or a list of mappings", "Write <<: *ANCHOR.", event)
            mapping.update(source)
            mapping.lines.update(source.lines)
            yield from source

    def _scalar(self, event: Any) -> object:
        text = event.value
        if event.implicit[0] and text in BARE_LETTERS:
            message = f"{text} is read as text, as most YAML writers mean it; kubectl would refuse it"
            self._notes.append(
                Diagnostic(message, f'Write "{text}".', self._place(event), "", "bare-letter", "note")
            )
        elif event.implicit[0]:
            if text not in self._unquoted:
                self._unquoted[text] = unquoted_value(text)
            return self._unquoted[text]
        if event.tag in (f"{_TAG}bool", f"{_TAG}int", f"{_TAG}float", f"{_TAG}null"):
            return unquoted_value(text)
        if event.tag == f"{_TAG}binary":
            try:
                return base64.b64decode(text).decode(errors="replace")
            except ValueError:
                raise self._fault("a !!binary value is not base64", "Write it as text.", event) from None
        return text

    def _anchored(self, event: Any, depth: int) -> object:
        name, event.anchor = event.anchor, None
        outer_deepest, self._deepest = self._deepest, depth
        before = self._expanded
        self._anchors.pop(name, None)
        value = self._node(event, depth)
        written = self._parser.peek_event().start_mark.index - event.start_mark.index
        self._anchors[name] = _Anchor(value, written + self._expanded - before, self._deepest - depth)
        self._deepest = max(outer_deepest, self._deepest)
        return value

    def _alias(self, event: Any, depth: int) -> object:
        anchor = self._anchors.get(event.anchor)
        if anchor is None:
            remedy = f"Quote it if it is text, or define &{event.anchor} earlier in this document."
            raise self._fault(f"*{event.anchor} refers to no finished anchor", remedy, event)
        self._expanded += anchor.characters
        if self._expanded > MAX_ALIAS_CHARACTERS:
            message = f"aliases expand past the limit of {MAX_ALIAS_CHARACTERS >> 20} MiB"
            raise LimitError(message, "Nest fewer aliases, or split the file.", self._place(event))
        self._reach(depth + anchor.height, event)
        return anchor.value

    def _reach(self, depth: int, event: Any) -> None:
        if depth > MAX_DEPTH:
            raise _too_deep(self._place(event))
        self._deepest = max(self._deepest, depth)

    def _place(self, event: Any) -> Location:
        return Location(self._file, event.start_mark.line + self._first_line)

    def _fault(self, message: str, remedy: str, event: Any) -> RbacgenError:
        return RbacgenError(message, remedy, self._place(event))
