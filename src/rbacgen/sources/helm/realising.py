"""Values and flags for `helm template` under which the tests come out in a given way."""

from __future__ import annotations

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rbacgen.model.value_tests import OTHER, Test, ValuePath, is_stand_in, kind_of, same, value_at
from rbacgen.sources.helm.contexts import leaves
from rbacgen.sources.helm.logic import Atom
from rbacgen.sources.helm.model import Model
from rbacgen.sources.helm.sprig import to_yaml, with_floats, with_integers
from rbacgen.sources.helm.terms import Ref, Term, within
from rbacgen.sources.helm.values import is_secret, stand_in

_VERSIONS = ("0.0.1", "999.0.0")


class Wanted(NamedTuple):
    test: Test
    passes: bool
    is_firm: bool
    """If not, it is only how the test comes out by default."""


class Realised(NamedTuple):
    values: dict[str, Any]
    """All of them, as the templates are to see them."""
    flags: list[str]
    unmet: list[str]
    """The tests that no values or flags were found for."""
    improvised: set[ValuePath]
    """The values that are not what the model prints for them."""


class Realiser:
    def __init__(self, model: Model, wanted: Sequence[Wanted], unknowns: Mapping[Atom, bool]) -> None:
        self._model, self._values, self._unknowns = model, model.values, unknowns
        self._wanted: dict[ValuePath, list[Wanted]] = defaultdict(list)
        self._keys: dict[ValuePath, dict[str | int, None]] = defaultdict(dict)
        self._of_cluster = [each for each in wanted if not each.test.path]
        self._unmet: list[str] = []
        self._improvised: set[ValuePath] = set()
        for each in (each for each in wanted if each.test.path):
            self._wanted[each.test.path].append(each)
            if each.is_firm:
                self._visit(each.test.path)

    def _visit(self, path: ValuePath) -> None:
        for size in range(len(path)):
            self._keys[path[:size]][path[size]] = None

    def realised(self) -> Realised:
        values = self._made((), self._values.configured.values)
        for atom, passes in self._unknowns.items():
            values = self._with_unknown(values, atom, passes)
        return Realised(values, list(self._flags()), self._unmet, self._improvised)

    def _flags(self) -> Iterator[str]:
        configured, minors = self._values.configured, set(range(100))
        for test, passes, _ in self._of_cluster:
            if test.function == "since":
                minors = {each for each in minors if (each >= test.operand) == passes}
            elif test.function == "upgrade":
                yield from ["--is-upgrade"] * passes
            elif passes != (test.operand in configured.apis):
                yield from [f"--api-versions={test.operand}"] * passes
                self._unmet += [] if passes else [test.negated]
        if minors and configured.minor not in minors:
            yield f"--kube-version=1.{min(minors, key=lambda each: abs(each - configured.minor))}.0"

    def _made(self, path: ValuePath, value: Any) -> Any:
        """The value with as little changed as will do, from the inside out."""
        wanted = self._wanted.get(path, [])
        is_emptied = any(not each.passes and each.test == Test(path) for each in wanted)
        for key in self._keys.get(path, ()) if not is_emptied else ():
            if key != OTHER and (new := self._made((*path, key), old := value_at(value, (key,)))) is not old:
                value = _with(value, (key,), new)
        for test, passes, is_firm in wanted:
            if is_firm and test.operator == "in" and _passes(test, value) != passes:
                value = self._with_member(path, value, test.operand, passes)
            if test.function == "other" and passes:
                value = self._with_other(path, value)
        # What must be given is not given as false, only so that it stays empty.
        liked = [each for each in wanted if each.is_firm or value is not None or each.test != Test(path)]
        for tests in (liked, [each for each in wanted if each.is_firm]):
            for at, each in enumerate(self._candidates(path, value)):
                if all(
                    test.function == "other" or _passes(test, each) == passes for test, passes, _ in tests
                ):
                    return self._noted(path, value, each) if at else each
        self._unmet += [str(e.test) if e.passes else e.test.negated for e in wanted if e.is_firm]
        return value

    def _noted(self, path: ValuePath, old: Any, new: Any) -> Any:
        constants = [
            e.test.operand for e in self._wanted[path] if e.test.operator == "==" and not e.test.function
        ]
        is_word = not isinstance(new, list | dict) and new != stand_in(path)
        if new and ((is_word and new not in constants) or kind_of(old) not in ("invalid", kind_of(new))):
            self._improvised.add(path)
        return new

    def _with_member(self, path: ValuePath, whole: Any, name: Any, is_there: bool) -> Any:
        if isinstance(whole, dict) or (whole is None and isinstance(self._values.shape(path), dict)):
            rest = {key: each for key, each in (whole or {}).items() if key != name}
            return rest | {name: self._present((*path, name))} if is_there else rest
        kept = [each for each in whole if not same(each, name)] if isinstance(whole, list) else []
        return [*kept, with_floats(name)] if is_there else kept

    def _present(self, path: ValuePath) -> Any:
        """A value that is not null, and as near to nothing as its tests allow."""
        tests = self._wanted.get(path, ())
        found = (e for e in self._candidates(path, None) if e is not None)
        return next((e for e in found if all(_passes(test, e) == passes for test, passes, _ in tests)), None)

    def _with_other(self, path: ValuePath, whole: Any) -> Any:
        inner = (*path, OTHER)
        fields = [each for each in self._values.refs if each[: len(inner)] == inner and each != inner]
        item = None if fields else self._sample(inner)
        for field in sorted(fields, key=len):
            is_inside = OTHER in field[len(inner) :]
            if (
                field in self._values.samples
                and Test(field) not in self._values.tests.get(field, ())
                and not is_inside
            ):
                has_fields = any(each[: len(field)] == field and each != field for each in fields)
                item = _with(item, field[len(inner) :], {} if has_fields else self._sample(field))
        item = self._made(inner, {} if item is None else item)
        if isinstance(self._values.shape(path), dict):
            return (whole if isinstance(whole, dict) else {}) | {stand_in(path): item}
        return [*(whole if isinstance(whole, list) else ()), item]

    def _sample(self, path: ValuePath) -> Any:
        sample, default = self._values.samples.get(path), value_at(self._values.configured.values, path)
        if sample and isinstance(sample, list | dict):
            return to_yaml(sample) if isinstance(default, str) else sample
        is_boolean = default is None and sample is None and path[-1] != OTHER
        return is_boolean or self._values.sample(path)

    def _candidates(self, path: ValuePath, value: Any) -> Iterator[Any]:
        yield value
        wanted, shape = self._wanted.get(path, ()), self._values.shape(path)
        yield from (
            with_floats(t.operand)
            for t, passes, _ in wanted
            if passes and t.operator == "==" and not t.function
        )
        yield from (with_floats(each) for each in self._values.allowed.get(path, ()))
        bounds = [
            each.test
            for each in wanted
            if each.test.operator in (">", "==") and kind_of(each.test.operand) == "float64"
        ]
        yield from (float(test.operand + more) for test in bounds if not test.function for more in (1, 0))
        if shape is not None:
            yield type(shape)()
        is_ranged = path in self._values.ranged and not isinstance(shape, str)
        sample = (
            self._with_other(path, None)
            if is_ranged and not self._values.samples.get(path)
            else self._sample(path)
        )
        yield sample
        for size in (int(test.operand) + more for test in bounds if test.function for more in (1, 0)):
            filling = [f"{stand_in(path)}-{at}" for at in range(min(size, 1000))]
            yield (
                "x" * size
                if isinstance(shape, str)
                else dict.fromkeys(filling, "x")
                if isinstance(shape, dict)
                else [*(value or ()), *filling][:size]
            )
        word = stand_in(path)
        yield from (False, True, "", word, [], [word], {}, {word: word}, 0.0, 1.0, None)

    def _with_unknown(self, values: dict[str, Any], atom: Atom, passes: bool) -> dict[str, Any]:
        """Tries the constants of the test itself, as the value or as a part of it."""
        configured = self._values.configured.values
        if passes == atom.default and all(value_at(values, e) == value_at(configured, e) for e in atom.paths):
            return values
        inner = list(within(atom.term))
        words = [each for each in inner if isinstance(each, str)]
        words += [found for each in words for found in re.findall(r"\w[\w.-]*", each)]
        numbers = [float(each + more) for each in inner if type(each) in (int, float) for more in (0, 1, -1)]
        refs = [each.path for each in inner if isinstance(each, Ref) and OTHER not in each.path]
        tries = (*words, *numbers, *([each] for each in words), *_VERSIONS, "", "x", [], None)
        for path, value in ((None, None), *((path, each) for each in tries for path in refs)):
            tried = _with(values, path, value) if path else values
            outcome = self._model.terms.outcome(atom.term, tried, {})
            firm = (each for each in self._wanted.get(path or (), ()) if each.is_firm)
            is_met = not isinstance(outcome, Term) and bool(outcome) == passes
            if is_met and all(each.test.passes(tried) == each.passes for each in firm):
                self._improvised.update([path] if path else ())
                return dict(tried)
        outcome = self._model.terms.outcome(atom.term, values, {})
        if passes != (atom.default if isinstance(outcome, Term) else bool(outcome)):
            self._unmet.append(atom.gate.name if passes else atom.gate.negated())
        return values


