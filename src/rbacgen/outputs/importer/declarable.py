"""A source's objects, less the little that a policy cannot or should not state."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from rbacgen.access.aggregation import Aggregation
from rbacgen.model.grouping import in_words
from rbacgen.model.objects import Binding, Object, Role, Rule
from rbacgen.model.permission_set import PermissionSet
from rbacgen.model.rbac import Rbac
from rbacgen.sources.source import Source

_TO_KEEP = "To keep them, declare a ClusterRole with the selected labels and these rules"


def as_declared(source: Source, note: Callable[[str], None]) -> Rbac:
    """The objects as declarations give them. `note` hears of each change that an author would notice."""
    objects = {item.key: declarable(item, note) for item in source.rbac}
    aggregated = [role for role in objects.values() if isinstance(role, Role) and role.selectors is not None]
    emptied = {role.key: replace(role, rules=()) for role in aggregated}
    objects |= emptied
    given, declared = Aggregation(source.rbac), Aggregation(Rbac(objects.values()))
    for role in aggregated:
        written, fed = PermissionSet(role.rules), declared.rules(emptied[role.key])
        if not (unfed := written - fed):
            continue
        head = f"{role.key} is aggregated, so its own rules are left out"
        # In a whole cluster, a role that nothing feeds can only have been given its rules by hand.
        if role.from_server and (fed or not source.holds_builtin):
            note(f"{head}. It has some from roles outside the source, which the policy lacks.")
        elif not given.rules(source.rbac.role(role.key) or role).covers(written):
            rules = "; ".join(map(in_words, unfed.rules))
            note(f"{head}, as the cluster would replace them. {_TO_KEEP}: {rules}")
        else:
            objects[role.key] = role
            note(
                f"{role.key} is aggregated, and keeps its own rules only until a role that it selects has any"
            )
    return Rbac(objects.values())


def declarable(item: Object, note: Callable[[str], None]) -> Object:
    """It keeps its conditions."""
    if isinstance(item, Role):
        return replace(item, rules=tuple(map(_sorted_rule, item.rules)))
    if isinstance(item, Binding):
        subjects = [s if s.kind == "ServiceAccount" else replace(s, namespace="") for s in item.subjects]
        if tuple(subjects) != item.subjects:
            note(f"{item.key}: the namespace of a User or Group is left out, as Kubernetes ignores it")
        return replace(item, subjects=tuple(subjects))
    return item


def _sorted_rule(rule: Rule) -> Rule:
    lists = (rule.verbs, rule.groups, rule.resources, rule.names, rule.urls)
    verbs, groups, resources, names, urls = (tuple(sorted(set(each))) for each in lists)
    return Rule(verbs, groups, resources, names, urls, rule.origin, rule.guards)
