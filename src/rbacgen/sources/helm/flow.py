"""What an expression of a template may stand for, in any setting.

A value is a set of possibilities. Sets only grow, so whatever a template does read is among what is found.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rbacgen.support.disk import decode

ValuePath = tuple[str | int, ...]
Use = Literal["visit", "test", "boolean", "presence", "keys", "whole"]
"""A value is passed on, tested for truth, compared with a boolean, asked for, counted, or used in full."""
CONTEXT = "$"
"""Begins the path of what a template has put in `$` itself."""


class Read(NamedTuple):
    path: ValuePath
    use: Use


@dataclass(frozen=True, slots=True)
class At:
    """The chart's value at a path."""

    path: ValuePath


@dataclass(frozen=True, slots=True)
class Piece:
    """A string that holds this template text, which `tpl` would run."""

    text: str


@dataclass(frozen=True, slots=True)
class Constant:
    """`true`, `false`, `nil` or a number."""

    text: str


@dataclass(eq=False, slots=True)
class Collection:
    """A dictionary or a list that a template makes, or the `$` that Helm gives it."""

    entries: defaultdict[str | None, set[Possibility]] = field(default_factory=lambda: defaultdict(set))
    """Under None is what may be under any key."""
    copied: set[Possibility] = field(default_factory=set)
    """It has the entries of these too."""
    shared_at: ValuePath | None = None
    """For a chart's `$`, which its other templates see too: the path of that chart's values."""
    files: Mapping[str, bytes] | None = None


UNKNOWN = Constant("")
Possibility = At | Piece | Constant | Collection | Read | str
"""A `Read` among them says that the choice depends on that value."""
Value = frozenset[Possibility]
ANYTHING: Value = frozenset([UNKNOWN])
ANY_TEMPLATE: Value = frozenset([Piece("{{")])
"""Text that is made as the chart runs. It does not parse, so `tpl` of it is taken to read everything."""


def value_at(values: Any, path: Iterable[str | int]) -> Any:
    """None where there is none."""
    for key in path:
        if isinstance(values, dict):
            values = values.get(key)
        elif isinstance(values, list) and isinstance(key, int) and 0 <= key < len(values):
            values = values[key]
        else:
            return None
    return values


def children(value: Any) -> Iterable[tuple[str | int, Any]]:
    return value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()


def leaves(value: Any, path: ValuePath = ()) -> Iterator[tuple[ValuePath, Any]]:
    if not (isinstance(value, dict | list) and value):
        yield path, value
    for key, child in children(value):
        yield from leaves(child, (*path, key))


