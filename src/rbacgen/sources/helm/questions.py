"""When a test on a term passes. One that cannot be interpreted is an unknown, which may go either way."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

from rbacgen.model.value_tests import Test, same
from rbacgen.sources.helm.cases import Cases, applied
from rbacgen.sources.helm.logic import FALSE, TRUE, When, some, truth
from rbacgen.sources.helm.sprig import TYPES, kind, printed
from rbacgen.sources.helm.terms import (
    Box,
    Call,
    Choice,
    Files,
    Flag,
    Items,
    Opaque,
    Ref,
    Spread,
    Table,
    Term,
    Text,
    within,
)
from rbacgen.sources.helm.values import Values
from rbacgen.support.scalars import unquoted_value

MERGES = ("merge", "mergeOverwrite")
REORDERING = ("uniq", "sortAlpha", "reverse", "toStrings")
_CASTS = ("int", "int64", "float64", "atoi")
_EMPTY_IF_EMPTY = ("lower", "upper", "title", "b64enc", "len", "keys", "values", *REORDERING)
_NEVER_EMPTY = (
    "toYaml",
    "toJson",
    "sha256sum",
    "standIn",
    "kindOf",
    "typeOf",
    "cluster",
    "splitList",
    "split",
)
_GIVING = {
    "string": (*_NEVER_EMPTY[:-2], "concatenated", "printf", "print", "quote", "toString", "trunc", "trim"),
    "slice": (*REORDERING, "compact", "without", "splitList", "keys", "values"),
    "map": (*MERGES, "omit", "split", "lookup"),
}
_BOOLEANS = ("true", "false")
_LAST_MINOR = 50
_MOST_NODES = 2000


class Questions(Cases):
    def __init__(self, values: Values) -> None:
        super().__init__(values)
        self._truths: dict[Term, When] = {}
        self._releases: dict[str, When] = {}

    def truthy(self, value: Any) -> When:
        if not isinstance(value, Term):
            return truth(value)
        if value not in self._truths:
            self._truths[value] = self._truthy(value)
        return self._truths[value]

    def _truthy(self, value: Term) -> When:
        match value:
            case Flag(when):
                return when
            case Ref():
                return self.values.truthy(value)
            case Choice(options):
                return some(when & self.truthy(each) for when, each in options)
            case Text(pieces):
                return self._any(value, (self._prints(each) for each, _ in pieces))
            case Items(entries):
                return self._any(
                    value, (w & (self.truthy(e.whole) if isinstance(e, Spread) else TRUE) for w, e in entries)
                )
            case Table(entries, under):
                own = some(when for when, _ in entries.values())
                return own if under is None or own.valid() else own | self._has_more(under, entries)
            case Files(files):
                return truth(files)
        return self._truthy_call(value)

    def _truthy_call(self, value: Term) -> When:
        match value:
            case Call(name, arguments) if name in MERGES or name in _EMPTY_IF_EMPTY:
                return some(map(self.truthy, arguments))
            case Call(name, arguments) if name in _NEVER_EMPTY or (name == "indent" and arguments[0]):
                return TRUE
            case Call("parsed", (inner, *refs)) if isinstance(inner, Term) or not any(map(_is_filled, refs)):
                return self.truthy(inner)
            case Call("trunc", (int(count), inner)) if count:
                return self.truthy(inner)
            case Call("concatenated", parts):
                return some(map(self._prints, parts))
            case Call("toString", (inner,)):
                return self._prints(inner)
            case Call(name, (Ref(),)) if name in _CASTS:
                return ~self.equal(value, 0)
        return self._decided(value, self._truthy_leaf)

    def _any(self, whole: Term, parts: Iterable[When]) -> When:
        """Whether any part is there. Where that is too intricate, it is an unknown."""
        found = FALSE
        for each in parts:
            if (found := found | each).valid():
                break
            if found.node_count() > _MOST_NODES:
                return self.unknown(whole)
        return found

    def _has_more(self, under: Any, entries: dict[str, Any]) -> When:
        """Whether the map has a key other than these."""
        return self.truthy(under) & self._decided(Call("omit", (under, *entries)), self._truthy_leaf)

    def _prints(self, value: Any) -> When:
        """Whether it prints as anything. Inside a template even nil does."""
        if isinstance(value, Choice):
            return some(when & self._prints(each) for when, each in value.options)
        if isinstance(value, Ref):
            return ~self.values.equals(value, "") if isinstance(value.default, str | None) else TRUE
        is_text = self.is_kind(value, "string")
        return ~is_text | self.truthy(value) if isinstance(value, Term) else truth(printed(value))

    def _truthy_leaf(self, leaf: Term) -> When:
        if isinstance(leaf, Ref):
            return self.truthy(leaf)
        inner = list(within(leaf))
        asks = {each.name for each in inner if isinstance(each, Call)}
        is_of_release = "cluster" in asks and not any(isinstance(each, Ref | Opaque) for each in inner)
        # A search in the version's text is for a vendor's suffix, which no release decides.
        if is_of_release and isinstance(leaf, Call) and leaf.name in ("semverCompare", "eq", "gt"):
            if (key := self.digest(leaf)) not in self._releases:
                self._releases[key] = self._by_release(leaf)
            return self._releases[key]
        return self.unknown(leaf)

    def _by_release(self, test: Call) -> When:
        """Where it also depends on the patch level or on a vendor's suffix, it is unknown."""

        def outcome(minor: int) -> object:
            first, last = (self.outcome(test, {}, {}, f"1.{minor}.{patch}") for patch in (0, 99))
            return first if first is last and isinstance(first, bool) else None

        found, later = FALSE, FALSE
        runs = [(passes, next(minors)) for passes, minors in groupby(range(_LAST_MINOR), outcome)]
        for passes, first in reversed(runs):
            since = self.values.atom(Test(operand=first, function="since")) if first else TRUE
            found |= since & ~later & (self.unknown(test) if passes is None else truth(passes))
            later = since
        return found

    def _decided(self, value: Term, of_leaf: Callable[[Any], When]) -> When:
        cases = self.cases(value, "open")
        return some(
            c.when & (of_leaf(c.value) if isinstance(c.value, Term) else truth(c.value)) for c in cases
        )

    def _compared(self, name: str, one: Any, other: Any, exactly: Callable[[Any, Any], When | None]) -> When:
        found, sides = FALSE, [self.cases(each, "open") for each in (one, other)]
        if all(any(isinstance(e.value, Term) for e in side) for side in sides) and max(map(len, sides)) > 1:
            # One unknown says as much as one for each way in which the two come about.
            return self.unknown(Call(name, (one, other)))
        for left in self.cases(one, "open"):
            for right in self.cases(other, "open"):
                if (both := left.when & right.when).satisfiable():
                    exact = exactly(left.value, right.value)
                    found |= both & (
                        self.truthy(applied(name, [left.value, right.value])) if exact is None else exact
                    )
        return found

    def equal(self, one: Any, other: Any) -> When:
        if not (isinstance(one, Term) or isinstance(other, Term)):
            return truth(same(one, other))
        one, other = (one, other) if isinstance(one, Term) else (other, one)
        if (other == "" and self.is_text(one)) or (same(other, 0) and _is_length(one)):
            return ~self.truthy(one)
        if isinstance(one, Choice):
            return some(when & self.equal(each, other) for when, each in one.options)
        match one:
            case Ref() if not isinstance(other, Term | list | dict):
                return self.values.equals(one, other)
            case Call("toString", (Ref(_, bool()) as ref,)) if (
                isinstance(other, str) and other not in _BOOLEANS
            ):
                return self._prints_as(ref, other, "<nil>")
        return self._compared("eq", one, other, self._equal_leaves)

    def _equal_leaves(self, one: Any, other: Any) -> When | None:
        one, other = (one, other) if isinstance(one, Term) else (other, one)
        if isinstance(other, Term | list | dict):
            return TRUE if one is other else None
        match one, other:
            case Ref(), _:
                return self.values.equals(one, other)
            case Call("toString" | "print", (Ref() as ref,)), str():
                return self._prints_as(ref, other, "<nil>")
            case Call("printf", ("%s", Ref() as ref)), str():
                return self.values.equals(ref, other)
            case Call("concatenated", parts), str():
                return self._spells(parts, other)
            case Call("kindOf" | "typeOf", (inner,)), str():
                return self.is_kind(inner, {text: name for name, text in TYPES.items()}.get(other, other))
            case Call(name, (Ref(),)), int() | float() if name in (*_CASTS, "len"):
                return self.greater(one, other - 1) & ~self.greater(one, other)
        return None

    def _spells(self, parts: tuple[Any, ...], text: str) -> When | None:
        before, after = (each if isinstance(each, str) else "" for each in (parts[0], parts[-1]))
        if not (text.startswith(before) and text[len(before) :].endswith(after)):
            return FALSE
        middle = [each for each in parts if isinstance(each, Term)]
        if len(middle) > 1:
            return None
        rest = text[len(before) : len(text) - len(after)]
        if isinstance(middle[0], Ref):
            return self._prints_as(middle[0], rest, printed(None))
        return self.equal(middle[0], rest) if self.is_text(middle[0]) else None

    def _prints_as(self, ref: Ref, text: str, nil: str) -> When:
        if text == nil:
            return self.values.is_kind(ref, "invalid")
        meant = unquoted_value(text)
        is_other_type = isinstance(meant, bool | int | float) and printed(meant) == text
        found = FALSE if is_other_type and isinstance(ref.default, float) else self.values.equals(ref, text)
        return (
            found | self.values.equals(ref, meant)
            if is_other_type and not isinstance(ref.default, str)
            else found
        )

    def greater(self, one: Any, other: Any) -> When:
        if _is_length(one) and same(other, 0):
            return self.truthy(one)
        if _is_length(other) and same(one, 1):
            return ~self.truthy(other)
        return self._compared("gt", one, other, self._greater_leaves)

    def _greater_leaves(self, one: Any, other: Any) -> When | None:
        """A number that is compared with a whole one is taken to be whole."""
        if type(one) in (int, float) and isinstance(other, Term):
            opposite = self._greater_leaves(other, one - 1 if float(one).is_integer() else one)
            return None if opposite is None else ~opposite
        match one:
            case _ if type(other) not in (int, float):
                return None
            case Ref(path):
                return self.values.atom(Test(path, ">", other))
            case Call(name, (Ref() | Call() as inner,)) if name in (*_CASTS, "toString"):
                return self._greater_leaves(inner, other)
            case Call("len", (Ref(path) as ref,)):
                if other < 1:
                    return self.truthy(ref) if other >= 0 else TRUE
                return self.values.atom(Test(path, ">", other, "len"))
        return None

    def is_text(self, value: Any) -> bool:
        return isinstance(value, str | Text) or (
            isinstance(value, Call) and value.name in (*_GIVING["string"], *_STRINGS)
        )

    def is_kind(self, value: Any, wanted: str) -> When:
        match value:
            case Ref():
                return self.values.is_kind(value, wanted)
            case Choice(options):
                return some(when & self.is_kind(each, wanted) for when, each in options)
            case _ if self.is_text(value):
                return truth(wanted == "string")
            case Flag() | Items() | Table() | Box() | Files():
                return truth(wanted == {Flag: "bool", Items: "slice"}.get(type(value), "map"))
            case Call(name) if given := [each for each, names in _GIVING.items() if name in names]:
                return truth(wanted in given)
            case Term():
                return self._decided(Call("eq", (Call("kindOf", (value,)), wanted)), self.unknown)
        return truth(kind(value) == wanted)


def _is_filled(value: Any) -> bool:
    """Whether it is printed as it is configured, though a user may empty it or add to it."""
    return isinstance(value, Ref) and (
        isinstance(value.default, list | dict) or value.default not in (None, "", 0, True)
    )


def _is_length(value: Any) -> bool:
    return isinstance(value, Call) and value.name == "len"


_STRINGS = ("lower", "upper", "trimSuffix", "trimPrefix", "replace", "indent", "join", "b64enc", "squote")
