"""Permissions spelt out for each bundled release, and the compact rules that grant them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import groupby
from typing import TYPE_CHECKING

from rbacgen.model.conditions import ALWAYS, NEVER, Condition, Since, any_of, constant, substitute
from rbacgen.model.gates import Gate
from rbacgen.model.matching import Permission, covers, permissions
from rbacgen.model.objects import Guard, Rule
from rbacgen.model.origin import Origin
from rbacgen.model.release import Release, bundled_releases

if TYPE_CHECKING:
    from rbacgen.catalogue import Catalogue, Resource

Releases = int
"""Some of the bundled releases, one bit each, oldest lowest."""
Table = dict[tuple[Permission, Condition], Releases]
"""In which releases each permission is granted while a condition holds."""
Row = tuple[Permission, Condition, Releases]
_Shape = tuple[tuple[str, ...], tuple[str, ...]]
"""Verbs, and the names that they are limited to."""
_Entry = tuple[str, str | None, Condition, Releases]

API_VERBS = ("create", "delete", "deletecollection", "get", "list", "patch", "update", "watch")


class BundledSince(Since):
    """A bound that comes from the bundled data and not from the author. A Policy fits it to its releases."""

    __slots__ = ()


def each_release() -> Iterator[tuple[Releases, Release]]:
    return ((1 << at, release) for at, release in enumerate(bundled_releases()))


def add(table: Table, rows: Iterable[Row]) -> None:
    for permission, condition, releases in rows:
        if releases and condition is not NEVER:
            table[permission, condition] = table.get((permission, condition), 0) | releases


def rows_of(rule: Rule, condition: Condition) -> Iterator[Row]:
    """The permissions of a rule without guards, with the condition's bundled bounds settled."""
    for rest, releases in _by_release(condition).items():
        yield from ((permission, rest, releases) for permission in permissions(rule))


def _by_release(condition: Condition) -> dict[Condition, Releases]:
    found: dict[Condition, Releases] = defaultdict(int)
    for bit, release in each_release():
        found[fitted(condition, (release,))] |= bit
    return found


@cache
def as_condition(releases: Releases) -> Condition:
    """The oldest release stands for all before it, and the newest for all after it."""
    runs = [(held, next(run)[1]) for held, run in groupby(each_release(), lambda e: bool(e[0] & releases))]
    starts = [ALWAYS, *(BundledSince(first) for _, first in runs[1:]), NEVER]
    return any_of(starts[at] & ~starts[at + 1] for at, (held, _) in enumerate(runs) if held)


def borrowed(condition: Condition) -> Condition:
    """Another source's condition, such that a policy leaves out what lies beyond its own releases."""
    later = bundled_releases()[1:]

    def value(atom: Condition) -> Condition:
        if isinstance(atom, Since) and atom.release in later:
            return BundledSince(atom.release)
        if isinstance(atom, Gate) and (first := atom.history[0].release) and first in later:
            return atom & BundledSince(first)
        return atom

    return substitute(condition, value)


def fitted(condition: Condition, releases: Sequence[Release]) -> Condition:
    """The condition with only those bundled bounds that fall inside these releases, as plain ones."""

    def value(atom: Condition) -> Condition:
        if not isinstance(atom, BundledSince):
            return atom
        return Since(atom.release) if atom.release in releases[1:] else constant(atom.release <= releases[0])

    return substitute(condition, value)