def _passes(test: Test, value: Any) -> bool:
    return test._replace(path=()).passes(value)


def _with(whole: Any, path: ValuePath, value: Any) -> Any:
    if not path:
        return value
    key, inner = path[0], _with(value_at(whole, path[:1]), path[1:], value)
    if isinstance(key, int):
        old = whole if isinstance(whole, list) else []
        return [*old[:key], *[{}] * (key - len(old)), inner, *old[key + 1 :]]
    return (whole if isinstance(whole, dict) else {}) | {key: inner}


def changes(old: Any, new: Any) -> Any:
    """What a values file must say to make one of the other. Helm merges maps, and null takes a key away."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return with_integers(_without_secrets(new) if isinstance(old, list) else new)
    gone = dict.fromkeys(key for key in old if key not in new)
    differing = (key for key in new if key not in old or repr(old[key]) != repr(new[key]))
    return gone | {key: changes(old.get(key), new[key]) for key in differing}


def _without_secrets(value: Any, key: str = "") -> Any:
    """A list is given whole, with the items that are configured."""
    if isinstance(value, dict):
        return {name: _without_secrets(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_without_secrets, value))
    return stand_in((key or "secret",)) if is_secret(key, value) and not is_stand_in(value) else value


def set_flags(values: Mapping[str, Any]) -> Iterator[str]:
    """The same, as flags to paste."""
    for path, value in leaves(values) if values else ():
        key = ".".join(re.sub(r"([.,=\[\\])", r"\\\1", str(each)) for each in path)
        is_word = isinstance(value, str) and re.fullmatch(
            r"(?!true$|false$|null$)[A-Za-z][\w./-]*", value, re.I
        )
        if is_word or isinstance(value, bool | None):
            yield f"--set {shlex.quote(f'{key}={value if is_word else json.dumps(value)}')}"
        else:
            yield "--set-json " + shlex.quote(f"{key}={json.dumps(value, separators=(',', ':'))}")
