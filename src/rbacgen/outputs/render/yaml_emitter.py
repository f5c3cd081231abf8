"""Plain data through libyaml, which quotes and folds text as kubectl does."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain

import yaml
from yaml import events

from rbacgen.outputs.render.yaml_keys import sorted_keys
from rbacgen.support.scalars import unquoted_value

_Events = list[events.Event]
_MAP_START = events.MappingStartEvent(None, None, True, flow_style=False)
_MAP_END = events.MappingEndEvent()
_LIST_START = events.SequenceStartEvent(None, None, True, flow_style=False)
_LIST_END = events.SequenceEndEvent()
_DOCUMENT_START = events.DocumentStartEvent(explicit=False)
_DOCUMENT_END = events.DocumentEndEvent(explicit=False)
_WIDTH = 80

# Dates, base 60 and the rest are text to kubectl, but not to every reader of YAML.
_OTHER_READERS = yaml.resolver.Resolver.yaml_implicit_resolvers
_DATE = re.compile(r"[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([Tt ][0-9]{1,2}:[0-9]{1,2}:[0-9]{1,2}[-+:.Z0-9]*)?")
_BASE_60 = re.compile(r"[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?")
_NEEDS_ESCAPES = frozenset("\r\x85\u2028\u2029\ufeff")


def emit_documents(documents: Iterable[object]) -> str:
    return _emit(map(_document, documents))


def emit_scalar(text: str) -> str:
    event = events.ScalarEvent(None, None, (True, True), text, style='"' if "\n" in text else _style(text))
    # Inside a list, so that libyaml has no reason to mark the document's end.
    document = [_DOCUMENT_START, _LIST_START, event, _LIST_END, _DOCUMENT_END]
    return _emit([document], width=-1).removeprefix("- ").removesuffix("\n")


def _emit(parts: Iterable[_Events], width: int = _WIDTH) -> str:
    stream: Iterator[events.Event] = chain(
        [events.StreamStartEvent()], chain.from_iterable(parts), [events.StreamEndEvent()]
    )
    text: str = yaml.emit(stream, Dumper=yaml.CSafeDumper, width=width, allow_unicode=True)
    return text


def _document(data: object) -> _Events:
    return [*_events(data, [_DOCUMENT_START]), _DOCUMENT_END]


def _events(value: object, found: _Events) -> _Events:
    if isinstance(value, dict):
        found.append(_MAP_START)
        for key in sorted_keys(tuple(value)):
            found.append(_text(key))
            if type(each := value[key]) is str:
                found.append(_text(each))
            else:
                _events(each, found)
        found.append(_MAP_END)
    elif isinstance(value, str):
        found.append(_text(value))
    elif isinstance(value, list | tuple):
        found.append(_LIST_START)
        for each in value:
            _events(each, found)
        found.append(_LIST_END)
    else:
        word = "null" if value is None else str(value).lower()
        found.append(events.ScalarEvent(None, None, (True, False), word))
    return found


@lru_cache(maxsize=16_384)
def _text(text: str) -> events.Event:
    return events.ScalarEvent(None, None, (True, True), text, style=_style(text))


def _style(text: str) -> str | None:
    """None leaves it to libyaml, which quotes what would be a syntax error."""
    if not text.isprintable() or not text.isascii():
        if max(text) > "\uffff" or not _NEEDS_ESCAPES.isdisjoint(text):
            return '"'
        if "\n" in text:
            # kubectl cannot read a block that opens with a tab.
            return '"' if "\t" in text else "|"
    if not isinstance(unquoted_value(text), str):
        return '"'
    if text[0].isalpha() or text[0] in "!&*":
        return None
    patterns = (_DATE, _BASE_60, *(pattern for _, pattern in _OTHER_READERS.get(text[0], ())))
    return '"' if any(pattern.fullmatch(text) for pattern in patterns) else None
