"""A source's objects, less the little that a policy cannot or should not state."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from rbacgen.access.aggregation import effective_rules
from rbacgen.model.grouping import gather, in_words
from rbacgen.model.matching import uncovered
from rbacgen.model.objects import Binding, Object, Rbac, Role, Rule

_TO_KEEP = "To keep them, declare a ClusterRole with the selected labels and these rules"


def as_declared(rbac: Rbac, note: Callable[[str], None]) -> Rbac:
    """The objects as declarations give them. `note` hears of each change that an author would notice."""
    declared = Rbac(_declarable(item, note) for item in rbac)
    before, after = effective_rules(rbac), effective_rules(declared)
    for role in rbac.roles:
        if role.selectors is not None and (lost := uncovered(role.rules, after[role.key])):
            rules = "; ".join(map(in_words, gather(lost)))
            head = f"{role.key} is aggregated, so its own rules are left out"
            if role.from_server:
                note(f"{head}. It has some from roles outside the source, which the policy lacks.")
            elif uncovered(before[role.key], after[role.key]):
                note(f"{head}, and it loses permissions that no selected role supplies. {_TO_KEEP}: {rules}")
            else:
                note(f"{head}, as the cluster would replace them. {_TO_KEEP}: {rules}")
    return declared


def _declarable(item: Object, note: Callable[[str], None]) -> Object:
    if isinstance(item, Role):
        return replace(item, rules=tuple(map(_sorted_rule, item.rules)) if item.selectors is None else ())
    if isinstance(item, Binding):
        subjects = [s if s.kind == "ServiceAccount" else replace(s, namespace="") for s in item.subjects]
        if tuple(subjects) != item.subjects:
            note(f"{item.key}: the namespace of a User or Group is left out, as Kubernetes ignores it")
        return replace(item, subjects=tuple(subjects))
    return item


def _sorted_rule(rule: Rule) -> Rule:
    lists = (rule.verbs, rule.groups, rule.resources, rule.names, rule.urls)
    verbs, groups, resources, names, urls = (tuple(sorted(set(each))) for each in lists)
    return Rule(verbs, groups, resources, names, urls)