class KnownResources:
    """The resources of each bundled release, and some custom ones."""

    def __init__(self, custom: Iterable[Resource] = ()) -> None:
        self._custom = tuple(custom)

    @cached_property
    def catalogues(self) -> dict[Releases, Catalogue]:
        from rbacgen.catalogue import bundled

        return {bit: bundled(release).with_resources(self._custom) for bit, release in each_release()}

    @cached_property
    def resources(self) -> dict[Resource, Releases]:
        found: dict[Resource, Releases] = defaultdict(int)
        for bit, catalogue in self.catalogues.items():
            for resource in catalogue.resources:
                found[resource] |= bit
        return found

    def spelt_out(self, wildcard: Permission) -> Iterator[tuple[Permission, Releases]]:
        """The known permissions that it covers."""
        from rbacgen.catalogue.checks import implied_verbs

        verb, group, name = wildcard.verb, wildcard.group or "", wildcard.resource or ""
        # These only add to a request for another verb, which may be the one that is taken out.
        dependent = implied_verbs().difference(API_VERBS)
        if group != "*" and not name.startswith("*"):
            for bit, catalogue in self.catalogues.items():
                resource = catalogue.get(group, name)
                verbs = (resource.verbs - dependent if resource else API_VERBS) if verb == "*" else (verb,)
                yield from ((wildcard._replace(verb=each), bit) for each in verbs)
            return
        rule = wildcard._replace(name=None).as_rule()
        for resource, releases in self.resources.items():
            if covers(rule, Permission(verb, resource.group, resource.name)):
                for each in resource.verbs - dependent if verb == "*" else filter(resource.accepts, (verb,)):
                    yield Permission(each, resource.group, resource.name, wildcard.name), releases


def compact(table: Mapping[tuple[Permission, Condition], Releases], origin: Origin) -> list[Rule]:
    """In each release, one rule for each group and set of verbs. They are sorted by those, URLs last."""
    by_target: dict[Permission, set[_Entry]] = defaultdict(set)
    for (permission, condition), releases in table.items():
        target = permission._replace(verb="", name=None)
        by_target[target].add((permission.verb, permission.name, condition, releases))
    rows: dict[tuple[bool, str, _Shape], dict[str, Condition]] = defaultdict(dict)
    shapes = cache(_shapes)
    for (_, group, resource, _, url), entries in by_target.items():
        for shape, condition in shapes(frozenset(entries)).items():
            rows[url is not None, group or "", shape][url or resource or ""] = condition
    rules = []
    for (are_urls, group, (verbs, names)), targets in sorted(rows.items()):
        listed, conditions = tuple(sorted(targets)), set(targets.values())
        whole = conditions.pop() if len(conditions) == 1 else ALWAYS
        field = "urls" if are_urls else "resources"
        guards = [Guard(field, each, targets[each]) for each in listed if targets[each] != whole]
        rule = Rule(verbs, urls=listed) if are_urls else Rule(verbs, (group,), listed, names)
        rules.append(replace(rule, origin=origin.narrowed(whole), guards=tuple(guards)))
    return rules


def _shapes(entries: frozenset[_Entry]) -> dict[_Shape, Condition]:
    """The rules that list one resource, and when each does."""
    found: dict[_Shape, dict[Condition, Releases]] = defaultdict(lambda: defaultdict(int))
    for bit, _ in each_release():
        held: dict[Condition, set[tuple[str, str | None]]] = defaultdict(set)
        for verb, name, condition, releases in entries:
            if releases & bit:
                held[condition].add((verb, name))
        for condition, pairs in held.items():
            rest = pairs if condition is ALWAYS else pairs - held.get(ALWAYS, set())
            for shape in _grouped(rest):
                found[shape][condition] |= bit
    return {
        shape: any_of(each & as_condition(when[each]) for each in sorted(when, key=str))
        for shape, when in found.items()
    }


def _grouped(pairs: Iterable[tuple[str, str | None]]) -> Iterator[_Shape]:
    """The verbs on any name, and then each further set of verbs with the names that take it."""
    verbs: dict[str | None, set[str]] = defaultdict(set)
    for verb, name in pairs:
        verbs[name].add(verb)
    if on_any := verbs.pop(None, set()):
        yield tuple(sorted(on_any)), ()
    names: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name, listed in verbs.items():
        if name is not None and listed - on_any:
            names[tuple(sorted(listed - on_any))].append(name)
    yield from ((shared, tuple(sorted(named))) for shared, named in names.items())
