"""Lists and maps whose members are there under conditions."""

from __future__ import annotations

from itertools import islice
from typing import Any

from rbacgen.model.value_tests import OTHER, Test, same
from rbacgen.sources.helm.cases import applied
from rbacgen.sources.helm.logic import FALSE, TRUE, When, every, some
from rbacgen.sources.helm.questions import MERGES, REORDERING, Questions
from rbacgen.sources.helm.sprig import MAX_LENGTH
from rbacgen.sources.helm.terms import (
    Call,
    Choice,
    Files,
    Items,
    Opaque,
    Ref,
    Spread,
    Table,
    Term,
    choice,
    either,
    paths_in,
    within,
)
from rbacgen.sources.helm.values import Values

_MOST_PARTS = 500
Member = tuple[When, Any, Any]
"""When it is there, its key or None, and its value."""


class Containers(Questions):
    def __init__(self, values: Values) -> None:
        super().__init__(values)
        self._got: dict[tuple[Term, object], Any] = {}
        self._keys: dict[tuple[Term, object, bool], When] = {}
        self._listed: dict[tuple[Term, bool], list[Member]] = {}

    def get(self, whole: Any, key: Any) -> Any:
        """Nil if there is no such member."""
        if isinstance(key, Term):
            return self._get_any(whole, key)
        if not isinstance(whole, Term):
            return whole.get(key) if isinstance(whole, dict) else applied("index", [whole, key])
        if isinstance(key, list | dict | None):
            return Opaque("it is indexed by no word or number", (whole, key))
        if (whole, key) not in self._got:
            self._got[whole, key] = self._get(whole, key)
        return self._got[whole, key]

    def _get(self, whole: Term, key: Any) -> Any:
        match whole:
            case Ref(path) if isinstance(key, str | int):
                return self.values.at((*path, key))
            case Choice(options):
                return choice((when, self.get(each, key)) for when, each in options)
            case Table(entries, under):
                return either(*entries[key], None) if key in entries else self.get(under, key)
            case Call(name, (into, other)) if name in MERGES:
                mine, theirs = self.get(into, key), self.get(other, key)
                if mine is None or theirs is None:
                    return theirs if mine is None else mine
                if {True} == {is_a_map(mine), is_a_map(theirs)} - {None}:
                    return Call(name, (mine, theirs))
                wins = self.has_key(other, key, is_asked=False)
                return either(wins & ~self.truthy(mine) if name == "merge" else wins, theirs, mine)
            case Call("omit", (inner, *gone)):
                return either(some(self.equal(key, each) for each in gone), None, self.get(inner, key))
            case Call("dict", (name, each)):
                return either(self.equal(name, key), each, None)
            case Call("parsed", (dict() | list() as inner, *refs)):
                return Call("parsed", (self.get(inner, key), *refs))
            case Items(entries) if not any(isinstance(each, Spread) for _, each in entries):
                return choice((when & self.equal(at, key), each) for when, at, each in self.numbered(whole))
        return applied("index", [whole, key])

    def _get_any(self, whole: Any, key: Term) -> Any:
        """A map of presets gives each under its key."""
        if isinstance(key, Choice):
            return choice((when, self.get(whole, each)) for when, each in key.options)
        cases = self.cases(key, "open")
        if not any(isinstance(case.value, Term) for case in cases):
            return choice((case.when, self.get(whole, case.value)) for case in cases)
        found, rest = [], TRUE
        for when, name, each in self.numbered(whole, is_map=True):
            hit = when & rest & (TRUE if isinstance(name, Call) else self.equal(key, name))
            found.append((hit, each))
            rest &= ~hit
        return choice([*found, (rest, None)])

    def has_key(self, whole: Any, key: Any, is_asked: bool = True) -> When:
        """Unless a template asks, a key that has a default is taken to be there."""
        if not isinstance(whole, Term) or isinstance(key, list | dict):
            return self._has_key(whole, key, is_asked)
        if (whole, key, is_asked) not in self._keys:
            self._keys[whole, key, is_asked] = self._has_key(whole, key, is_asked)
        return self._keys[whole, key, is_asked]

    def _has_key(self, whole: Any, key: Any, is_asked: bool) -> When:
        match whole:
            case Choice(options):
                return some(when & self.has_key(each, key, is_asked) for when, each in options)
            case _ if isinstance(key, Term):
                return some(when & self.equal(key, name) for when, name, _ in self.members(whole, True))
            case Ref(path, default):
                is_given = isinstance(default, dict) and key in default
                if is_given and not is_asked:
                    return TRUE
                self.values.samples.setdefault(path, {})
                return self.values.atom(Test(path, "in", key)) if path else self._at_top(key)
            case Table(entries, under):
                return entries[key][0] if key in entries else self.has_key(under, key, is_asked)
            case Call(name, parts) if name in MERGES:
                return some(self.has_key(each, key, is_asked) for each in parts)
            case Call("omit", (inner, *gone)):
                return self.has_key(inner, key, is_asked) & every(~self.equal(key, each) for each in gone)
            case Call("dict", (name, _)):
                return self.equal(name, key)
        return self.truthy(applied("hasKey", [whole, key]))

    def _at_top(self, key: str) -> When:
        return ~self.is_kind(self.values.at((key,)), "invalid")

    def contains(self, whole: Any, item: Any) -> When:
        if isinstance(item, Term):
            cases = self.cases(item, "open")
            if not any(isinstance(case.value, Term) for case in cases):
                return some(case.when & self.contains(whole, case.value) for case in cases)
        match whole:
            case Choice(options):
                return some(when & self.contains(each, item) for when, each in options)
            case Items(entries):
                return some(
                    when & (self.contains(e.whole, item) if isinstance(e, Spread) else self._is_item(item, e))
                    for when, e in entries
                )
            case Ref(path) if isinstance(item, str | int | float):
                self.values.samples.setdefault(path, [])
                return self.values.atom(Test(path, "in", item))
            case Call(name, (inner,)) if name in REORDERING:
                return self.contains(inner, item)
            case Call("compact", (inner,)):
                return self.contains(inner, item) & self.truthy(item)
            case Call("without", (inner, *gone)):
                return self.contains(inner, item) & every(~self.equal(item, each) for each in gone)
            case Call("keys", maps):
                return some(self.has_key(each, item) for each in maps)
            case list() | None:
                return some(self.equal(item, each) for each in whole or ())
        return self.truthy(whole) & self.truthy(applied("has", [item, whole]))

    def _is_item(self, item: Any, member: Any) -> When:
        """A named item is in the list in its own right, so the other item need not stand for it."""
        is_other = isinstance(member, Ref) and member.path[-1] == OTHER
        is_named = is_other and item in self.values.ranged.get(member.path[:-1], ())
        return FALSE if is_named and isinstance(item, str) else self.equal(item, member)

    def numbered(self, whole: Any, is_map: bool = False) -> list[Member]:
        """The members, where a list's have their index as the key."""
        found, counts = [], {0: TRUE}
        for when, key, each in self.members(whole, is_map):
            if key is None:
                found.append((when, choice((there, count) for count, there in counts.items()), each))
                sizes = range(min(counts), max(counts) + 2)
                more = ((n, counts.get(n, FALSE) & ~when | counts.get(n - 1, FALSE) & when) for n in sizes)
                counts = {count: there for count, there in more if there.satisfiable()}
            else:
                found.append((when, key, each))
        return found

    def members(self, whole: Any, is_map: bool = False) -> list[Member]:
        """`is_map` decides only for a value that has no default."""
        if not isinstance(whole, Term):
            return self._members(whole, is_map)
        if (whole, is_map) not in self._listed:
            self._listed[whole, is_map] = [e for e in self._members(whole, is_map) if e[0].satisfiable()]
        return self._listed[whole, is_map]

    def _members(self, whole: Any, is_map: bool) -> list[Member]:
        match whole:
            case list():
                return [(TRUE, None, each) for each in whole]
            case dict():
                return [(TRUE, key, whole[key]) for key in sorted(whole)]
            case Files(files):
                return [(TRUE, name, files[name].decode(errors="replace")) for name in sorted(files)]
            case int() if whole <= MAX_LENGTH:
                return [(TRUE, None, each) for each in range(whole)]
            case None | str() | float():
                return []
            case Ref(_, default):
                return [] if isinstance(default, bool | float) else self.values.members(whole, is_map)
            case Choice(options):
                found = [(when & w, k, v) for when, each in options for w, k, v in self.members(each, is_map)]
                return found if any(key is None for _, key, _ in found) else _one_for_each_key(found)
            case Items(entries):
                return [
                    (when & inner, None, value)
                    for when, each in entries
                    for inner, _, value in (
                        self.members(each.whole) if isinstance(each, Spread) else [(TRUE, None, each)]
                    )
                ]
            case Table(entries, under):
                own = [(when, key, each) for key, (when, each) in entries.items()]
                return _by_key([*own, *(e for e in self.members(under, True) if e[1] not in entries)])
        return self._members_of_call(whole)

    def _members_of_call(self, whole: Any) -> list[Member]:
        match whole:
            case Call(name, parts) if name in MERGES:
                both = _by_key([each for part in parts for each in self.members(part, True)])
                keys = dict.fromkeys(key for _, key, _ in both if isinstance(key, str))
                named = [(some(w for w, k, _ in both if k == key), key, self.get(whole, key)) for key in keys]
                return [*named, *_one_for_each_key([each for each in both if each[1] not in keys])]
            case Call("dict", (key, each)):
                return [(TRUE, key, each)]
            case Call("uniq", (inner,)):
                return _once(self.members(inner))
            case Call(name, (inner,)) if name in REORDERING:
                found = self.members(inner)[:: -1 if name == "reverse" else 1]
                return sorted(found, key=lambda each: _order(each[2])) if name == "sortAlpha" else found
            case Call("compact", (inner,)):
                return [(when & self.truthy(each), key, each) for when, key, each in self.members(inner)]
            case Call("without" | "omit" as name, (inner, *gone)):
                return [
                    (when & every(~self.equal(key if name == "omit" else each, e) for e in gone), key, each)
                    for when, key, each in self.members(inner, name == "omit")
                ]
            case Call("keys" | "values" as name, maps):
                inside = (member for each in maps for member in self.members(each, True))
                return [(when, None, key if name == "keys" else each) for when, key, each in inside]
        return self._computed_members(whole)

    def _computed_members(self, whole: Any) -> list[Member]:
        """Each stays a term, so that a test on it is not decided by the values as they are configured."""
        if list(islice(within(whole), _MOST_PARTS, _MOST_PARTS + 1)):
            return [
                (self.truthy(lost := self.past_limit("what it goes through is too intricate")), None, lost)
            ]
        found: dict[object, Member] = {}
        for when, value, _ in self.cases(whole, "varied"):
            if isinstance(value, Opaque | int):
                lost = value if isinstance(value, Opaque) else Opaque("it goes through too many", whole)
                found[OTHER] = (when & self.truthy(whole), None, lost)
                continue
            for at, (_, key, each) in enumerate(self.members(value)):
                index = at if key is None else key
                term = Call("index", (whole, index)) if paths_in(whole) else each
                there, _, old = found.get(index, (FALSE, None, None))
                found[index] = (there | when, key, term if paths_in(whole) else either(when, term, old))
        if not found and paths_in(whole):
            return [(self.truthy(whole), None, Call("index", (whole, 0)))]
        return list(found.values())


