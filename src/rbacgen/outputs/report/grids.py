"""Matrices of resources by verbs, and the list of the resources in them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from rbacgen.catalogue import Catalogue
from rbacgen.model.grouping import USUAL_VERBS, in_reading_order
from rbacgen.model.matching import Permission, covers
from rbacgen.model.objects import Rule
from rbacgen.outputs.report.records import GridRecord, Positioned, ResourceRecord, RowRecord, Words


class Target(NamedTuple):
    """A resource or a URL, as a rule spells it."""

    is_url: bool
    group: str
    resource: str

    def permission(self, verb: str, name: str | None = None) -> Permission:
        if self.is_url:
            return Permission(verb, url=self.resource)
        return Permission(verb, self.group, self.resource, name)

    def __str__(self) -> str:
        # `deployments.apps` written as a resource grants nothing, and must not pass for the real thing.
        if not self.is_url and (
            "." in self.resource or "/" in self.group or not self.resource[:1].strip("/")
        ):
            return f'"{self.resource}" in the group "{self.group}"'
        return self.permission("").target


def targets_of(rule: Rule) -> list[Target]:
    resources = [Target(False, group, resource) for group in rule.groups for resource in rule.resources]
    return list(dict.fromkeys(resources + [Target(True, "", url) for url in rule.urls]))


_Reach = tuple[Target, str | None]
"""A target and one name, or None for any name."""


class NamingRules:
    """Some rules, filed by what they name. Each rule is known by its position."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self.naming: dict[_Reach, list[int]] = {}
        self._first: dict[_Reach, dict[str, int]] = {}
        for position, rule in enumerate(rules):
            for target in targets_of(rule):
                for name in dict.fromkeys((not target.is_url and rule.names) or (None,)):
                    self.naming.setdefault((target, name), []).append(position)

    def first_rules(self, reach: _Reach) -> dict[str, int]:
        """The verbs allowed by naming exactly this, each with the first rule that does."""
        if reach not in self._first:
            positions = reversed(self.naming[reach])
            self._first[reach] = {verb: at for at in positions for verb in self.rules[at].verbs}
        return self._first[reach]


class Grids:
    """Makes matrices. Equal rows and equal matrices share one record."""

    def __init__(self, rules: Iterable[Rule], catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        named = {target for rule in set(rules) for target in targets_of(rule)}
        known = {Target(False, resource.group, resource.name) for resource in catalogue.resources}
        self._positions = {
            target: position for position, target in enumerate(sorted(named | known, key=_order))
        }
        self._wider = dict(_wider_targets(list(self._positions)))
        self._made: dict[object, int] = {}
        self.rows = Positioned[RowRecord]()
        self.grids = Positioned[GridRecord]()

    def of(
        self, rules: Sequence[Rule], *, namespaced: bool = False, beneath: NamingRules | None = None
    ) -> int:
        """The position of the rules' matrix. `beneath` is what the holder has cluster-wide as well."""
        # A namespace makes a difference only to URLs, which it never grants.
        key = (tuple(rules), namespaced and any(rule.urls for rule in rules), beneath)
        position = self._made.get(key)
        if position is None:
            rows = tuple(self.rows[row] for row in self._rows(NamingRules(rules), namespaced, beneath))
            position = self._made[key] = self.grids[GridRecord(rows)]
        return position

    def resources(self) -> list[ResourceRecord]:
        return [self._resource(target) for target in self._positions]

    def _rows(self, held: NamingRules, namespaced: bool, beneath: NamingRules | None) -> list[RowRecord]:
        # Names that the same rules allow share a row.
        names_of: dict[RowRecord, list[str]] = {}
        for (target, name), exact in held.naming.items():
            if namespaced and target.is_url:
                continue
            wider = list(self._wider_grants((target, name), held, beneath))
            verbs = _spelt_out(frozenset(held.first_rules((target, name))))
            implied: Words = ()
            if wider and "*" not in verbs:
                implied = tuple(v for v in _spelt_out(frozenset(verb for verb, _ in wider)) if v not in verbs)
            rules = (*exact, *sorted({position for _, position in wider}.difference(exact)))
            row = RowRecord(self._positions[target], () if name is None else ("",), verbs, implied, rules)
            names_of.setdefault(row, []).extend(() if name is None else (name,))
        return sorted(row._replace(names=tuple(names)) if names else row for row, names in names_of.items())

    def _wider_grants(
        self, reach: _Reach, held: NamingRules, beneath: NamingRules | None
    ) -> Iterator[tuple[str, int]]:
        """The verbs that a wildcard, a rule for any name or a cluster-wide rule gives, each with its rule."""
        target, name = reach
        for each in product((target, *self._wider[target]), {name, None}):
            if each != reach and each in held.naming:
                yield from held.first_rules(each).items()
            if beneath and each in beneath.naming:
                # The rules beneath are counted after the holder's own.
                yield from ((verb, len(held.rules) + at) for verb, at in beneath.first_rules(each).items())

    def _resource(self, target: Target) -> ResourceRecord:
        wider = tuple(self._positions[each] for each in self._wider[target])
        if target.is_url:
            return ResourceRecord(str(target), "URL", (), "url", wider)
        group = {"": "the core group", "*": "every group"}.get(target.group, target.group)
        known = self._catalogue.get(target.group, target.resource)
        if known is None:
            what, reach = ("Every resource", "wildcard") if target.resource == "*" else ("Resource", "")
            return ResourceRecord(str(target), f"{what} of {group}", (), reach, wider)
        what = "Resource" if known.namespaced else "Cluster-scoped resource"
        what = "Subresource" if known.subresource else what
        aliases = (known.kind, *known.short_names)
        return ResourceRecord(
            str(target), f"{what} of {group}", aliases, "" if known.namespaced else "cluster", wider
        )


def _order(target: Target) -> tuple[bool, bool, Target]:
    """What reaches into every group comes first, where nobody can miss it, and the URLs last."""
    return target.is_url, target.group != "*", target


@cache
def _spelt_out(verbs: frozenset[str]) -> Words:
    return tuple(in_reading_order(verbs.union(USUAL_VERBS) if "*" in verbs else verbs))


def _wider_targets(targets: Sequence[Target]) -> Iterator[tuple[Target, list[Target]]]:
    """Each target, with the others that cover it. Only one with a `*` can, in its own group or in all."""
    wildcards: dict[str, list[tuple[Target, Rule]]] = defaultdict(list)
    every_group: dict[str, tuple[Target, Rule]] = {}
    for target in targets:
        entry = target, target.permission("get").as_rule()
        if "*" in target.resource:
            wildcards[target.group].append(entry)
        elif target.group == "*":
            every_group[target.resource] = entry
    for target in targets:
        candidates = [each for group in dict.fromkeys((target.group, "*")) for each in wildcards[group]]
        if target.resource in every_group:
            candidates.insert(0, every_group[target.resource])
        wanted = target.permission("get")
        yield target, [wide for wide, rule in candidates if wide != target and covers(rule, wanted)]
