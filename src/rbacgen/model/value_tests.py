"""The tests that a chart makes on its values and its cluster: their names, and what they say of each other.

A name depends only on what is tested, so two charts, or two versions of one, agree on it.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Generic, NamedTuple, TypeVar

ValuePath = tuple[str | int, ...]
T = TypeVar("T")
OTHER = -1
"""In a path: the item of a list or a map that stands for any which is not named."""
STAND_IN = "your-"
"""How the word begins that stands for whatever a user gives a value."""
OF_THE_CLUSTER = ("api", "since", "upgrade", "unknown")

_KEY = r"[A-Za-z_][A-Za-z0-9_-]*"
STRING = r'"(?:[^"\\]|\\.)*"'
PATH = rf"{_KEY}(?:\.[A-Za-z0-9_-]+|\[\*\]|\[{STRING}\])*"


class Test(NamedTuple):
    """`Test(("mode",), "==", "cluster")`. With only a path, it asks whether that value is not empty."""

    path: ValuePath = ()
    operator: str = ""
    """`==`, `>` or `in`."""
    operand: Any = None
    function: str = ""
    """`len`, `kind` or `other` of the path, or one of `OF_THE_CLUSTER` with the operand as its argument."""

    def __str__(self) -> str:
        return self._spelt(self.operator)

    @property
    def negated(self) -> str:
        """Its opposite in words."""
        opposite = {"==": "!=", ">": "<=", "in": "not in"}.get(self.operator)
        return self._spelt(opposite) if opposite else f"~{self}"

    def _spelt(self, operator: str) -> str:
        operand = json.dumps(self.operand, ensure_ascii=False)
        if self.function in OF_THE_CLUSTER:
            argument = {"since": f"1.{operand}", "upgrade": ""}.get(self.function, operand)
            return f"{self.function}({argument})"
        subject = f"{self.function}({path_text(self.path)})" if self.function else path_text(self.path)
        if operator.endswith("in"):
            return f"{operand} {operator} {subject}"
        return f"{subject} {operator} {operand}" if operator else subject

    def passes(self, values: Any) -> bool:
        """For a test on a value, given all the values."""
        value = value_at(values, self.path)
        if self.function:
            length = len(value) if isinstance(value, str | list | dict) else 0
            value = {"len": length, "kind": kind_of(value)}.get(self.function)
        if self.operator == "in":
            return isinstance(value, list | dict) and any(same(each, self.operand) for each in value)
        if self.operator == ">":
            return bool(as_number(value) > self.operand)
        if self.operator and kind_of(self.operand) == "float64" and isinstance(value, str):
            value = as_number(value) or value
        return same(value, self.operand) if self.operator else bool(value)


def same(one: object, other: object) -> bool:
    """In Python, but not in Go, 1 is true."""
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def as_number(value: object) -> float:
    """As Sprig casts it."""
    try:
        return float(value) if isinstance(value, str | int | float) else 0
    except ValueError:
        return 0


def kind_of(value: object) -> str:
    """As `kindOf` names what a values file gives."""
    kinds = {bool: "bool", str: "string", list: "slice", dict: "map", type(None): "invalid"}
    return kinds.get(type(value), "float64")


def value_at(values: Any, path: ValuePath) -> Any:
    for key in path:
        if isinstance(values, list) and isinstance(key, int):
            values = values[key] if 0 <= key < len(values) else None
        else:
            values = values.get(key) if isinstance(values, dict) else None
    return values


def path_text(path: ValuePath) -> str:
    """As `rbac.create`, `items.0.name`, `items[*].name` or `labels["a/b"]`."""
    parts = (
        "[*]"
        if key == OTHER
        else f".{key}"
        if isinstance(key, int) or (re.fullmatch(_KEY, key) and (at or key != "Values"))
        else f"[{json.dumps(key, ensure_ascii=False)}]"
        for at, key in enumerate(path)
    )
    text = "".join(parts)
    return text[1:] if text.startswith(".") else f"Values{text}"


def parse_path(text: str) -> ValuePath:
    keys = re.findall(rf"\[\*\]|{STRING}|[\w-]+", text.removeprefix("Values."))
    keys = keys[keys[0] == "Values" and not text.startswith("Values.") :]
    return tuple(
        OTHER if key == "[*]" else json.loads(key) if key[0] == '"' else int(key) if key.isdigit() else key
        for key in keys
    )


def is_stand_in(word: str) -> bool:
    """Whether a word of a chart's object is made from one that stands for the user's own."""
    return STAND_IN in word


class Relatives(Generic[T]):
    """Tests, each with something of the caller's, that finds those on which another test bears."""

    def __init__(self) -> None:
        self._at: dict[ValuePath, list[tuple[Test, T]]] = defaultdict(list)
        self._below: dict[ValuePath, list[tuple[Test, T]]] = defaultdict(list)

    def add(self, test: Test, owner: T) -> None:
        self._at[test.path].append((test, owner))
        for size in range(1, len(test.path)):
            self._below[test.path[:size]].append((test, owner))

    def impossible(self, test: Test) -> Iterator[tuple[bool, T, bool]]:
        """An outcome of this test, and an outcome of an added one, that no values give together."""
        if test.function in OF_THE_CLUSTER and test.function != "since":
            return
        above = (test.path[:size] for size in range(min(1, len(test.path)), len(test.path) + 1))
        for group in (self._below.get(test.path, ()), *(self._at.get(path, ()) for path in above)):
            for other, owner in (each for each in group if not _are_of_two_keys(test, each[0])):
                yield from ((True, owner, not outcome) for outcome in _follows(test, other))
                yield from ((not outcome, owner, True) for outcome in _follows(other, test))
                if _is_absence(test, other) or _is_absence(other, test):
                    yield False, owner, False


