"""A chart's values as terms, and the atoms that tests on them give."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rbacgen.model.gates import Gate
from rbacgen.model.origin import Origin
from rbacgen.model.value_tests import OTHER, STAND_IN, Test, ValuePath, path_text, same, value_at
from rbacgen.sources.helm.logic import FALSE, TRUE, Logic, When, some
from rbacgen.sources.helm.sprig import with_floats, with_integers
from rbacgen.sources.helm.terms import Call, Opaque, Ref

MAX_NESTING = 3
_ROOM = 8
_SECRET = re.compile(
    r"(?i)(pass(word|wd|phrase)?|token|secret|[a-z_-]key|credentials?|^value)=|://[^/@]*:[^/@]*@"
)
_A_SWITCH = re.compile(r"automount|privileged|host(PID|IPC|Network)|(enabled|create)$")
# No cluster lacks these, and no flag of Helm's takes them away.
_ALWAYS_SERVED = ("v1", "apps/v1", "rbac.authorization.k8s.io/v1")


class Configured(NamedTuple):
    """An installation, as Helm presents it to the templates."""

    values: dict[str, Any]
    minor: int
    apis: frozenset[str]
    fixed: Sequence[ValuePath] = ()
    file: str = ""
    versions: Sequence[str] = ()
    """Those of the chart and its subcharts."""
    digest: str = ""
    """Of all that its templates may read."""
    is_in_any_namespace: bool = False
    """Whether nobody has said where it is installed."""
    unread: Sequence[str] = ()
    """The templates whose conditions have proved too intricate."""
    on_template: Callable[[str], object] = str
    """Is told which is being worked on."""

    def without_versions(self, text: str) -> str:
        """For a digest, which a new version of the chart must leave alone."""
        for version in self.versions:
            text = text.replace(version, "")
        return text


def is_secret(key: str, value: Any) -> bool:
    """Whether it may be a password, by its key or as in `--token=...`. No output repeats such a value."""
    return isinstance(value, str) and bool(value and (_SECRET.search(f"{key}=") or _SECRET.search(value)))


def stand_in(path: ValuePath) -> str:
    """A valid name for whatever the user gives this value."""
    words = re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", " ".join(k for k in path if isinstance(k, str)))
    name = "-".join(words).lower()
    return (STAND_IN + (name if len(name) <= 50 else name[-50:].split("-", 1)[-1])).rstrip("-")


class Values:
    def __init__(self, configured: Configured, named: dict[ValuePath, list[Any]]) -> None:
        """`named` has the items and keys that an earlier evaluation found the templates to ask for."""
        self.configured = configured
        self.logic = Logic()
        self.refs: dict[ValuePath, Ref] = {}
        self.tests: dict[ValuePath, list[Test]] = defaultdict(list)
        self.tested_below: set[ValuePath] = set()
        self.ranged: dict[ValuePath, list[Any]] = {}
        """The items or keys that were named when a template first went through them."""
        self.samples: dict[ValuePath, Any] = {}
        """What to give a value that has no default, as far as its use tells."""
        self.allowed: dict[ValuePath, list[Any]] = {}
        """All that a schema lets a value be."""
        self._named = named
        self._known: dict[tuple[Test, type], When] = {}

    def at(self, path: ValuePath) -> Any:
        if path not in self.refs:
            default = value_at(self.configured.values, path)
            if any(path[: len(each)] == each for each in self.configured.fixed):
                return default
            self.refs[path] = Ref(path, default)
            if path and isinstance(path[-1], str) and not isinstance(self.samples.get(path[:-1]), dict):
                # What has a field is a map.
                self.samples[path[:-1]] = {}
        return self.refs[path]

    def atom(self, test: Test) -> When:
        if (key := (test, type(test.operand))) not in self._known:
            test = test._replace(operand=with_integers(test.operand))
            known = self.logic.named.get(str(test))
            self._known[key] = known.when if known else self._added(test)
        return self._known[key]

    def _added(self, test: Test) -> When:
        if test.function == "api" and test.operand in _ALWAYS_SERVED:
            return TRUE
        if test.path:
            self.tests[test.path].append(test)
            self.tested_below.update(test.path[:size] for size in range(len(test.path)))
        path, word = test.path, test.operand if isinstance(test.operand, str) and not test.function else None
        topics: list[object] = [path[:size] for size in range(len(path), 0, -1)]
        if word is not None and test.operator == "in" and isinstance(self.shape(path), dict):
            self.logic.reserve((*path, word), _room(value_at(self.configured.values, (*path, word))), topics)
            topics.insert(0, (*path, word))
        elif word is not None:
            self.logic.reserve(word, _ROOM, topics)
            topics.insert(0, word)
        return self.logic.add(self.gate(test), [path] if path else [], topics=topics)

    def gate(self, test: Test) -> Gate:
        if test.function == "api":
            default = test.operand in self.configured.apis
        elif test.function == "since":
            default = self.configured.minor >= test.operand
        else:
            default = bool(test.path) and test.passes(self.configured.values)
        return Gate.testing(test, default, origin=Origin(self.configured.file))

    def truthy(self, ref: Ref) -> When:
        if ref.path[-1:] == (OTHER,) and (*ref.path[:-1], OTHER) not in self.tested_below:
            is_item = not isinstance(self.shape(ref.path[:-1]), dict)
            return ~self.equals(ref, "") if is_item else self.atom(Test(ref.path))
        return self.atom(Test(ref.path)) if ref.path else TRUE

    def shape(self, path: ValuePath) -> Any:
        """A value of its type, or None."""
        default = value_at(self.configured.values, path)
        return self.samples.get(path) if default is None else default

    def equals(self, ref: Ref, constant: Any) -> When:
        """A value keeps the type of its default, unless a template asks for its kind."""
        if constant is None:
            return self.is_kind(ref, "invalid")
        if constant is True and not isinstance(ref.default, str | list | dict):
            return self.atom(Test(ref.path)) if ref.default is not None else self._is_true(ref)
        if not constant and type(constant) is type(ref.default):
            return ~self.truthy(ref)
        if ref.path[-1:] == (OTHER,) and not isinstance(self.shape(ref.path[:-1]), dict):
            self.atom(Test(ref.path[:-1], "in", constant))
        return self.atom(Test(ref.path, "==", constant))

    def _is_true(self, ref: Ref) -> When:
        self.samples.setdefault(ref.path, True)
        return self.atom(Test(ref.path, "==", True))

    def is_kind(self, ref: Ref, kind: str) -> When:
        if kind == "invalid" and ref.path[-1:] in ((), (OTHER,)):
            return FALSE
        if kind not in ("invalid", "bool", "string", "slice", "map", "float64"):
            # Only --set gives an integer. It counts as any other number does.
            return self.is_kind(ref, "float64") if kind == "int64" else FALSE
        return self.atom(Test(ref.path, "==", kind, "kind"))

    def members(self, ref: Ref, is_map: bool) -> list[tuple[When, Any, Any]]:
        """Each with its key: those that are configured or asked for, and one that stands for any other."""
        path, found = ref.path, list[tuple[When, Any, Any]]()
        if ref.default is None:
            self.samples.setdefault(path, {} if is_map else [])
        is_map = isinstance(self.shape(path), dict)
        given = ref.default if isinstance(ref.default, list | dict) else []
        asked = [
            *(each for each in given if not is_secret("", each)),
            *self._named.get(path, ()),
            *self.asked_for(path),
        ]
        names = self.ranged.setdefault(path, [e for e in asked if not isinstance(e, list | dict | None)])
        if isinstance(given, list):
            nested = (at for at, each in enumerate(given) if isinstance(each, list | dict))
            found += [(self.truthy(ref), None, self.at((*path, at))) for at in nested]
        for at, name in enumerate(names := sorted(map(str, names)) if is_map else names):
            if not any(same(name, each) for each in names[:at]):
                when = self.atom(Test(path, "in", name)) if path else TRUE
                found.append((when, name, self.at((*path, name))) if is_map else (when, None, name))
        rest = self.truthy(ref) & ~some(when for when, _, _ in found)
        rest |= self.atom(Test(path, function="other")) if found and path else FALSE
        other = self.at((*path, OTHER))
        if path.count(OTHER) >= MAX_NESTING:
            other = Opaque(f"it goes through lists or maps of the user's, more than {MAX_NESTING} deep", ref)
        return [*found, (rest, Call("standIn", (stand_in(path), other)) if is_map else None, other)]

    def asked_for(self, path: ValuePath) -> list[Any]:
        """The items or keys of a value that the templates name."""
        found = [with_floats(each.operand) for each in self.tests.get(path, ()) if each.operator == "in"]
        below = (
            e[-1] for e in self.refs if e[:-1] == path and e and (e in self.tests or e in self.tested_below)
        )
        return found + [key for key in below if isinstance(key, str)]

    def options(self, ref: Ref, varies: bool = False) -> list[tuple[When, Any]]:
        """What to print for it: a constant that it is tested for, its default, nothing, or a stand-in."""
        default, tests = ref.default, self.tests.get(ref.path, ())
        constants = [
            with_floats(each.operand) for each in tests if each.operator == "==" and not each.function
        ]
        found = [(self.atom(Test(ref.path, "==", each)), each) for each in constants]
        rest = ~some(when for when, _ in found)
        # What is only printed of an item that stands for any other is taken to be given.
        is_item = OTHER in ref.path and Test(ref.path) not in tests
        if not is_item and (varies or default is True or not default or Test(ref.path) in tests):
            empty = rest & ~self.truthy(ref)
            if default is None and Test(ref.path, "==", "invalid", "kind") in tests:
                found += [(empty & (is_nil := self.is_kind(ref, "invalid")), None), (empty & ~is_nil, "")]
            else:
                found.append((empty, None if default is None else type(default)()))
            rest &= self.truthy(ref)
        is_taken = not default or any(same(default, each) for each in constants)
        if default is None and any(each.function == "kind" for each in tests):
            # A template that asks for its type prints it whole only as a word.
            return [
                *found,
                (rest, stand_in(ref.path) if self.shape(ref.path) == {} else self.sample(ref.path)),
            ]
        return [*found, (rest, self.sample(ref.path) if is_taken else default)]

    def sample(self, path: ValuePath) -> Any:
        """A value for it that is not empty."""
        shape, word = self.shape(path), stand_in(path)
        if shape is None and _A_SWITCH.match(str(path[-1])):
            shape = self.samples[path] = True
        if isinstance(shape, bool | float):
            return True if isinstance(shape, bool) else shape + 1
        if shape is None:
            self.samples[path] = word
        return [word] if isinstance(shape, list) else {word: word} if isinstance(shape, dict) else word


def _room(value: Any) -> int:
    """For the tests that a template may make of it."""
    return _ROOM + (min(sum(map(_room, value.values())), 100 * _ROOM) if isinstance(value, dict) else 0)


def dotted(path: ValuePath) -> str:
    """The value that a user gives: a list or a map is given whole."""
    return path_text(path[: next((at for at, key in enumerate(path) if isinstance(key, int)), len(path))])
