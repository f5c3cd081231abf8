"""What a template computes: plain data where that is known, and otherwise one of these terms."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from rbacgen.errors import Location
from rbacgen.model.value_tests import OTHER, ValuePath
from rbacgen.sources.helm.logic import FALSE, TRUE, When, some


class Term:
    """Two are equal only if they are one."""


@dataclass(eq=False)
class Ref(Term):
    """One of the chart's values, whatever the user makes it."""

    path: ValuePath
    default: Any


@dataclass(eq=False)
class Flag(Term):
    when: When


@dataclass(eq=False)
class Choice(Term):
    options: tuple[tuple[When, Any], ...]
    """They exclude each other."""


@dataclass(eq=False)
class Call(Term):
    name: str
    arguments: tuple[Any, ...]


@dataclass(eq=False)
class Text(Term):
    pieces: tuple[tuple[Any, Location | None], ...]
    """What is printed in turn, and from where."""


class Verbatim(str):
    """A template's own text, each line of which has a place of its own."""

    __slots__ = ()


@dataclass(eq=False)
class Items(Term):
    entries: tuple[tuple[When, Any], ...]


@dataclass(eq=False)
class Spread(Term):
    """Among `Items`: all those of another list."""

    whole: Any


@dataclass(eq=False)
class Table(Term):
    entries: dict[str, tuple[When, Any]]
    under: Any = None
    """The map that has all other keys."""


@dataclass(eq=False)
class Opaque(Term):
    """What could not be worked out."""

    reason: str
    content: Any = None
    """What it was made from, for a digest."""


@dataclass(eq=False)
class Files(Term):
    files: dict[str, bytes]


@dataclass(eq=False)
class Box(Term):
    """A map that `set` and `merge` can change. Every other term stays as it is."""

    value: Any
    born: When = TRUE
    """Where it exists at all."""
    parent: Box | None = None
    children: dict[str, Any] = field(default_factory=dict)
    written: dict[str, When] = field(default_factory=dict)
    """For each key that was set or unset, when it is there."""
    is_changed: bool = False


def flag(when: When) -> Any:
    return True if when.valid() else Flag(when) if when.satisfiable() else False


def either(when: When, then: Any, otherwise: Any) -> Any:
    return then if when.valid() else choice([(when, then), (~when, otherwise)])


def choice(options: Iterable[tuple[When, Any]]) -> Any:
    merged: dict[object, tuple[When, Any]] = {}
    for outer, option in options:
        for inner, value in option.options if isinstance(option, Choice) else ((TRUE, option),):
            if (when := outer & inner).satisfiable():
                key = (type(value), value) if isinstance(value, str | int | float | None) else id(value)
                merged[key] = (merged[key][0] | when if key in merged else when, value)
    found = tuple(merged.values())
    if len(found) < 2:
        return found[0][1] if found else None
    if all(isinstance(value, bool | Flag) for _, value in found):
        return flag(some(w & (v.when if isinstance(v, Flag) else TRUE if v else FALSE) for w, v in found))
    if all(isinstance(value, list | Items) for _, value in found):
        return _one_list(found)
    return Choice(found)


def _one_list(options: tuple[tuple[When, Any], ...]) -> Items:
    """What they begin with stands once, so that appending under conditions does not multiply out."""
    lists = [entries_of(value) for _, value in options]
    shared = 0
    for first, *others in zip(*lists, strict=False):
        if not all(when == first[0] and value is first[1] for when, value in others):
            break
        shared += 1
    rests = ((when & w, v) for (when, _), each in zip(options, lists, strict=True) for w, v in each[shared:])
    return Items((*lists[0][:shared], *rests))


def entries_of(value: Any) -> tuple[tuple[When, Any], ...]:
    if isinstance(value, list):
        return tuple((TRUE, each) for each in value)
    return value.entries if isinstance(value, Items) else ((TRUE, Spread(value)),)


def items(entries: Iterable[tuple[When, Any]]) -> Any:
    found = tuple(entries)
    is_plain = all(when.valid() and not isinstance(value, Term) for when, value in found)
    return [value for _, value in found] if is_plain else Items(found)


def table(entries: dict[str, tuple[When, Any]], under: Any = None) -> Any:
    if isinstance(under, Term) or any(isinstance(v, Term) or not w.valid() for w, v in entries.values()):
        return Table(entries, under or None)
    return (under if isinstance(under, dict) else {}) | {key: value for key, (_, value) in entries.items()}


def parts_of(value: Any) -> Iterable[Any]:
    match value:
        case Call(_, arguments):
            return arguments
        case Choice(pairs) | Items(pairs):
            return [each for _, each in pairs]
        case Text(pieces):
            return [each for each, _ in pieces]
        case Table(entries, under):
            return [*(each for _, each in entries.values()), under]
        case Spread(inner) | Opaque(_, inner):
            return [inner]
    return value if isinstance(value, list | tuple) else ()


def within(value: Any) -> Iterator[Any]:
    """The value and all that it is made of, each once."""
    seen, pending = set(), [value]
    while pending:
        if id(each := pending.pop()) not in seen:
            seen.add(id(each))
            yield each
            pending += parts_of(each)


def text_in(part: Any) -> str:
    """The words that one part of a term may print, as the values are configured."""
    data = part.default if isinstance(part, Ref) else part
    if isinstance(data, dict | list):
        return "\n".join(map(text_in, data if isinstance(data, list) else (*data, *data.values())))
    return "\n".join(data.entries) if isinstance(data, Table) else data if isinstance(data, str) else ""


def paths_in(value: Any) -> frozenset[ValuePath]:
    return frozenset(each.path for each in within(value) if isinstance(each, Ref))


def expression(value: Any) -> str:
    """As an argument in a template, for a term with no conditions in it. A missing map gives nil."""
    match value:
        case Ref(path):
            text = ".Values"
            for at, key in enumerate(path):
                if isinstance(key, str) and key.isidentifier() and key.isascii():
                    text = f"({text}).{key}" if at else f"{text}.{key}"
                else:
                    text = f"(index {text} {'*' if key == OTHER else json.dumps(key)})"
            return text
        case Call("cluster", (name,)):
            return f".Capabilities.{name}"
        case Call(name, arguments):
            return f"({' '.join([name, *map(expression, arguments)])})"
        case list():
            return expression(Call("list", tuple(value)))
        case dict():
            return expression(Call("dict", tuple(each for pair in sorted(value.items()) for each in pair)))
        case Term():
            return type(value).__name__.lower()
    return "nil" if value is None else json.dumps(value, ensure_ascii=False)
