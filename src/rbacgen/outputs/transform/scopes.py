"""Divide rules into what a Role can grant and what only a ClusterRole can."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rbacgen.catalogue import Catalogue
from rbacgen.errors import RbacgenError
from rbacgen.model.matching import Permission, covers
from rbacgen.model.objects import Rule
from rbacgen.support.text import did_you_mean

_Pair = tuple[str, str]
"""A group and a resource."""


class Scopes:
    """An unknown resource counts as namespaced, which errs towards granting less."""

    def __init__(self, catalogue: Catalogue, cluster_scoped: Iterable[str] = ()) -> None:
        self._catalogue = catalogue
        self._stated = [(group, name) for name, _, group in (each.partition(".") for each in cluster_scoped)]
        for group, name in self._stated:
            known = catalogue.get(group, name)
            if not name or "*" in name + group or "/" in name + group or (known and known.namespaced):
                raise RbacgenError(
                    f"{_spelt((group, name))!r} is not a resource without a namespace",
                    "Name a cluster-scoped custom resource, as in clusterissuers.cert-manager.io.",
                )
        known_pairs = ((each.group, each.name) for each in catalogue.resources if not each.namespaced)
        self._cluster_scoped = sorted({*known_pairs, *self._stated})
        self._assumed: set[_Pair] = set()
        self._wildcards: set[_Pair] = set()
        self._unused = set(self._stated)

    def split(self, rules: Iterable[Rule]) -> tuple[tuple[Rule, ...], tuple[Rule, ...]]:
        """The rules for inside a namespace, and those for outside."""
        inside: list[Rule] = []
        outside: list[Rule] = []
        for rule in rules:
            if rule.urls:
                outside.append(rule)
                continue
            pairs = [(group, resource) for group in rule.groups for resource in rule.resources]
            local = [pair for pair in pairs if self._may_be_namespaced(pair)]
            wide = [each for pair in pairs for each in self._without_namespace(pair, rule.verbs)]
            self._unused -= {(group, resource.partition("/")[0]) for group, resource in wide}
            inside += _regrouped(rule, local)
            outside += _regrouped(rule, wide)
        return tuple(inside), tuple(outside)

    def notes(self) -> Iterator[str]:
        for pair in sorted(self._unused):
            advice = did_you_mean(_spelt(pair), map(_spelt, self._assumed))
            yield f"--cluster-scoped {_spelt(pair)} matches no cluster-wide grant. {advice}".rstrip()
        if self._assumed:
            listed = ", ".join(map(_spelt, sorted(self._assumed)))
            yield f"not known, and so taken to be namespaced (--cluster-scoped says otherwise): {listed}"
        if self._wildcards:
            listed = ", ".join(map(_spelt, sorted(self._wildcards)))
            yield f"outside namespaces, a wildcard keeps only known and --cluster-scoped resources: {listed}"

    def _may_be_namespaced(self, pair: _Pair) -> bool:
        if _is_wildcard(pair):
            self._wildcards.add(pair)
            return True
        scope = self._namespaced(pair)
        if scope is None and not self._catalogue.removed_in(*pair):
            self._assumed.add((pair[0], pair[1].partition("/")[0]))
        return scope is not False

    def _without_namespace(self, pair: _Pair, verbs: tuple[str, ...]) -> list[_Pair]:
        """A wildcard is spelt out: left as it is, it would reach into every namespace."""
        if not _is_wildcard(pair):
            return [pair] if self._namespaced(pair) is False else []
        rule = Rule(("*",), (pair[0],), (pair[1],))
        matched = (each for each in self._cluster_scoped if covers(rule, Permission("*", *each)))
        return [
            each
            for each in matched
            if "*" in verbs or not (known := self._catalogue.get(*each)) or any(map(known.accepts, verbs))
        ]

    def _namespaced(self, pair: _Pair) -> bool | None:
        group, parent = pair[0], pair[1].partition("/")[0]
        if (group, parent) in self._stated:
            return False
        known = self._catalogue.get(*pair) or self._catalogue.get(group, parent)
        return known.namespaced if known else None


def _is_wildcard(pair: _Pair) -> bool:
    return pair[0] == "*" or pair[1].partition("/")[0] == "*"


def _spelt(pair: _Pair) -> str:
    return Permission("", *pair).target


def _regrouped(rule: Rule, pairs: Iterable[_Pair]) -> list[Rule]:
    """The rule for exactly these pairs. Groups share a rule only if they have the same resources."""
    resources: dict[str, list[str]] = defaultdict(list)
    for group, resource in dict.fromkeys(pairs):
        resources[group].append(resource)
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for group, listed in resources.items():
        groups[tuple(listed)].append(group)
    return [replace(rule, groups=tuple(found), resources=kept) for kept, found in groups.items()]
