"""The permissions that no request used, and how little of each wildcard was."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rbacgen.access.authorizer import Identity
from rbacgen.access.scoped import Scoped
from rbacgen.analyses.audit.findings import Unused, Wildcard
from rbacgen.analyses.audit.usage import Usage
from rbacgen.analyses.audit.users import UserFilter
from rbacgen.catalogue import Catalogue
from rbacgen.errors import RbacgenError
from rbacgen.model.matching import Permission, Request, allows, permissions
from rbacgen.model.objects import Key, Rule
from rbacgen.model.permission_set import PermissionSet
from rbacgen.sources.views import View

MOST_PERMISSIONS = 200_000


def unused(view: View, users: UserFilter, own: Usage, others: Usage) -> tuple[list[Unused], list[Wildcard]]:
    """Of the sources' roles and those that they bind. Those of an aggregated role go to its feeders."""
    table = view.authorizer.table
    # By the role where the rule is written, then by the rule's permission: what was done with it.
    used: dict[Key, dict[Permission, set[Permission]]] = defaultdict(lambda: defaultdict(set))
    for bound_role, request in {*own.by_role(), *others.by_role()}:
        for rule, _, role in table.of_role(bound_role).allowing(request):
            for permission in permissions(_cut_to(rule, request)):
                used[role.key if role else bound_role][permission].add(request._replace(name="").permission)

    written: dict[Key, dict[Rule, None]] = defaultdict(dict)
    for key in _audited_roles(view, users, own):
        for rule, _, role in table.of_role(key):
            written[role.key if role else key][rule] = None
    sets = {role.key: PermissionSet(written[role.key]) for role in view.rbac.roles if role.key in written}
    if (count := sum(each.count() for each in sets.values())) > MOST_PERMISSIONS:
        raise RbacgenError(
            f"the roles spell out {count:,} permissions, and --unused lists at most {MOST_PERMISSIONS:,}",
            "Narrow it with --user, or look at one role with --shrink.",
        )
    idle, wildcards = [], []
    for key, held in sets.items():
        for permission, entry in held.permissions():
            found = Unused(key, Scoped.in_role(permission, key), entry.rule.origin)
            if permission not in used[key]:
                idle.append(found)
            elif "*" in f"{permission._replace(name=None)}":
                seen = sorted(used[key][permission], key=str)
                wildcards.append(Wildcard(found, tuple(seen), _known_within(permission, view.catalogue)))
    return idle, wildcards


def _cut_to(rule: Rule, request: Request) -> Rule:
    """The rule with only those of its entries that match a request which it allows."""
    verbs = tuple(each for each in rule.verbs if allows(replace(rule, verbs=(each,)), request))
    if request.url is not None:
        return Rule(verbs, urls=tuple(e for e in rule.urls if allows(replace(rule, urls=(e,)), request)))
    return Rule(
        verbs,
        tuple(each for each in rule.groups if allows(replace(rule, groups=(each,)), request)),
        tuple(each for each in rule.resources if allows(replace(rule, resources=(each,)), request)),
        tuple(each for each in rule.names if each == request.name),
    )


def _known_within(wildcard: Permission, catalogue: Catalogue) -> int:
    """How many verbs on known resources it stands for."""
    rule = wildcard._replace(name=None).as_rule()
    return sum(allows(rule, request) for request in _known_requests(catalogue))


def _known_requests(catalogue: Catalogue) -> Iterator[Request]:
    for each in catalogue.resources:
        yield from (Request(verb, each.group, each.parent, each.subresource) for verb in each.verbs)


def _audited_roles(view: View, users: UserFilter, usage: Usage) -> Iterable[Key]:
    keys = {role.key for role in view.own.roles} | {binding.role for binding in view.own.bindings}
    if users.patterns:
        table = view.authorizer.table
        named = [Identity.of(subject) for subject in table.subjects if subject.kind != "Group"]
        subjects = {key for each in named if users.covers(each) for key in each.keys}
        keys &= {role for role, _ in usage.by_role()} | {b.role for b in table.bound if b.subject in subjects}
    return sorted(keys)
