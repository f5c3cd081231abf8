"""Work out whose `/finalizers` a `blockOwnerDeletion` refusal was about."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from rbacgen.access.authorizer import Identity
from rbacgen.access.grants import Grants
from rbacgen.analyses.audit.context import Owner
from rbacgen.analyses.audit.findings import RequiredRequest, UnexplainedDenial
from rbacgen.analyses.audit.logs.forbidden import Target
from rbacgen.analyses.audit.users import own_objects
from rbacgen.model.matching import Permission, Request
from rbacgen.model.objects import Role, Rule
from rbacgen.model.permission_set import PermissionSet
from rbacgen.sources.loading import load
from rbacgen.sources.views import View


class _Resource(NamedTuple):
    group: str
    name: str

    def __str__(self) -> str:
        return Permission("", self.group, self.name).target


class Owners:
    def __init__(self, view: View) -> None:
        self._view = view

    def resource_of(self, owner: Owner) -> _Resource | None:
        """By the catalogue, or for a custom kind, by the plural that the sources' rules use for it."""
        kind = owner.kind.lower()
        if known := self._view.catalogue.find(kind, owner.group):
            return _Resource(known[0].group, known[0].name)
        plurals = (_plural(kind), kind + "s", kind + "es", kind)
        named = (
            each for each in self._mentioned if each.name in plurals and owner.group in (None, each.group)
        )
        if found := next(named, None):
            return found
        return None if owner.group is None or not kind else _Resource(owner.group, _plural(kind))

    def needs(
        self, identity: Identity, dependent: Target, namespace: str, owners: Iterable[Owner]
    ) -> list[RequiredRequest | UnexplainedDenial]:
        subject = _Resource(dependent.group, dependent.resource)
        shown = [(resource, owner.name) for owner in owners if (resource := self.resource_of(owner))]
        if shown:
            why = f"its {subject} set blockOwnerDeletion on their owner"
            return [self._need(identity, resource, namespace, why, name) for resource, name in shown]

        def lacks(resource: _Resource) -> bool:
            request = self._need(identity, resource, namespace, "").request
            return not self._view.authorizer.decide(identity, request).allowed

        why = f"its {subject} set blockOwnerDeletion; the log does not name the owner, but "
        built_in = _with_part(_rules(self._kubernetes, identity), "finalizers", subject)
        if built_in and sum(map(lacks, built_in)) <= 1:
            why += "Kubernetes' own policy gives this controller the permission"
            return [self._need(identity, resource, namespace, why) for resource in built_in]

        declared = _with_part(self._declared_rules(identity), "finalizers", subject)
        reconciled = _with_part(self._declared_rules(identity), "status", subject)
        if len(lacking := list(filter(lacks, declared))) == 1:
            return [self._need(identity, lacking[0], namespace, why + "the policy declares it as one")]
        if len(reconciled) == 1 and not declared:
            why += "this is the only resource whose status the user writes"
            if lacks(reconciled[0]):
                return [self._need(identity, reconciled[0], namespace, why)]
        candidates = sorted({*built_in, *declared, *reconciled})
        held = [each for each in candidates if not lacks(each)]
        return [
            UnexplainedDenial(
                identity.user, unknown_owner(dependent, [c for c in candidates if c not in held], held)
            )
        ]

    def _need(
        self, identity: Identity, owner: _Resource, namespace: str, why: str, name: str = ""
    ) -> RequiredRequest:
        known = self._view.catalogue.get(*owner)
        scope = namespace if known is None or known.namespaced else ""
        request = Request("update", owner.group, owner.name, "finalizers", "", scope)
        return RequiredRequest(identity, request, why, (request._replace(name=name),) if name else ())

    def _declared_rules(self, identity: Identity) -> list[Rule]:
        """What the user holds, and what its roles would hold under other gates."""
        table = self._view.authorizer.table
        bound = {
            each.role for each in table.bindings_in(identity.keys, ["", *table.namespaces(identity.keys)])
        }
        roles = (item for item in own_objects(self._view) if isinstance(item, Role) and item.key in bound)
        return _rules(table, identity) + [rule for role in roles for rule in role.rules]

    @cached_property
    def _mentioned(self) -> list[_Resource]:
        rules = (rule for item in own_objects(self._view) if isinstance(item, Role) for rule in item.rules)
        return sorted(
            {_Resource(g, name.partition("/")[0]) for r in rules for g in r.groups for name in r.resources}
        )

    @cached_property
    def _kubernetes(self) -> Grants:
        return Grants(self._view.base if len(self._view.base) else load("builtin").rbac)


def unknown_owner(dependent: Target, lacking: Iterable[object] = (), held: Iterable[object] = ()) -> str:
    message = (
        f"setting blockOwnerDeletion on {_Resource(dependent.group, dependent.resource)} was refused. "
        "It takes update on the owner's /finalizers, and neither the log nor the policy shows the owner."
    )
    if names := " or ".join(map(str, lacking)):
        message += f" It may be {names}."
    if names := " and ".join(map(str, held)):
        message += f" The policy grants that for {names}: the owner is another, or the cluster lagged behind."
    return message + " An audit log at the level Request names the owner."


def _rules(table: Grants, identity: Identity) -> list[Rule]:
    held = (table.held(identity.keys, namespace) for namespace in ("", *table.namespaces(identity.keys)))
    return list(PermissionSet.union(held).rules)


def _with_part(rules: Iterable[Rule], subresource: str, dependent: _Resource) -> list[_Resource]:
    """The resources of which the rules can write that part. The dependent's own is a mistake, and no clue."""
    found: set[_Resource] = set()
    for rule in rules:
        if not {"update", "patch", "*"}.isdisjoint(rule.verbs):
            parents = [each.partition("/")[0] for each in rule.resources if each.endswith(f"/{subresource}")]
            found |= {
                _Resource(group, name)
                for group in rule.groups
                for name in parents
                if "*" not in (group, name)
            }
    # Rules still list the group that the workloads left long ago.
    return sorted(each for each in found if each != dependent and each.group != "extensions")


def _plural(kind: str) -> str:
    """The usual plural, for a kind that nothing else names."""
    if kind.endswith("y") and kind[-2:-1] not in "aeiou":
        return kind[:-1] + "ies"
    return kind + ("es" if kind.endswith(("s", "x", "ch", "sh")) else "s")
