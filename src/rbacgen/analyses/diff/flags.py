"""Mark the granted permissions that a privilege check would flag, or that open a chain."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any

from rbacgen.access.privileges import (
    BROAD_SUBJECT,
    BROAD_SUBJECTS,
    CLUSTER_ADMIN,
    WILDCARD,
    privilege_names,
    privileges,
    scope_of,
)
from rbacgen.analyses.diff.changes import ChangeGroup, Changes, Holding
from rbacgen.analyses.diff.difference import Difference, NewChain
from rbacgen.model.matching import meet
from rbacgen.model.objects import RULE_FIELDS, Key, Rule
from rbacgen.model.permission_set import PermissionSet
from rbacgen.model.release import Release

OPENS_A_CHAIN = "escalation-path"
_OF_ONE_NAMESPACE = ("read-secrets", "impersonate", "pod-exec", "change-pods", "create-token")
"""The privileges that give no more than the accounts, pods and secrets of their namespace."""


def flagged(
    difference: Difference,
    release: Release | None = None,
    broad_roles: Iterable[Key] = (),
    expected: Iterable[Rule] = (),
    confined: Container[str] = (),
) -> Difference:
    """The difference, with the privilege checks that each granted permission would trip in a release.

    Everybody holds the `broad_roles`. It is no privilege that everybody gains what is `expected`, nor
    that somebody gets at the pods and accounts of a `confined` namespace.
    """
    causes, broad = _causes(difference.chains), {*BROAD_SUBJECTS, *broad_roles}
    usual = PermissionSet(expected)
    permissions, indirect = (
        Changes(
            (
                part
                for group in changes.groups
                for part in _flagged(group, release, causes, broad, usual, confined)
            ),
            changes.space,
        )
        for changes in (difference.permissions, difference.indirect)
    )
    return replace(difference, permissions=permissions, indirect=indirect)


def _causes(chains: Sequence[NewChain]) -> dict[Holding, set[Rule]]:
    """What the chains rest on, under each subject and role that may be shown to gain it."""
    found: dict[Holding, set[Rule]] = defaultdict(set)
    for each in chains:
        for held in each.causes:
            subjects = (held.subject, *(each.alike if held.subject == each.chain.subject else ()))
            roles = [*([held.role.key] if held.role else []), *([held.binding.role] if held.binding else [])]
            for holding in (*((s, held.namespace) for s in subjects), *((r, r.namespace) for r in roles)):
                found[holding].add(held.rule)
    return found


def _flagged(
    group: ChangeGroup,
    release: Release | None,
    causes: Mapping[Holding, set[Rule]],
    broad: Container[Key],
    expected: PermissionSet,
    confined: Container[str],
) -> Iterator[ChangeGroup]:
    if group.change == "revoked":
        yield group
        return
    alike: dict[tuple[str, frozenset[Rule], bool, bool], list[Holding]] = defaultdict(list)
    for holding in group.holdings:
        holder, where = holding
        opening = frozenset(causes.get(holding, ()))
        alike[scope_of(where), opening, holder in broad, where in confined].append(holding)
    for (scope, opening, is_broad, is_confined), holdings in alike.items():
        # Any ordinary namespace stands for all of them.
        namespace = "default" if scope == "namespace" else holdings[0][1]
        rules = [
            each._replace(
                rule=replace(piece, origin=each.rule.origin),
                flags=tuple(flag for flag in flags if not (is_confined and _stays_inside(flag, piece)))
                + (BROAD_SUBJECT,) * (is_broad and not expected.covers(piece)),
            )
            for each in group.rules
            for piece, flags in _by_flags(each.rule, namespace, release, opening)
        ]
        yield group._replace(rules=rules, holdings=holdings)


def _stays_inside(flag: str, rule: Rule) -> bool:
    """What a wildcard reaches in the groups that it names has flags of its own, and is judged by those."""
    return flag in _OF_ONE_NAMESPACE or (flag == WILDCARD and "*" not in rule.groups)


@lru_cache(maxsize=4096)
def _by_flags(
    rule: Rule, namespace: str, release: Release | None, causes: frozenset[Rule]
) -> Sequence[tuple[Rule, tuple[str, ...]]]:
    """The rule in pieces, in each of which all the permissions trip the same checks."""
    found = privileges(rule, namespace, release)
    opening = [each for each in causes if meet(rule, each)]
    if not (found or opening) or (found and found[0].check == CLUSTER_ADMIN):
        return [(rule, tuple(each.check for each in found))]

    def alike(field: str) -> list[tuple[str, ...]]:
        words: dict[object, list[str]] = defaultdict(list)
        for word in getattr(rule, field):
            kind = word if "*" in word else tuple(word in getattr(each.rule, field) for each in found)
            only: dict[str, Any] = {field: (word,)}
            alone = replace(rule, **only)
            words[kind, *(meet(alone, each) is None for each in opening)].append(word)
        return list(map(tuple, words.values())) or [()]

    verbs_of: dict[tuple[tuple[tuple[str, ...], ...], tuple[str, ...]], list[str]] = defaultdict(list)
    for lists in product(*map(alike, RULE_FIELDS)):
        verbs, groups, resources, names, urls = (words[:1] for words in lists)
        single = Rule(verbs, groups, resources, names, urls)
        flags = privilege_names(single, namespace, release)
        flags += (OPENS_A_CHAIN,) * any(meet(single, each) for each in opening)
        verbs_of[lists[1:], flags] += lists[0]
    return [
        (Rule(tuple(listed), groups, resources, names, urls), flags)
        for ((groups, resources, names, urls), flags), listed in verbs_of.items()
    ]
