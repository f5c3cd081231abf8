"""YAML as `kubectl get -o yaml` prints it, written by feeding events to libyaml."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cmp_to_key, lru_cache
from itertools import chain

import yaml
from yaml import events

from rbacgen.model.manifest import rule_manifest, to_manifest
from rbacgen.model.objects import Object, Role, Rule
from rbacgen.scalars import unquoted_value

_Events = list[events.Event]
_MAP_START = events.MappingStartEvent(None, None, True, flow_style=False)
_MAP_END = events.MappingEndEvent()
_LIST_START = events.SequenceStartEvent(None, None, True, flow_style=False)
_LIST_END = events.SequenceEndEvent()
_DOCUMENT_START = events.DocumentStartEvent(explicit=False)
_DOCUMENT_END = events.DocumentEndEvent(explicit=False)
_GAP = events.AliasEvent("gap")
_WIDTH = 80

# Dates, base 60 and the rest are text to kubectl, but not to every reader of YAML.
_OTHER_READERS = yaml.resolver.Resolver.yaml_implicit_resolvers
_DATE = re.compile(r"[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([Tt ][0-9]{1,2}:[0-9]{1,2}:[0-9]{1,2}[-+:.Z0-9]*)?")
_BASE_60 = re.compile(r"[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?")
_NEEDS_ESCAPES = frozenset("\r\x85\u2028\u2029\ufeff")


def to_yaml(data: object) -> str:
    """Any plain data, as one document."""
    return _emit([_document(data)])


def yaml_documents(objects: Iterable[Object]) -> str:
    listed = tuple(objects)
    return _with_rules(_emit(_document(_outline(item)) for item in listed), listed, in_list=False)


def yaml_list(objects: Iterable[Object]) -> str:
    """One `v1` `List`."""
    listed = tuple(objects)
    head = [_DOCUMENT_START, _MAP_START, *map(_text, ("apiVersion", "v1", "items")), _LIST_START]
    tail = [_LIST_END, *map(_text, ("kind", "List", "metadata")), _MAP_START, _MAP_END, _MAP_END]
    items = (_events(_outline(item), []) for item in listed)
    return _with_rules(_emit(chain([head], items, [tail, [_DOCUMENT_END]])), listed, in_list=True)


def scalar(text: str) -> str:
    """The text as a YAML string on one line."""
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


def _outline(item: Object) -> dict[str, object]:
    """The manifest, with a gap where `_with_rules` puts its rules."""
    manifest = to_manifest(item, with_rules=False)
    if isinstance(item, Role) and item.rules:
        manifest["rules"] = _GAP
    return manifest


def _with_rules(outlines: str, objects: Sequence[Object], *, in_list: bool) -> str:
    """Rules are most of the text, and most of them recur, so libyaml writes each distinct one once.

    It writes them at their final depth, on which folding depends. All text of the user's lies deeper than
    the two patterns that are split on, so it cannot be mistaken for them.
    """
    indent = "  " if in_list else ""
    numbers: dict[Rule, int] = {}
    roles = [
        [numbers.setdefault(rule, len(numbers)) for rule in item.rules]
        for item in objects
        if isinstance(item, Role) and item.rules
    ]
    # The last item keeps any mark of the document's end away from the last rule.
    distinct = {"rules": [*map(rule_manifest, numbers), None]}
    start = f"\n{indent}- "
    texts = to_yaml([distinct] if in_list else distinct).split(start)[1:]
    first, *rests = outlines.split(f"\n{indent}rules: *{_GAP.anchor}\n")
    parts = [first]
    for role, rest in zip(roles, rests, strict=True):
        parts += (f"\n{indent}rules:", start, start.join([texts[number] for number in role]), "\n", rest)
    return "".join(parts)


def _document(data: object) -> _Events:
    return [*_events(data, [_DOCUMENT_START]), _DOCUMENT_END]


def _events(value: object, found: _Events) -> _Events:
    if isinstance(value, dict):
        found.append(_MAP_START)
        for key, event in _sorted_keys(tuple(value)):
            found.append(event)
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
    elif value is _GAP:
        found.append(_GAP)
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


@lru_cache(maxsize=1024)
def _sorted_keys(keys: tuple[str, ...]) -> list[tuple[str, events.Event]]:
    return [(key, _text(key)) for key in sorted(sorted(keys), key=cmp_to_key(_compare_keys))]


def _compare_keys(left: str, right: str) -> int:
    """kubectl's order: at the first difference a letter comes last, and digits compare as numbers."""
    at = next((i for i, (a, b) in enumerate(zip(left, right, strict=False)) if a != b), None)
    if at is None:
        return len(left) - len(right)
    if left[at].isalpha() or right[at].isalpha():
        return -1 if (left[at].isalpha(), left[at]) < (right[at].isalpha(), right[at]) else 1
    # A zero that continues a number is no leading zero.
    continues = "0" in (left[at], right[at]) and _digits(left[:at][::-1]).strip("0") != ""

    def rank(key: str) -> tuple[int, int, str]:
        digits = _digits(key[at:])
        return int(("1" if continues else "0") + digits), len(digits), key[at]

    return -1 if rank(left) < rank(right) else 1


def _digits(text: str) -> str:
    return text[: len(text) - len(text.lstrip("0123456789"))]
