"""A term as the few things that it can be, each under its condition."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from rbacgen.errors import digest_of
from rbacgen.model.gates import Gate
from rbacgen.model.origin import Origin
from rbacgen.model.value_tests import Test, ValuePath, value_at
from rbacgen.sources.helm.logic import TRUE, Point, When
from rbacgen.sources.helm.sprig import FAULTS, FUNCTIONS, STEADY, printed
from rbacgen.sources.helm.terms import (
    Call,
    Choice,
    Flag,
    Items,
    Opaque,
    Ref,
    Spread,
    Table,
    Term,
    Text,
    expression,
    parts_of,
    paths_in,
    within,
)
from rbacgen.sources.helm.values import Values

MAX_CASES = 256
OUTSIDE = ("lookup", "cluster", *STEADY)
"""The functions whose result the arguments do not decide."""


class Case(NamedTuple):
    when: When
    value: Any
    paths: frozenset[ValuePath] = frozenset()
    """The values that were filled in."""


def applied(name: str, arguments: Sequence[Any]) -> Any:
    """A function's result, which waits as a `Call` if an argument is not known."""
    if name not in FUNCTIONS and name != "cluster":
        return Opaque(f"the function {name} is not worked out", (name, *arguments))
    if name in OUTSIDE or any(isinstance(each, Term) for each in arguments):
        return Call(name, tuple(arguments))
    return _result(name, arguments)


def _result(name: str, arguments: Sequence[Any]) -> Any:
    try:
        return FUNCTIONS[name](*arguments)
    except FAULTS:
        return Opaque(f"{name} could not be worked out for these arguments", (name, *arguments))