def is_a_map(value: Any) -> bool | None:
    """None if that is not known."""
    if isinstance(value, Choice):
        return max((is_a_map(each) for _, each in value.options), key=[None, False, True].index)
    value = value.default if isinstance(value, Ref) else value
    if isinstance(value, Call) and value.name == "parsed":
        return is_a_map(value.arguments[0])
    is_merged = isinstance(value, Call) and value.name in (*MERGES, "omit")
    return None if value is None else is_merged or isinstance(value, dict | Table)


def _order(value: Any) -> tuple[bool, str]:
    return (False, value) if isinstance(value, str) else (True, "")


def _by_key(members: list[Member]) -> list[Member]:
    return sorted(members, key=lambda each: _order(each[1]))


def _one_for_each_key(members: list[Member]) -> list[Member]:
    """Or a map that is changed under many conditions would have each member once for each way."""
    ways: dict[Any, list[tuple[When, Any]]] = {}
    for when, key, each in members:
        earlier = some(there for there, _ in ways.setdefault(key, []))
        ways[key].append((when & ~earlier, each))
    return _by_key([(some(when for when, _ in each), key, choice(each)) for key, each in ways.items()])


def _once(members: list[Member]) -> list[Member]:
    found: list[Member] = []
    for when, key, each in members:
        at = next((at for at, old in enumerate(found) if same(old[2], each)), len(found))
        found[at : at + 1] = [(when | some(old[0] for old in found[at : at + 1]), key, each)]
    return found
