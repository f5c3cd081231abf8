"""Keep `resourceNames` pointing at the roles, bindings, accounts and namespaces that they name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rbacgen.errors import Diagnostic
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of
from rbacgen.model.grouping import in_words
from rbacgen.model.objects import (
    CLUSTER_KINDS,
    KINDS,
    RBAC_GROUP,
    Binding,
    Guard,
    Key,
    Object,
    Role,
    Rule,
    user_key,
    user_name,
)
from rbacgen.model.parts import entries, presence
from rbacgen.outputs.transform.relocate.ownership import Ownership
from rbacgen.outputs.transform.relocate.placement import Placement, Refusal

_KIND_NAMED = {
    **{("" if kind == "ServiceAccount" else RBAC_GROUP, f"{kind.lower()}s"): kind for kind in KINDS},
    ("", "namespaces"): "Namespace",
    ("", "users"): "User",
    ("", "groups"): "Group",
    ("authentication.k8s.io", "serviceaccounts"): "ServiceAccount",
    ("authentication.k8s.io", "users"): "User",
    ("authentication.k8s.io", "groups"): "Group",
}
_WILDCARDS = ("*", "*/token")


class ResourceNames:
    def __init__(self, objects: Sequence[Object], ownership: Ownership, placement: Placement) -> None:
        self._ownership = ownership
        self._placement = placement
        self._bound_in: dict[Key, set[str]] = defaultdict(set)
        for item in objects:
            if isinstance(item, Binding):
                self._bound_in[item.role].add(item.namespace)

    def rules(self, role: Role) -> Iterator[Rule]:
        """The role's rules. One is split if a name changes for only some of its resources."""
        for rule in role.rules:
            changed = self._when_changed(role, rule)
            if changed is NEVER:
                yield rule
                continue
            parts = list(self._parts(role, rule))
            if len(parts) == 1:
                yield parts[0]
            else:
                yield replace(rule, origin=rule.origin.narrowed(~changed))
                yield from (replace(part, origin=part.origin.narrowed(changed)) for part in parts)

    def refusals(self, role: Role) -> Iterator[Refusal]:
        """A wildcard cannot be split into the resource whose object is renamed and all the rest."""
        for rule in role.rules:
            if not (kinds := _kinds_under_wildcard(rule)):
                continue
            changed = any_of(self._renamed(role, kind, name)[1] for kind in kinds for name in rule.names)
            problem = Diagnostic(
                f"{in_words(rule)} names, under a wildcard, an object whose name changes",
                "List the resources in place of the wildcard.",
                rule.origin,
                str(role.key),
            )
            yield Refusal(changed & role.origin.condition & presence(rule), problem)

    def changing(self, role: Role, rule: Rule) -> list[str]:
        """Those of the rule's names that the placement changes."""
        kinds = (*_kinds(rule), *_kinds_under_wildcard(rule))
        return [name for name in rule.names if any(self._renamed(role, k, name)[0] != name for k in kinds)]

    def mentioned(self, role: Role) -> Iterator[Key]:
        """The objects and subjects that the role's rules name."""
        for rule in role.rules:
            for kind in _kinds(rule):
                for name in rule.names:
                    if kind == "User":
                        yield user_key(name)
                    elif kind in (*CLUSTER_KINDS, "Group"):
                        yield Key(kind, "", name)
                    elif kind != "Namespace" and not self._names_own(role, kind, name):
                        places = self._reach(role) or self._ownership.homes
                        yield from (Key(kind, namespace, name) for namespace in places)

    def _when_changed(self, role: Role, rule: Rule) -> Condition:
        return any_of(self._renamed(role, kind, name)[1] for kind in _kinds(rule) for name in rule.names)

    def _parts(self, role: Role, rule: Rule) -> Iterator[Rule]:
        resources: dict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
        for group in rule.groups:
            for resource in rule.resources:
                kind = _kind(group, resource)
                resources[group, tuple(self._renamed(role, kind, n)[0] for n in rule.names)].append(resource)
        groups: dict[tuple[tuple[str, ...], tuple[str, ...]], list[str]] = defaultdict(list)
        for (group, names), listed in resources.items():
            groups[tuple(listed), names].append(group)
        for (kept, names), found in groups.items():
            yield replace(rule, groups=tuple(found), resources=kept, names=names, guards=_guards(rule, names))

    def _renamed(self, role: Role, kind: str, name: str) -> tuple[str, Condition]:
        """The new name, and when it differs from the old."""
        ownership, placement = self._ownership, self._placement
        if kind == "Namespace":
            return (placement.moved(name), placement.moves) if name in ownership.homes else (name, NEVER)
        if kind in ("User", "Group"):
            key = user_key(name) if kind == "User" else Key(kind, "", name)
            moved = placement.moves if key in ownership.moving or ownership.home_of_group(name) else NEVER
            renamed = placement.renames if key in ownership.declared else NEVER
            return user_name(ownership.placed(key, placement)), moved | renamed
        if self._names_own(role, kind, name):
            return placement.prefix + name, placement.renames
        return name, NEVER

    def _names_own(self, role: Role, kind: str, name: str) -> bool:
        found = self._ownership.namespaces_with(kind, name)
        reach = self._reach(role)
        return bool(found if kind in CLUSTER_KINDS or not reach else found & reach)

    def _reach(self, role: Role) -> frozenset[str]:
        """The namespaces in which the role grants; none if it may be any."""
        bound_in = {role.namespace} if role.namespace else self._bound_in[role.key]
        return frozenset(() if "" in bound_in else bound_in)


def _guards(rule: Rule, names: Sequence[str]) -> tuple[Guard, ...]:
    """The rule's guards under its new names. A name that two have become is there when either was."""
    conditions: dict[str, Condition] = defaultdict(lambda: NEVER)
    for name, (_, condition) in zip(names, entries(rule, "names"), strict=True):
        conditions[name] |= condition
    return (
        *(guard for guard in rule.guards if guard.field != "names"),
        *(
            Guard("names", name, condition)
            for name, condition in conditions.items()
            if condition is not ALWAYS
        ),
    )


def _kind(group: str, resource: str) -> str:
    parent = resource.partition("/")[0]
    groups = ("", RBAC_GROUP) if group == "*" else (group,)
    return next((_KIND_NAMED[each, parent] for each in groups if (each, parent) in _KIND_NAMED), "")


def _kinds_under_wildcard(rule: Rule) -> list[str]:
    if not any(resource in _WILDCARDS for resource in rule.resources):
        return []
    named = (kind for (group, _), kind in _KIND_NAMED.items() if {group, "*"}.intersection(rule.groups))
    return sorted({kind for kind in named if "*" in rule.resources or kind == "ServiceAccount"})


def _kinds(rule: Rule) -> list[str]:
    if not rule.names:
        return []
    return sorted({_kind(group, resource) for group in rule.groups for resource in rule.resources} - {""})