class Cases:
    def __init__(self, values: Values) -> None:
        self.values, self.logic = values, values.logic
        self._cases: dict[tuple[Term, str], list[Case]] = {}
        self._digests: dict[object, str] = {}
        self._limits_passed = 0

    def past_limit(self, reason: str) -> Opaque:
        """It may depend on anything in the chart, and is unlike any other."""
        self._limits_passed += 1
        return Opaque(reason, (self.values.configured.digest, self._limits_passed))

    def cases(self, value: Any, mode: str = "filled") -> list[Case]:
        """`open` leaves the chart's values in. `filled` gives plain data, and `varied` also empties them."""
        if not isinstance(value, Term):
            return [Case(TRUE, value)]
        if (value, mode) not in self._cases:
            merged: dict[object, Case] = {}
            for case in self._split(value, mode):
                if case.when.satisfiable():
                    one = case.value
                    key = (
                        Opaque
                        if isinstance(one, Opaque)
                        else self.digest(one)
                        if isinstance(one, Term)
                        else repr(one)
                    )
                    old = merged.get(key)
                    merged[key] = Case(old.when | case.when, one, old.paths | case.paths) if old else case
            self._cases[value, mode] = list(merged.values()) if len(merged) <= MAX_CASES else _too_many(value)
        return self._cases[value, mode]

    def _split(self, value: Term, mode: str) -> Iterable[Case]:
        match value:
            case Flag(when):
                return [Case(when, True), Case(~when, False)]
            case Choice(options):
                return [c._replace(when=w & c.when) for w, each in options for c in self.cases(each, mode)]
            case Ref(path, default) if mode != "open" or isinstance(default, bool):
                paths = frozenset(() if isinstance(default, bool) else [path])
                return [
                    Case(when, each, paths) for when, each in self.values.options(value, mode == "varied")
                ]
            case Call("parsed" | "standIn", (plain, *refs)) if mode != "open":
                return [each._replace(paths=each.paths | paths_in(refs)) for each in self.cases(plain, mode)]
            case Call("cluster") if mode != "open":
                return [Case(TRUE, self.outcome(value, self.values.configured.values, {}))]
            case Call("lookup") if mode != "open":
                found = self.unknown(value)
                return [Case(~found, {}), Case(found, Opaque("it prints what lookup finds", value))]
            case Call(name, arguments):
                call = applied if mode == "open" else _result
                return self._product(value, arguments, mode, lambda parts: call(name, parts))
            case Text(pieces):
                return self._joined(value, [each for each, _ in pieces], mode)
            case Items(entries):
                lists = (
                    (when, each.whole if isinstance(each, Spread) else Call("list", (each,)))
                    for when, each in entries
                )
                parts = [Choice(((when, each), (~when, []))) for when, each in lists]
                return self._product(value, parts, mode, lambda parts: applied("concat", parts))
            case Table(entries, under):
                pairs = [
                    Choice(((when, Call("dict", (key, each))), (~when, {})))
                    for key, (when, each) in entries.items()
                ]
                rest = Call("omit", (under, *entries))
                return self._product(value, [rest, *pairs], mode, _one_map)
        is_known = mode == "open" or isinstance(value, Opaque)
        return [Case(TRUE, value if is_known else Opaque("it prints one of Helm's own objects"))]

    def _product(
        self, whole: Term, parts: Iterable[Any], mode: str, build: Callable[[tuple[Any, ...]], Any]
    ) -> list[Case]:
        rows = [Case(TRUE, ())]
        for part in parts:
            rows = [
                Case(when, (*row.value, case.value), row.paths | case.paths)
                for case in self.cases(part, mode)
                for row in rows
                if (when := row.when & case.when).satisfiable()
            ]
            if len(rows) > MAX_CASES:
                return _too_many(whole)
        opaque = (next((e for e in row.value if isinstance(e, Opaque)), None) for row in rows)
        return [
            row._replace(value=Opaque(lost.reason, whole) if lost else build(row.value))
            for row, lost in zip(rows, opaque, strict=True)
        ]

    def _joined(self, whole: Text, pieces: list[Any], mode: str) -> list[Case]:
        """By halves, so that texts which come out alike are one case before they multiply."""
        if sum(isinstance(each, Term) for each in pieces) > 2:
            half = len(pieces) // 2
            pieces = [Text(whole.pieces[:half]), Text(whole.pieces[half:])]
        return self._product(whole, pieces, mode, _concatenated)

    def outcome(self, value: Any, values: Any, point: Point, version: str = "") -> Any:
        """What it comes to for one set of values. It may be `Opaque`."""
        known: dict[Term, Any] = {}
        version = version or f"1.{self.values.configured.minor}.0"

        def of(part: Any) -> Any:
            if isinstance(part, Term) and part not in known:
                known[part] = computed(part)
            return known[part] if isinstance(part, Term) else part

        def present(pairs: Iterable[tuple[When, Any]]) -> list[Any]:
            return [each for when, each in pairs if self.logic.holds(when, point)]

        def call(name: str, arguments: Iterable[Any]) -> Any:
            parts = list(map(of, arguments))
            return next((each for each in parts if isinstance(each, Term)), None) or _result(name, parts)

        def computed(part: Term) -> Any:
            match part:
                case Ref(path):
                    return value_at(values, path)
                case Flag(when):
                    return self.logic.holds(when, point)
                case Choice(options):
                    return of(next(iter(present(options)), None))
                case Call("cluster", (name,)):
                    return version.split(".")[1] if name.endswith("Minor") else f"v{version}"
                case Call(name, arguments):
                    return call(name, arguments)
                case Text():
                    return call("concatenated", parts_of(part))
                case Items(entries):
                    lists = (
                        e.whole if isinstance(e, Spread) else Call("list", (e,)) for e in present(entries)
                    )
                    return call("concat", lists)
                case Table(entries, under):
                    pairs = present((when, (key, each)) for key, (when, each) in entries.items())
                    own = Call("dict", tuple(each for pair in pairs for each in pair))
                    return call("merge", [own, Call("omit", (under, *entries))])
            return part if isinstance(part, Opaque) else Opaque("it is one of Helm's own objects")

        return of(value)

    def unknown(self, value: Any) -> When:
        """Whether it is true, as an atom that may go either way."""
        text = expression(value)
        text = text[1:-1] if isinstance(value, Call) and text[0] == "(" else text
        is_whole = len(text) < 200 and all(_is_spelt(each) for each in within(value))
        test = Test(
            operand=text if is_whole else f"{text[:60]} #{self.digest(value)[:8]}", function="unknown"
        )
        if known := self.logic.named.get(str(test)):
            return known.when
        default = self.outcome(value, self.values.configured.values, {})
        is_on = bool(default) and not isinstance(default, Term)
        gate = Gate.testing(test, is_on, text * is_whole, Origin(self.values.configured.file))
        words = (each for each in within(value) if isinstance(each, str))
        return self.logic.add(gate, paths_in(value), value, (*words, *sorted(paths_in(value), key=str)))

    def digest(self, value: Any) -> str:
        """It changes with what the value means, and not with where it stands."""
        if not isinstance(value, Term | When):
            if isinstance(value, tuple):
                return digest_of(list(map(self.digest, value)))
            return self.values.configured.without_versions(repr(value))
        if value not in self._digests:
            match value:
                case When():
                    number, branches = value.node_var(), value.cofactors()
                    name = value.valid() if number is None else self.logic.atom(number).gate.name
                    content: Any = (name, branches)
                case Text():
                    content = tuple(parts_of(value))
                case Table(entries, under):
                    content = (tuple(entries.items()), under)
                case Ref(path):
                    content = path
                case _:
                    content = tuple(vars(value).values())
            self._digests[value] = digest_of([type(value).__name__, self.digest(content)])
        return self._digests[value]


def _is_spelt(value: Any) -> bool:
    return isinstance(value, Ref | Call) or not isinstance(value, Term)


def _too_many(value: Term) -> list[Case]:
    return [Case(TRUE, Opaque(f"it can come out in more than {MAX_CASES} ways", value))]


def _concatenated(parts: tuple[Any, ...]) -> Any:
    flat: list[Any] = []
    for part in parts:
        for each in part.arguments if isinstance(part, Call) and part.name == "concatenated" else [part]:
            if isinstance(each, Term):
                flat.append(each)
            elif flat and isinstance(flat[-1], str):
                flat[-1] += printed(each)
            elif each != "":
                flat.append(printed(each))
    return applied("concatenated", flat)


def _one_map(parts: tuple[Any, ...]) -> Any:
    whole: Any = {}
    for part in parts:
        whole = applied("mergeOverwrite", [whole, part])
    return whole