def _are_of_two_keys(one: Test, other: Test) -> bool:
    """Most pairs are, and have no bearing on each other."""
    if other.operator != "in" or len(one.path) < len(other.path):
        return one.operator == "in" and len(one.path) < len(other.path) and _are_of_two_keys(other, one)
    if len(one.path) == len(other.path):
        return one.operator == "in"
    return bool(one.path[len(other.path)] not in (OTHER, other.operand))


def _follows(one: Test, other: Test) -> tuple[bool, ...]:
    """The outcome of `other` wherever `one` passes, if that is sure."""
    if one.function in OF_THE_CLUSTER or other.function in OF_THE_CLUSTER:
        return (True,) if one.function == other.function == "since" and one.operand > other.operand else ()
    size = len(other.path)
    if one.path[:size] != other.path or (one == other and same(one.operand, other.operand)):
        return ()
    if len(one.path) == size:
        return _of_one_value(one, other)
    key = one.path[size]
    if not _is_there(one):
        return ()
    if other.operator == "in":
        is_item = one.path[size:] == (OTHER,) and one.operator == "==" and not one.function
        is_named = (
            same(one.operand, other.operand) if is_item else isinstance(key, str) and key == other.operand
        )
        return (True,) if is_named else ()
    return _of_one_value(Test(other.path, "in"), other)


def _of_one_value(one: Test, other: Test) -> tuple[bool, ...]:
    if one.operator == "==" and not one.function:
        # `toString` and `int` see no difference between 1 and "1".
        if str(one.operand).lower() == str(other.operand).lower() and not same(one.operand, other.operand):
            is_cast = not (isinstance(one.operand, str) and isinstance(other.operand, str))
            return () if is_cast else (False,) * (other.operator == "==" and not other.function)
        if kind_of(one.operand) == "float64" and other.function and other.operand != "invalid":
            return ()
        return (other._replace(path=()).passes(one.operand),)
    if one.function == other.function and one.operator in ("==", ">") and other.operator in ("==", ">"):
        if one.operator == "==":
            return (bool(one.operand > other.operand),) if other.operator == ">" else (False,)
        return (True,) if other.operator == ">" and one.operand > other.operand else ()
    if one.function == "kind" and one.operand == "invalid":
        return (other._replace(path=()).passes(None),)
    is_collection = one.operator == "in" or one.function == "other"
    if other.function == "kind":
        return (False,) if is_collection and other.operand not in ("slice", "map") else ()
    is_plain = not (other.operator or other.function)
    return (True,) if is_plain and one.function != "kind" and _is_there(one) else ()


def _is_there(test: Test) -> bool:
    """Whether it passes only for a value that is not null."""
    return not test._replace(path=()).passes(None)


def _is_absence(null: Test, key: Test) -> bool:
    """A key that a map lacks gives null."""
    is_pair = null.function == "kind" and null.operand == "invalid" and key.operator == "in"
    return is_pair and null.path == (*key.path, key.operand)
