"""Which rules a finding is about. Its line alone does not say: a cluster has none, and JSON may have one."""

from __future__ import annotations

from functools import cache

from rbacgen.access.grants import Grants
from rbacgen.access.privileges import privileges, scope_of
from rbacgen.analyses.lint.finding import Finding
from rbacgen.model.objects import Binding, Key, Role, Rule
from rbacgen.model.permission_set import SourcedRule


class RulesAtFault:
    """In all settings, as lint looks at all of them."""

    def __init__(self, grants: Grants) -> None:
        self._grants = grants
        self._objects = {str(item.key): item for item in grants.rbac}
        self._by_place = cache(self._rules_by_place)
        self._tripping = cache(lambda role, *more: _tripping(list(grants.of_role(role)), *more))

    def of(self, finding: Finding) -> list[tuple[Key, SourcedRule]]:
        """Each with the role that grants it: the finding's, or the one that its binding refers to."""
        item = self._objects.get(finding.object)
        if isinstance(item, Binding):
            # All ordinary namespaces are alike, so one stands for them.
            namespace = "default" if scope_of(item.namespace) == "namespace" else item.namespace
            role, found = item.role, self._tripping(item.role, namespace, finding.check)
        elif isinstance(item, Role):
            role, there = item.key, self._by_place(item.key).get(finding.origin[:2], [])
            found = _tripping(there, item.namespace, finding.check)
            found = found or [each for each in there if finding.word and _has(each.rule, finding.word)]
            found = found or (there if finding.origin[:2] != item.origin[:2] else [])
        else:
            return []
        return [(role, e) for e in found if self._grants.space.possible(e.condition & finding.condition)]

    def _rules_by_place(self, role: Key) -> dict[object, list[SourcedRule]]:
        found: dict[object, list[SourcedRule]] = {}
        for each in self._grants.of_role(role):
            found.setdefault(each.rule.origin[:2], []).append(each)
        return found


def _tripping(rules: list[SourcedRule], namespace: str, check: str) -> list[SourcedRule]:
    return [each for each in rules if any(p.check == check for p in privileges(each.rule, namespace))]


def _has(rule: Rule, word: str) -> bool:
    return word in (*rule.verbs, *rule.groups, *rule.resources, *rule.names, *rule.urls)
