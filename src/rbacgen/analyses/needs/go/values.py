"""What an expression may hold: a set of things. A slice, a map or a channel is the set of its items."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal

Sort = Literal["unknown", "text", "symbol", "object", "function", "key"]
_DEEPEST = 4


class Thing(int):
    """Each is made once and numbered, so that sets of them are quick and their order is the same each time.

    A `symbol` is a library's constant or function. A `key` stands for a map's key, which is its `about`.
    """

    sort: Sort
    package: str
    name: str
    """Of a type or a symbol, or the text itself."""
    fields: Mapping[str, Value]
    """What is known of this very object, or what a function has captured."""
    about: Any
    bare: Thing
    """The same without fields: any object of the type."""
    depth: int

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<{self.sort} {self.package} {self.name} {dict(self.fields) or ''}>"


Value = frozenset[Thing]


def _made(number: int, sort: Sort, package: str, name: str, about: Any = None) -> Thing:
    thing = Thing(number)
    thing.sort, thing.package, thing.name, thing.about = sort, package, name, about
    thing.fields, thing.bare, thing.depth = {}, thing, 0
    return thing


SOMETHING = _made(0, "unknown", "", "")
NOTHING: Value = frozenset()
UNKNOWN: Value = frozenset([SOMETHING])
"""As a type, `any` or a function: it lets every object through."""
PLAIN: Value = frozenset([_made(1, "unknown", "", "plain")])
"""Only a type: one that holds nothing of interest."""
STRING: Value = frozenset([_made(2, "unknown", "", "string")])
"""Only a type."""
WATCHED: Value = frozenset([_made(3, "symbol", "", "the namespace of what is reconciled")])


class Things:
    def __init__(self) -> None:
        self._all: dict[tuple[Any, ...], Thing] = {}
        self._texts: dict[str, Value] = {}

    def of(self, sort: Sort, package: str = "", name: str = "", about: Any = None) -> Thing:
        key = (sort, package, name, about)
        if key not in self._all:
            self._all[key] = _made(len(self._all) + 4, sort, package, name, about)
        return self._all[key]

    def text(self, text: str) -> Value:
        if text not in self._texts:
            self._texts[text] = frozenset([self.of("text", "", text)])
        return self._texts[text]

    def having(self, thing: Thing, fields: Mapping[str, Value]) -> Thing:
        """With these fields too. What lies too deep is known by its type alone, so that recursion ends."""
        if not fields:
            return thing
        fields = {**thing.fields, **fields}
        depth = max((each.depth for value in fields.values() for each in value), default=0)
        if depth >= _DEEPEST:
            depth = _DEEPEST - 1
            fields = {k: frozenset(e.bare if e.depth > depth else e for e in v) for k, v in fields.items()}
        key = (thing.bare, frozenset(fields.items()))
        if key not in self._all:
            made = _made(len(self._all) + 4, thing.sort, thing.package, thing.name, thing.about)
            made.fields, made.bare, made.depth = fields, thing.bare, depth + 1
            self._all[key] = made
        return self._all[key]


def union(values: Iterable[Value]) -> Value:
    return NOTHING.union(*values)


def texts(value: Value) -> list[str] | None:
    """All that it may be, if each is a known string."""
    return sorted(each.name for each in value) if all(each.sort == "text" for each in value) else None
