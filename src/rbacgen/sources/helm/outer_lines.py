"""The lines of a template that say what each of its documents is. They cost far less than all its lines."""

from __future__ import annotations

import re
from typing import Any

from rbacgen.errors import Location
from rbacgen.sources.helm.containers import Containers
from rbacgen.sources.helm.lines import Line, lines_of
from rbacgen.sources.helm.terms import Call, Choice, Opaque, Text, text_in, within

_DEEP = 5
"""Lines that are indented so far say nothing of what a document is, or of its name."""
_DEEP_LINES = re.compile(rf"(?:\n {{{_DEEP}}}.*)+")


def outer_lines(terms: Containers, value: Any, place: Location) -> list[Line]:
    return lines_of(terms, _outer(value, is_deep=False)[0], place)


def _outer(value: Any, is_deep: bool) -> tuple[Any, bool]:
    """With one deep line for any number of them, and whether it ends in such a line."""
    match value:
        case Text(pieces):
            kept = []
            for each, place in pieces:
                outer, is_deep = _outer(each, is_deep)
                kept.append((outer, place))
            return Text(tuple(kept)), is_deep
        case Choice(options):
            ways = [(when, *_outer(each, is_deep)) for when, each in options]
            return Choice(tuple((when, each) for when, each, _ in ways)), all(deep for *_, deep in ways)
        case Call("indent", (int(count), _)) if count >= _DEEP - 1:
            return " " * _DEEP + "x", True
        case str() if "\n" in value:
            text = _DEEP_LINES.sub("\n" + " " * _DEEP + "x", value)
            return text, text.rpartition("\n")[2].startswith(" " * _DEEP)
    is_word = is_deep and not any(isinstance(e, Opaque) or "\n" in text_in(e) for e in within(value))
    return ("", True) if is_word else (value, False)
