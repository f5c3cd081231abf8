"""Tenants that gain something outside their own namespaces."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator
from functools import cache

from rbacgen.access.escalation.goals import named_namespaces
from rbacgen.access.grants import Grants
from rbacgen.access.privileges import privilege_names
from rbacgen.analyses.diff.comparison import Comparison
from rbacgen.analyses.diff.difference import USER_ROLES
from rbacgen.analyses.diff.objects import ObjectChange
from rbacgen.model.conditions import any_of
from rbacgen.model.matching import Request
from rbacgen.model.objects import Key, home_of
from rbacgen.support.text import listed

BEYOND_TENANT = "beyond-tenant"
_OF_OWNERS = {Key("ClusterRole", "", name) for name in ("edit", "admin", "cluster-admin")}
_RUNNING = (Request("create", "", "pods"), Request("create", "apps", "deployments"))


def reaching_further(tables: Comparison, confined: Container[str]) -> Iterator[ObjectChange]:
    """`confined` are the new namespaces that a tenant may be given."""
    tenants = _tenants(tables, confined)
    for _, rules, holdings, through in tables.of_subjects(tenants).only("granted").groups:
        for subject, namespace in holdings:
            own = tenants[subject]
            was, now = (
                {(each.role, each.condition) for each in side.bindings_in([subject], [namespace])}
                for side in (tables.old, tables.new)
            )
            # Add-ons and releases extend `view` for all who hold it.
            if namespace in own or set(through) <= USER_ROLES - {role for role, _ in now - was}:
                continue
            if further := [e for e in rules if not own.issuperset(named_namespaces(e.rule) or [""])]:
                where = f"in {namespace}" if namespace else "cluster-wide"
                words = f"is a tenant of {listed(sorted(own))}, and gains {where} through {listed(through)}"
                change = ObjectChange(subject, "changed", words, effect="granted", flags=(BEYOND_TENANT,))
                yield change._replace(condition=any_of(each.condition for each in further))


def _tenants(tables: Comparison, confined: Container[str]) -> dict[Key, set[str]]:
    """Each with its namespaces. An account that was bound beyond its own is an operator's."""
    was, now = _owned(tables.old, ()), _owned(tables.new, confined)
    found = {key: {e for e in own if e in confined or e in was.get(key, ())} for key, own in now.items()}
    taken = {namespace for own in found.values() for namespace in own}
    for subject in tables.new.subjects:
        if home := home_of(subject):
            own = found.pop(subject, set()) | ({home} & taken)
            if tables.old.bindings_of(subject).keys() <= {home, *own}:
                found[subject] = own and {home, *own}
    return {subject: own for subject, own in found.items() if own}


def _owned(table: Grants, confined: Container[str]) -> dict[Key, set[str]]:
    """Where each subject is bound as a tenant is."""

    @cache
    def owns(role: Key, is_account: bool, is_new: bool) -> bool:
        held = table.of_role(role)
        if is_account:
            return is_new and bool(privilege_names(held, "default"))
        return is_new or any(any(held.allowing(each)) for each in _RUNNING)

    found: dict[Key, set[str]] = defaultdict(set)
    for each in (each for each in table.bound if each.namespace and not each.origin.is_builtin):
        if each.role in _OF_OWNERS or owns(
            each.role, bool(home_of(each.subject)), each.namespace in confined
        ):
            found[each.subject].add(each.namespace)
    return found