class Flow:
    """Operations on values, with a log of what they read."""

    def __init__(
        self, layers: Sequence[Mapping[str, Any]], stored: dict[ValuePath, set[Possibility]]
    ) -> None:
        """`layers` are the chart's values, and what each configured gate lays over them."""
        self._layers = layers
        self.stored = stored
        """What this template, and those before it, have put among the values."""
        self.log: list[Read] = []
        self.texts: set[str] = set()
        """Every string that may find its way into the output."""
        self.growth = 0
        self.grown: set[Possibility] = set()

    def given(self, path: ValuePath) -> list[Any]:
        return [value_at(layer, path) for layer in self._layers]

    def _stored_at(self, path: ValuePath) -> list[Possibility]:
        """At the path, above it or below it."""
        overlapping = (value for at, value in self.stored.items() if at[: len(path)] == path[: len(at)])
        return [each for value in overlapping for each in value]

    def add(self, target: set[Possibility], more: Iterable[Possibility]) -> None:
        if new := set(more) - target:
            target |= new
            self.growth += 1
            self.grown |= new

    def taken(self, possibilities: Iterable[Possibility]) -> Value:
        """Out of a variable or a collection, whose content depends on what was read to fill it."""
        found = frozenset(possibilities)
        reads = [each for each in found if isinstance(each, Read)]
        self.log += reads
        return found.difference(reads)

    def use(self, value: Value, use: Use) -> None:
        for each in self._with_copied(value):
            if isinstance(each, At):
                self.log.append(Read(each.path, use))

    def consume(self, *values: Iterable[Possibility]) -> Value:
        """The result of a function that may look at every part of its arguments."""
        result: set[Possibility] = {UNKNOWN}
        pending = [each for value in values for each in value]
        seen: set[Possibility] = set()
        while pending:
            if (each := pending.pop()) in seen:
                continue
            seen.add(each)
            if isinstance(each, At):
                self.log.append(Read(each.path, "whole"))
                for keys, leaf in (pair for given in self.given(each.path) for pair in leaves(given)):
                    pending += (key for key in keys if isinstance(key, str) and "{{" in key)
                    pending += [leaf] if isinstance(leaf, str) else []
                pending += self._stored_at(each.path)
            elif isinstance(each, Collection):
                pending += [*each.copied, *(inner for entry in each.entries.values() for inner in entry)]
            elif isinstance(each, Read):
                self.log.append(each)
            elif isinstance(each, Piece):
                result.add(each)
            elif isinstance(each, str):
                self.texts.add(each)
                result.update([Piece(each)] if "{{" in each else [])
        return frozenset(result)

    def strings(self, value: Value) -> set[str] | None:
        """All the strings that it may be. None if they are not known."""
        found: set[str] = set()
        for each in value:
            if isinstance(each, At) and self._stored_at(each.path):
                return None
            given = [x for x in self.given(each.path) if x is not None] if isinstance(each, At) else [each]
            texts = [x.text if isinstance(x, Constant) and x.text.isdigit() else x for x in given]
            if not texts or not all(isinstance(text, str) for text in texts):
                return None
            found.update(map(str, texts))
        return found

    def entry(self, value: Value, keys: Iterable[str] | None) -> Value:
        """What is under any of the keys, or for None under any key at all."""
        found: set[Possibility] = set()
        for each in self._with_copied(value):
            if isinstance(each, At):
                found.update(At((*each.path, key)) for key in self._keys_at(each.path, keys))
            elif isinstance(each, Collection) and each.files is not None:
                named = [each.files[key] for key in keys or () if key in each.files]
                found.update(map(decode, named or each.files.values()))
            elif isinstance(each, Collection):
                for key in list(each.entries) if keys is None else (*keys, None):
                    found |= each.entries.get(key, set())
                    if each.shared_at is not None and key is not None and key not in each.entries:
                        found.add(At((*each.shared_at, CONTEXT, key)))
            else:
                found.update([UNKNOWN, each] if isinstance(each, Piece) else [UNKNOWN])
        return self.taken(found)

    def dictionaries(self, possibilities: Iterable[Possibility]) -> Value:
        return frozenset(
            each
            for each in possibilities
            if isinstance(each, Collection)
            or (isinstance(each, At) and any(isinstance(given, dict) for given in self.given(each.path)))
        )

    def keys(self, value: Value) -> Value:
        found: set[Possibility] = set()
        for each in self._with_copied(value):
            if isinstance(each, At):
                found.update(map(str, self._keys_at(each.path, None)))
            elif isinstance(each, Collection):
                self.taken(inner for entry in each.entries.values() for inner in entry)
                found.update(UNKNOWN if key is None else key for key in each.entries)
            else:
                found.add(UNKNOWN)
        return frozenset(found)

    def _keys_at(self, path: ValuePath, wanted: Iterable[str] | None) -> Iterable[str | int]:
        given = self.given(path)
        if wanted is not None:
            is_list = any(isinstance(each, list) for each in given)
            return [int(key) if is_list and key.isdecimal() else key for key in wanted]
        self.log.append(Read(path, "keys"))
        return {key for each in given for key, _ in children(each)}

    def _with_copied(self, value: Value) -> set[Possibility]:
        found: set[Possibility] = set()
        pending = list(value)
        while pending:
            if (each := pending.pop()) not in found:
                found.add(each)
                if isinstance(each, Collection):
                    pending += self.taken(each.copied)
        return found
